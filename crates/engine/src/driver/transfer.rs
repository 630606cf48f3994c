//! The terminal while it carries a file or a long command. See [`crate::shell::transfer`].
//!
//! If the far end dies, a shell echoes the rest of the data before any mark can say so. So text is held back
//! until the script next shows that it is alive, and is replaced by [`LEFT_OUT`] if it never does.

use super::echo::EchoSuppressor;
use super::{Effect, ShellDriver};
use crate::shell::transfer::{self, ERASE, Report};

/// The most text that is held back. The script reports many times a second.
const MAX_HELD_BYTES: usize = 1 << 20;
/// It is not in the data, so its echo shows that a shell has read all of that.
const LAST_KEY: u8 = b'`';
const LEFT_OUT: &str = "Some text printed during the transfer is left out, since it may hold the data.";

#[derive(Debug, Default)]
enum Stage {
    #[default]
    Over,
    /// The script has not taken the terminal yet.
    Offered,
    Moving,
    /// Ctrl+C is on its way, behind the data.
    Stopping,
    /// The script is gone, and a shell is reading the rest.
    Draining(EchoSuppressor),
    /// Ctrl+C is clearing that shell's line. Until its next mark, a kernel whose buffer of echoes has
    /// overflowed may still print data.
    Clearing,
}

#[derive(Debug, Default)]
pub struct Transfer {
    /// That of the script's marks.
    key: String,
    stage: Stage,
    was_interrupted: bool,
    has_repeated_stop: bool,
    has_left_out: bool,
    held: Vec<u8>,
    reports: Vec<Report>,
}

impl Transfer {
    pub(super) fn offered(key: String) -> Self {
        Self { key, stage: Stage::Offered, ..Self::default() }
    }
}

impl ShellDriver {
    /// Whether data may be on its way, so that nothing else can be typed.
    pub fn is_transferring(&self) -> bool {
        !matches!(self.transfer.stage, Stage::Over | Stage::Offered)
    }

