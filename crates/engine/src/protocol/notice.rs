//! Facts that come with an outcome.

use std::fmt;
use std::path::PathBuf;

use policy::limits::Breach;
use serde::{Deserialize, Serialize};
use term::error::Error;
use term::screen::Size;

use super::{Stopped, quote};

/// It displays as a clause that states the fact. Each face adds its own advice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Notice {
    Created,
    NowActive,
    NewSession,
    Rejoined,
    /// The call asked for a kept session, but this one exists and is not.
    NotKept,
    /// A kept session has this id too, but has wider rights than this server.
    OtherOutOfReach,
    Restarted {
        exit_code: i32,
    },
    StartedInParent {
        deleted: PathBuf,
        parent: PathBuf,
    },
    /// The call named a shell, but the session already has this one.
    ShellIgnored(String),
    /// The call named a directory that it cannot move an existing session to.
    CwdIgnored,
    /// A wait on several sessions timed out, and these others go on too.
    AlsoRunning(Vec<String>),
    /// A command that the client left running has failed, and another has begun since.
    EarlierFailure {
        command_id: u64,
        exit_code: i32,
    },
    FarPortsUnseen,
    KilledAtTimeout,
    NestedShellEnded,
    ConnectionLost,
    /// The command that opened a nested shell has more to run once that ends.
    MoreToRunOutside,
    NestedShellSuspended,
    Stopped(Stopped),
    GoneQuiet,
    QuestionMayBeHidden,
    LinesNotSent {
        sent: usize,
        total: usize,
    },
    /// The program ended partway through several lines that were typed exactly.
    RestRanInShell {
        exit_code: i32,
    },
    DirDeleted,
    PathLost {
        in_zsh: bool,
    },
    /// The shell's own stream goes elsewhere, as after `exec >log`. `to` is a path, if that is known.
    Redirected {
        stream: String,
        to: String,
    },
    NotBash(String),
    NoExitCodes,
    NoEndOfCommand,
    EnterNotSent,
    TabNotTaken,
    InputUnread,
    Signalled(String),
    NotSignalled,
    Resized(Size),
    /// A file of this many bytes.
    Copied(u64),
    UnreadOutput,
    ScrolledOff,
    /// A clause about what the program has said.
    Said(String),
    NothingNew,
    MatchAlreadySeen,
    OutputLost,
    NoHistory,
    HistoryCut {
        rows: usize,
    },
    LineCount(u64),
    Matches {
        matches: u64,
        lines: u64,
    },
    /// We ended this program of a one-shot command.
    EndedForWantOfTerminal(String),
    MayNeedTerminal,
    OverLimit(Breach),
    OutOfMemory,
    RcSkipped,
    NotRecorded(Error),
    RecordingFailed {
        path: String,
        cause: String,
    },
    RecordingPaused,
    Crashed,
    /// One that was masked, or that a later release sent.
    Text(String),
}

