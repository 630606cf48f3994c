//! A command that a shell may fetch, from the offer until it begins or is withdrawn.

use std::path::{Path, PathBuf};

use super::transfer::Transfer;
use super::{Author, Effect, Phase, ShellDriver, echo};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// The shell has not asked for it.
    Open,
    /// The shell has read it, or is about to, so it can no longer be withdrawn.
    Taken,
    /// The shell looked, and reported that it found nothing.
    Skipped,
    /// The shell found it, and left it since its directory is gone.
    DirGone,
    Began(u64),
}

#[derive(Debug)]
pub struct Offer {
    /// The key of the marks that it will print, which names the shell and the command.
    pub key: String,
    pub text: String,
    pub author: Author,
    /// What to type when a shell that does not read our file asks. None once sent or withdrawn.
    pub payload: Option<String>,
    /// Set if the payload is only a loader, until that asks for this.
    pub long_script: Option<String>,
    /// The shell is back at its prompt, or gone, without having begun it.
    pub passed_over: bool,
    /// Someone pressed Ctrl+C before it began.
    pub interrupted: bool,
    /// How many inputs there had been when it was made.
    inputs: u64,
    /// Where the shell must be to run it, if that was in doubt.
    dir: Option<PathBuf>,
    progress: Progress,
}

impl Offer {
    pub fn progress(&self) -> Progress {
        self.progress
    }

    pub fn advance(&mut self, progress: Progress) {
        tracing::debug!("command: {:?} -> {progress:?}", self.progress);
        self.progress = progress;
        self.passed_over &= progress != Progress::Taken;
    }

    pub fn has_begun(&self) -> bool {
        matches!(self.progress, Progress::Began(_))
    }
}

impl ShellDriver {
    /// Offers a command to the top shell. Returns its script if that must be put in the command file.
    /// `transfer` is what to run in its place, for a copy.
    /// The shell runs `code`, and `text` stands for it on the screen and in the log.
    pub(super) fn offer(
        &mut self,
        text: &str,
        code: &str,
        is_transfer: bool,
        author: Author,
    ) -> Option<String> {
        let shell = self.shells.last_mut()?;
        let dialect = shell.dialect?;
        // A `cd` that was typed ahead may run first. If the shell skipped the last offer and has not moved,
        // it does not know its directory by the name that we have.
        let is_misnamed = self
            .offer
            .as_ref()
            .is_some_and(|last| last.progress == Progress::Skipped && last.dir == shell.cwd);
        let dir = shell.cwd.clone().filter(|_| shell.touched && !is_misnamed);
        let status = shell.exit_code.unwrap_or(0);
        let script = dialect.command(&mut shell.hooks, code, status, dir.as_deref().and_then(Path::to_str));
        let loader = if shell.near { None } else { dialect.loader(&script) };
        let payload = (!shell.near).then(|| dialect.payload(loader.as_ref().unwrap_or(&script)));
        if is_transfer {
            self.transfer = Transfer::offered(shell.hooks.key());
        }
        let (key, text, inputs, progress) = (shell.hooks.key(), text.into(), self.inputs, Progress::Open);
        self.offer = Some(Offer {
            key,
            text,
            author,
            payload,
            long_script: loader.map(|_| script.clone()),
            passed_over: false,
            interrupted: false,
            inputs,
            dir,
            progress,
        });
        shell.near.then_some(script)
    }

    /// Types the trigger, unless the shell has left its prompt since the offer.
    pub(super) fn trigger(&mut self) {
        let inputs = self.inputs;
        // The trigger would erase what was typed since the offer, or be joined to it.
        let is_current = self.open_offer().is_some_and(|offer| !offer.passed_over && offer.inputs == inputs);
        let shell = self.shells.last_mut().filter(|shell| is_current && shell.is_at_prompt());
        let Some((dialect, shell)) = shell.and_then(|shell| Some((shell.dialect?, shell))) else {
            return self.pass_over_offer();
        };
        let line = dialect
            .trigger(std::mem::take(&mut shell.touched) | std::mem::take(&mut self.may_have_stray_answer));
        self.is_line_open = false;
        shell.set_phase(Phase::Triggered);
        self.type_hidden(line);
    }

    /// The top shell is fetching a script: from the terminal, or else from the file.
    pub(super) fn fetched(&mut self, from_terminal: bool) {
        let Some((shell, dialect)) = self.top().and_then(|shell| Some((shell, shell.dialect?))) else {
            return;
        };
        let mut payload = None;
        if shell.phase() == Phase::Installing {
            payload = Some(dialect.payload(&dialect.script(&self.config.folder, &shell.hooks)));
        } else if let Some(offer) = self.open_offer() {
            payload = offer.payload.take();
            // A loader that lacks its tools asks again.
            if offer.progress() == Progress::Taken && payload.is_none() {
                payload = offer.long_script.take().map(|script| dialect.payload(&script));
            }
            if payload.is_some() || !from_terminal {
                offer.advance(Progress::Taken);
            }
        }
        if from_terminal && let Some(shell) = self.shells.last_mut() {
            shell.is_receiving = true;
            self.effects.push(Effect::Write(payload.unwrap_or_else(|| dialect.payload("")).into()));
        }
    }

    pub(super) fn skipped(&mut self, is_dir_gone: bool) {
        if let Some(offer) = self.open_offer().filter(|offer| offer.progress() == Progress::Taken) {
            offer.advance(if is_dir_gone { Progress::DirGone } else { Progress::Skipped });
        }
        // A trigger that was left over from a shell that is gone was announced as a typed command.
        if let Some(shell) =
            self.shells.last_mut().filter(|it| it.phase() == Phase::Running { wrapped: false })
            && shell.command.take_if(|id| *id == self.commands).is_some()
        {
            shell.set_phase(Phase::Triggered);
            self.commands -= 1;
            self.effects.push(Effect::Discard);
        }
    }

    pub(super) fn begin_offer(&mut self) {
        let (Some(mut offer), Some(shell)) = (self.offer.take(), self.shells.last_mut()) else { return };
        // If its trigger came late, that was announced as a typed command.
        self.effects.extend(shell.is_running().then_some(Effect::Discard));
        shell.begin_wrapped(&offer.key);
        self.suppressor = None;
        let typed = echo::as_typed(&offer.text);
        let id = self.begin(Some(std::mem::take(&mut offer.text)), offer.author, true);
        self.show(typed.as_bytes());
        offer.advance(Progress::Began(id));
        self.offer = Some(offer);
    }

    /// Stops offering the command over the terminal. The caller empties the command file.
    pub fn withdraw(&mut self) {
        if let Some(offer) = &mut self.offer {
            offer.payload = None;
        }
        self.reveal();
    }

    pub(super) fn pass_over_offer(&mut self) {
        if let Some(offer) = &mut self.offer {
            offer.passed_over = true;
            offer.payload = None;
        }
    }

    /// The offer, if it is the top shell's and has not begun.
    pub(super) fn open_offer(&mut self) -> Option<&mut Offer> {
        let shell = self.shells.last()?;
        self.offer.as_mut().filter(|offer| shell.hooks.owns(&offer.key) && !offer.has_begun())
    }
}
