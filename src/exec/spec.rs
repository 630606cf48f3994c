//! What a one-shot command is to run, and what becomes of its output.

use std::time::Duration;

use engine::protocol::RUN_TIMEOUT;
use engine::shell::is_relay;
use term::output::Budget;
use tokio_util::sync::CancellationToken;

use crate::process::SessionSpec;

/// With no terminal, programs cut their lines at 80. Any wider, and their rules would fill the reply.
const COLUMNS: &str = "400";

#[derive(Debug, Clone)]
pub struct ExecSpec {
    /// It always has a command.
    pub program: SessionSpec,
    pub stdin: Option<String>,
    pub capture: Capture,
    pub timeout: Duration,
    /// The caller can wait no longer than this. If `timeout` is longer, the command is left running.
    pub max_wait: Duration,
    /// Kills it. Dropping the future does too, but does not wait until it is gone.
    pub cancel: CancellationToken,
}

impl ExecSpec {
    /// Runs `command` where a session with `place` would start.
    pub fn new(command: String, place: SessionSpec, capture: Capture) -> Self {
        // With no terminal an editor or a package's question would sit and wait, and ssh would put a
        // window on someone's desktop.
        let mut unattended = vec![
            ("EDITOR", Some("false")),
            ("VISUAL", None),
            ("SSH_ASKPASS_REQUIRE", Some("never")),
            ("DEBIAN_FRONTEND", Some("noninteractive")),
        ];
        let words = || command.split(|it: char| !it.is_alphanumeric());
        // sudo and its like drop those variables, but pass this one on. Elsewhere it would only make `tput` fail.
        unattended.extend(words().any(is_relay).then_some(("TERM", Some("dumb"))));
        // ps alone has no limit until it is given one.
        if capture.budget().is_some() && words().all(|word| word != "ps") {
            unattended.push(("COLUMNS", Some(COLUMNS)));
        }
        let unattended = unattended.into_iter().map(|(name, value)| (name.into(), value.map(Into::into)));
        Self {
            program: SessionSpec {
                command: Some(command),
                env: unattended.chain(place.env).collect(),
                ..place
            },
            capture,
            stdin: None,
            timeout: RUN_TIMEOUT,
            max_wait: Duration::MAX,
            cancel: CancellationToken::new(),
        }
    }
}

/// What becomes of stdout and stderr.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Capture {
    /// One text, in the order it was printed.
    Interleaved(Budget),
    /// Stdout, and then stderr under a heading.
    Sections(Budget),
    /// Each whole, as plain lines.
    Whole,
    /// Each whole, with no byte changed.
    Raw,
}

impl Capture {
    /// None if the output is kept whole, for a program and not for an agent.
    pub fn budget(self) -> Option<Budget> {
        match self {
            Self::Interleaved(budget) | Self::Sections(budget) => Some(budget),
            Self::Whole | Self::Raw => None,
        }
    }
}