impl fmt::Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const STOPPED: &str = "is stopped, as by reading the terminal from the background";
        let count = |number: u64, one, many| format!("{number} {}", if number == 1 { one } else { many });
        let clause: &str = match self {
            Self::Created => "created",
            Self::NowActive => "now active",
            Self::Copied(size) => &format!("copied {}", count(*size, "byte", "bytes")),
            Self::NoHistory => "there is no history above the screen",
            Self::Rejoined => "rejoined this kept session",
            Self::NotKept => "this session is not kept",
            Self::OtherOutOfReach => {
                "another kept session has this id, but lacks this server's guards and cannot be used here"
            }
            Self::NewSession => "new session",
            Self::Restarted { exit_code } => {
                &format!("the session had ended (exit {exit_code}), so this is a fresh shell")
            }
            Self::StartedInParent { deleted, parent } => {
                &format!("{} was deleted, so this ran in {}", quote::path(deleted), quote::path(parent))
            }
            Self::ShellIgnored(running) => &format!("this session's shell is {}", quote::name(running)),
            Self::CwdIgnored => "the directory is only for a new session, so this one stayed where it was",
            Self::AlsoRunning(ids) => &format!(
                "also still running: {}",
                Vec::from_iter(ids.iter().map(|id| quote::name(id))).join(", ")
            ),
            Self::EarlierFailure { command_id, exit_code } => {
                &format!("command {command_id} had exited {exit_code}")
            }
            Self::FarPortsUnseen => "ports on another host cannot be seen",
            Self::KilledAtTimeout => "it was killed at its timeout",
            Self::NestedShellEnded => "the nested shell has ended",
            Self::ConnectionLost => {
                "the connection is lost, so the next command must repeat the one that connected, or be marked local"
            }
            Self::MoreToRunOutside => {
                "the rest of that command has not run, and will run outside this shell when it exits"
            }
            Self::NestedShellSuspended => "the nested shell is suspended, and commands now run outside it",
            Self::Stopped(Stopped::Job { name }) => {
                let name = quote::name(name);
                &format!(
                    "the job {name} is stopped; `fg` resumes it with the terminal, and `kill %%` ends it"
                )
            }
            Self::Stopped(Stopped::Awaited { name, .. }) => {
                &format!("{} {STOPPED}; Ctrl+C ends it", quote::name(name))
            }
            Self::Stopped(Stopped::AwaitedFar { name, pid }) => {
                &format!("{} {STOPPED}; press Ctrl+Z and run `kill -9 {pid}`", quote::name(name))
            }
            Self::GoneQuiet => "it has gone quiet, with nothing at work, and takes keys",
            Self::QuestionMayBeHidden => "its output goes to a pipe or a file, so its question may be hidden",
            Self::LinesNotSent { sent, total } => {
                &format!("only {sent} of {total} lines were sent, and the rest were dropped")
            }
            Self::RestRanInShell { exit_code } => {
                &format!("the program exited {exit_code} with lines unread, and the shell ran them")
            }
            Self::DirDeleted => "the shell's directory has been deleted or moved; cd to another",
            Self::PathLost { in_zsh } => {
                let cause = if *in_zsh { ", as in zsh after any use of the name path" } else { "" };
                &format!(
                    "PATH has lost the system's programs{cause}; `export PATH=\"$__tmcp_path\"` restores it"
                )
            }
            Self::Redirected { stream, to } => {
                let to = if to.starts_with('/') { quote::name(to) } else { "a file or a pipe".into() };
                &format!("the shell's {stream} goes to {to}; `exec >/dev/tty 2>&1` brings it back")
            }
            Self::NotBash(name) => &format!("this shell is {name}, not bash"),
            Self::NoExitCodes => "this shell does not report exit codes",
            Self::NoEndOfCommand => "this terminal does not say when a command ends, so wait for text",
            Self::TabNotTaken => {
                "the program took a tab for a key, so that line was erased and not entered; use spaces"
            }
            Self::EnterNotSent => "the program acted on the text alone, so Enter was not sent",
            Self::InputUnread => "the program has not read the input yet; it is kept, and Ctrl+C discards it",
            Self::Signalled(signal) => &format!("sent {}", quote::name(signal.trim())),
            Self::NotSignalled => "what you left running had ended, so no signal was sent",
            Self::Resized(size) => &format!("resized to {}x{}", size.cols, size.rows),
            Self::UnreadOutput => "output from before this command is unread",
            Self::ScrolledOff => "unread rows have scrolled off the screen",
            Self::NothingNew => "nothing new",
            Self::MatchAlreadySeen => "the match is in output that you have already seen",
            Self::OutputLost => "older output is gone",
            Self::HistoryCut { rows } => &format!("only the last {rows} rows of history were read"),
            Self::LineCount(lines) => {
                &format!("the latest command's output has {}", count(*lines, "line", "lines"))
            }
            Self::Matches { matches, lines } => {
                &format!("{} in {}", count(*matches, "match", "matches"), count(*lines, "line", "lines"))
            }
            Self::EndedForWantOfTerminal(program) => {
                let program = quote::name(program);
                &format!("{program} was ended because it waited for keys, and there is no terminal here")
            }
            Self::OverLimit(breach) => &breach.to_string(),
            Self::OutOfMemory => "probably killed by the kernel's OOM killer, for want of memory",
            Self::MayNeedTerminal => "there is no terminal or input here",
            Self::RcSkipped => "the start-up files were skipped, since they always start a multiplexer",
            Self::NotRecorded(error) => {
                &format!("not recorded: {}", error.message.trim_end_matches('.').replace(';', ","))
            }
            Self::RecordingFailed { path, cause } => {
                let path = quote::name(path);
                &format!("the recording ended because {path} could not be written: {cause}")
            }
            Self::RecordingPaused => {
                "the recording reached its time limit, and goes on in a new file from the next command"
            }
            Self::Crashed => "terminal-mcp hit a bug and ended the session; please report it",
            Self::Said(text) | Self::Text(text) => text,
        };
        out.write_str(clause)
    }
}
