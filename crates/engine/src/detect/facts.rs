//! All that detection goes by. It can be serialized, so real programs are recorded once and replayed as tests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::report::Report;
use super::scene::Scene;
use super::signs::Signs;
use crate::kernel::Sample;
use crate::protocol::Status;
use crate::shell::Phase;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Facts {
    pub kernel: Sample,
    /// A far monitor's latest report, and whether a newer one is due.
    pub report: Option<(Report, bool)>,
    pub scene: Scene,
    pub screen: ScreenMode,
    #[serde(default)]
    pub signs: Signs,
    pub shell: ShellFacts,
    pub times: Times,
    /// Something came or went while the kernel was asked, a frame is half drawn, or the response to
    /// something that the session wrote is still due.
    pub in_flux: bool,
    /// What the status would be at a prompt.
    pub resting: Status,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ScreenMode {
    /// The running command turned on the alternate screen.
    pub alternate: bool,
    /// The screen, and not the transcript, shows what the program is saying.
    pub painted: bool,
    /// The length of the transcript.
    pub printed: u64,
    /// The cursor's row when the prompt had just been drawn.
    pub bare_prompt: String,
}

/// What marks have said.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ShellFacts {
    /// Of the innermost hooked shell.
    pub phase: Option<Phase>,
    pub at_clean_prompt: bool,
    /// The command that this shell is running. None if the shell was found at a prompt without marks.
    pub command: Option<String>,
    /// Of all hooked shells, or of the relays that they are behind.
    pub images: Vec<u64>,
    pub knows_dir: bool,
    /// The innermost shell has named itself as one that we have no hooks for.
    pub is_foreign: bool,
    /// The name of the session's own shell, if that was started with no hooks.
    pub unhooked: String,
}

/// Each is counted from the session's start.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Times {
    pub now: Duration,
    pub last_input: Duration,
    pub last_output: Duration,
}

impl Times {
    pub fn last_io(self) -> Duration {
        self.last_input.max(self.last_output)
    }

    pub fn since_io(self) -> Duration {
        self.now.saturating_sub(self.last_io())
    }
}
