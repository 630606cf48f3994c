//! The phase of one hooked shell, which follows from its marks and from what was typed.

use std::path::PathBuf;

use super::Author;
use crate::protocol::Notice;
use crate::shell::{Dialect, Hooks, Mark, Phase};

/// What a mark changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// A typed command began.
    Began,
    Ended(i32),
    /// The prompt came back, and the trigger had begun no command.
    TriggerSpent,
    PromptBegins,
    /// `redrawn`: its beginning was not marked, as when readline redraws only the last line.
    PromptDrawn {
        redrawn: bool,
    },
}

/// The process that is in the foreground at a shell's prompt: the shell, or its relay.
#[derive(Debug, Clone, Copy, Default)]
pub struct Process {
    /// See [`crate::kernel::Program::image`].
    pub image: Option<u64>,
    /// Set if it is the shell, and its working directory is the shell's.
    pub pid: Option<u32>,
}

#[derive(Debug)]
pub struct HookedShell {
    pub hooks: Hooks,
    /// Not known for a shell behind a relay until it answers the probe.
    pub dialect: Option<Dialect>,
    phase: Phase,
    /// It marks the start of a typed command. Without that, the echo of Enter must serve.
    pub announces: bool,
    /// It reads commands from our file. Any other shell asks for them over the terminal.
    pub near: bool,
    /// None until the session has looked it up.
    pub process: Option<Process>,
    /// `user@host`, if that is not ours.
    pub login: Option<String>,
    /// Its host's name and its `$SSH_CONNECTION`, if it is nested.
    pub machine: Option<(String, String)>,
    /// The last command that changed its directory, and whose that was.
    pub moved_by: Option<(u64, Author)>,
    pub exit_code: Option<i32>,
    pub cwd: Option<PathBuf>,
    /// The command that it is running.
    pub command: Option<u64>,
    /// Who started its latest command.
    pub command_author: Option<Author>,
    /// What its last command left amiss.
    pub amiss: Vec<Notice>,
    pub has_failed: bool,
    /// What is being printed is the prompt.
    in_prompt: bool,
    /// Keys were pressed at this prompt, so what is printed is the line being edited.
    pub editing: bool,
    /// Something was typed since our last command, and may not have been read yet.
    pub touched: bool,
    /// It has been sent a payload, and nothing has been typed or marked since.
    pub is_receiving: bool,
    /// The key in the mark that began the running command.
    running_key: String,
}

impl HookedShell {
    pub fn new(hooks: Hooks, dialect: Option<Dialect>, phase: Phase) -> Self {
        Self {
            hooks,
            dialect,
            phase,
            announces: false,
            near: false,
            process: None,
            login: None,
            machine: None,
            moved_by: None,
            exit_code: None,
            cwd: None,
            command: None,
            command_author: None,
            amiss: Vec::new(),
            has_failed: false,
            in_prompt: false,
            editing: false,
            touched: false,
            is_receiving: false,
            running_key: String::new(),
        }
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn set_phase(&mut self, phase: Phase) {
        if self.phase != phase {
            tracing::debug!("shell {:?}: {:?} -> {phase:?}", self.dialect, self.phase);
        }
        self.phase = phase;
        self.in_prompt &= !self.is_running();
    }

    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Running { .. })
    }

    pub fn is_at_prompt(&self) -> bool {
        matches!(self.phase, Phase::Prompt { .. })
    }

    /// Whether we typed something of our own to it, and wait for its answer.
    pub fn owes_answer(&self) -> bool {
        matches!(self.phase, Phase::Installing | Phase::Triggered)
    }

    pub fn image(&self) -> Option<u64> {
        self.process?.image
    }

    /// Whether what is printed now is output. At an untouched prompt it is, from a background job.
    pub fn prints_output(&self) -> bool {
        match self.phase {
            Phase::Starting | Phase::Running { .. } => true,
            Phase::Prompt { .. } => !self.in_prompt && !self.editing,
            Phase::Installing | Phase::Entered | Phase::Triggered => false,
        }
    }

    pub fn typed(&mut self, has_enter: bool, has_interrupt: bool) {
        (self.touched, self.is_receiving) = (true, false);
        match self.phase {
            Phase::Prompt { .. } if has_enter => self.set_phase(Phase::Entered),
            Phase::Prompt { .. } => self.editing = true,
            Phase::Running { .. } if has_interrupt => self.set_phase(Phase::Running { wrapped: false }),
            _ => {}
        }
    }

    /// Records the key of a mark. Returns false for a replay, from a command before the running one.
    pub fn accept_key(&mut self, key: &str) -> bool {
        if !self.is_running() {
            key.clone_into(&mut self.running_key);
        }
        self.running_key == key
    }

    pub fn begin_wrapped(&mut self, key: &str) {
        key.clone_into(&mut self.running_key);
        self.set_phase(Phase::Running { wrapped: true });
    }

    /// Applies a mark of the prompt's, or of a command's start or end.
    pub fn apply(&mut self, mark: Mark) -> Option<Change> {
        use Phase::*;
        let takes_line = matches!(self.phase, Prompt { .. } | Entered);
        match mark {
            _ if matches!(self.phase, Starting | Installing) => None,
            Mark::Typed if takes_line => {
                self.set_phase(Running { wrapped: false });
                Some(Change::Began)
            }
            Mark::Leaving(cwd) => {
                self.cwd = Some(cwd);
                None
            }
            Mark::End { code, cwd } => {
                self.leave_prompt();
                self.end(code, cwd)
            }
            Mark::Shown { code } if self.phase != (Running { wrapped: true }) => {
                self.apply(Mark::Prompt { code, cwd: None })
            }
            // A line editor redraws its prompt at any time, also just after Enter.
            Mark::Prompt { .. } if self.announces && !self.is_running() => {
                self.in_prompt = true;
                Some(Change::PromptBegins)
            }
            Mark::Prompt { code, cwd } => {
                // A line that was typed ahead has run unmarked.
                if self.touched && self.phase != (Prompt { drawn: false }) {
                    self.exit_code = self.exit_code.map(|_| code);
                }
                let change = self.end(code, cwd);
                self.in_prompt = true;
                change.or(Some(Change::PromptBegins))
            }
            Mark::Ready if self.is_at_prompt() => {
                self.set_phase(Prompt { drawn: true });
                Some(Change::PromptDrawn { redrawn: !std::mem::take(&mut self.in_prompt) })
            }
            Mark::More if takes_line || self.phase == (Running { wrapped: false }) => {
                self.set_phase(Entered);
                None
            }
            _ => None,
        }
    }

    fn end(&mut self, code: i32, cwd: Option<PathBuf>) -> Option<Change> {
        let change = match self.phase {
            Phase::Running { .. } => Some(Change::Ended(*self.exit_code.insert(code))),
            Phase::Triggered => {
                // The end may be that of a line that was typed ahead, with the trigger still to come.
                self.touched = true;
                Some(Change::TriggerSpent)
            }
            // The line was empty, or ran unannounced.
            Phase::Entered => {
                self.exit_code = self.exit_code.map(|_| code);
                None
            }
            _ => None,
        };
        self.cwd = cwd.or(self.cwd.take());
        self.return_to_prompt();
        change
    }

    /// What is printed next is output, until the prompt's own mark.
    pub fn leave_prompt(&mut self) {
        self.in_prompt = false;
    }

    pub fn return_to_prompt(&mut self) {
        self.set_phase(Phase::Prompt { drawn: false });
        self.editing = false;
    }
}