    /// What to tell the caller, if the latest transfer has cost some output.
    pub fn transfer_loss(&self) -> Option<&'static str> {
        self.transfer.has_left_out.then_some(LEFT_OUT)
    }

    /// What the script has said since the last call, and whether it may say more.
    pub fn take_reports(&mut self) -> (Vec<Report>, bool) {
        let is_open = matches!(self.transfer.stage, Stage::Offered | Stage::Moving | Stage::Stopping);
        (std::mem::take(&mut self.transfer.reports), is_open)
    }

    /// Writes `bytes` only if the script is there to read them.
    pub fn send_data(&mut self, bytes: Vec<u8>) {
        if matches!(self.transfer.stage, Stage::Moving) && !bytes.is_empty() {
            self.effects.push(Effect::Write(bytes));
        }
    }

    pub fn stop_transfer(&mut self) {
        match self.transfer.stage {
            Stage::Offered => self.transfer.stage = Stage::Over,
            Stage::Moving => {
                self.transfer.stage = Stage::Stopping;
                self.effects.extend([Effect::DiscardInput, Effect::Write(vec![ERASE, 0x03])]);
            }
            _ => {}
        }
    }

    /// Whether one Ctrl+C has been sent, and has had no answer.
    pub fn can_repeat_stop(&self) -> bool {
        matches!(self.transfer.stage, Stage::Stopping) && !self.transfer.has_repeated_stop
    }

    /// A program that the script is just starting can miss a signal, and then waits for input for ever.
    pub fn repeat_stop(&mut self) {
        self.transfer.has_repeated_stop = true;
        // On a slow link it reaches the shell.
        self.signalled();
        self.effects.push(Effect::Write(vec![0x03]));
    }

    pub(super) fn report(&mut self, key: &str, report: Report) {
        let is_ready = matches!(report, Report::Ready { .. });
        if is_ready && let Some(script) = self.open_offer().and_then(|offer| offer.long_script.take()) {
            self.transfer = Transfer { stage: Stage::Moving, ..Transfer::offered(key.into()) };
            return self.send_data(transfer::encode(script.as_bytes()));
        }
        let transfer = &mut self.transfer;
        match (&transfer.stage, &report) {
            (Stage::Draining(_) | Stage::Clearing, _) => return,
            // Its call has given up.
            (stage, _) if key != transfer.key || matches!(stage, Stage::Over) => {
                return self.effects.extend(is_ready.then(|| Effect::Write(vec![0x03])));
            }
            (Stage::Offered, Report::Ready { .. }) => transfer.stage = Stage::Moving,
            (Stage::Offered, _) | (Stage::Stopping, Report::Done(_) | Report::Stopped) => self.end_transfer(),
            (Stage::Stopping, _) => return,
            (_, Report::Failed(_)) => self.stop_transfer(),
            // The signal was not ours, so data may follow it.
            (_, Report::Stopped) => {}
            (_, report) => {
                if matches!(report, Report::Done(_)) {
                    transfer.stage = Stage::Over;
                }
                // With the key in it, it is a part of the file that the terminal has damaged.
                if memchr::memmem::find(&transfer.held, key.as_bytes()).is_some() {
                    self.leave_out_held();
                } else if !transfer.held.is_empty() {
                    let held = std::mem::take(&mut transfer.held);
                    self.pass_text(&held);
                }
            }
        }
        self.transfer.reports.push(report);
    }

    /// Whether a shell is reading what was meant for one that has ended.
    pub(super) fn is_draining(&self) -> bool {
        matches!(self.transfer.stage, Stage::Draining(_))
    }

    /// A shell has printed a mark, so the script is gone. `cuts_payload`: so is a shell that was being sent one.
    pub(super) fn transfer_outlived(&mut self, cuts_payload: bool) {
        if cuts_payload || matches!(self.transfer.stage, Stage::Moving | Stage::Stopping) {
            self.leave_out_held();
            self.transfer.stage = Stage::Draining(EchoSuppressor::default());
            self.effects.extend([Effect::DiscardInput, Effect::Write(vec![ERASE, LAST_KEY])]);
        } else if matches!(self.transfer.stage, Stage::Clearing) {
            self.end_transfer();
        }
    }

    /// Takes text while [`Self::is_transferring`].
    pub(super) fn hold_text(&mut self, bytes: &[u8]) {
        let (is_in_sh, Transfer { stage, held, .. }) = (self.is_in_sh(), &mut self.transfer);
        let kept = match stage {
            Stage::Draining(suppressor) => suppressor.filter(bytes, is_in_sh),
            Stage::Clearing => return,
            _ => return held.extend_from_slice(&bytes[..bytes.len().min(MAX_HELD_BYTES - held.len())]),
        };
        self.show(&kept);
        if bytes.contains(&LAST_KEY) {
            self.end_transfer();
            // Other shells edit the line themselves, and may answer Ctrl+C with no mark.
            if is_in_sh {
                self.transfer.stage = Stage::Clearing;
            }
        }
    }

    /// Ctrl+C stops a transfer, and a second one stops waiting for its end. Other keys would damage it.
    pub(super) fn keys_in_transfer(&mut self, has_interrupt: bool) {
        if !has_interrupt {
            self.show(b"\x07");
        } else if std::mem::replace(&mut self.transfer.was_interrupted, true) {
            self.end_transfer();
        } else {
            self.stop_transfer();
        }
    }

    /// Stops waiting for the echo of the last key, and for the answer to Ctrl+C unless a relay may yet bring it.
    pub(super) fn abandon_transfer(&mut self) {
        let is_relayed = self.top().is_some_and(|shell| !shell.hooks.direct);
        if matches!(
            (&self.transfer.stage, is_relayed),
            (Stage::Stopping, false) | (Stage::Draining(_) | Stage::Clearing, _)
        ) {
            self.end_transfer();
        }
    }

    fn leave_out_held(&mut self) {
        if !std::mem::take(&mut self.transfer.held).trim_ascii().is_empty() {
            self.transfer.has_left_out = true;
            self.pass_text(format!("[{LEFT_OUT}]\r\n").as_bytes());
        }
    }

    fn end_transfer(&mut self) {
        self.leave_out_held();
        if matches!(std::mem::take(&mut self.transfer.stage), Stage::Draining(_)) {
            self.signalled();
            self.clear_line(false);
        }
    }
}
