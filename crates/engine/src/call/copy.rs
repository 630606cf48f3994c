//! Copying a file through a session's terminal, with a window of data on its way.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use term::error::{Code, Error, Result};

use super::deliver::deliver;
use super::refusal::not_run;
use super::watcher::Watcher;
use super::{Io, Turn, Wake, run, with};
use crate::driver::{Delivery, Refusal, ShellDriver, Step};
use crate::protocol::{ClientView, FileCopy, Notice, Outcome, Run};
use crate::shell::transfer::{self, ERASE, FileFacts, Report, STEP, WINDOW};
use crate::state::SessionState;

/// How long the far end may say nothing, beside the time that it takes to sum the file.
const MAX_SILENCE: Duration = Duration::from_secs(60);
const SUMMED_PER_SECOND: u64 = 20 << 20;
/// How long the shell gets to be back at its prompt.
const END_TIMEOUT: Duration = Duration::from_secs(3);

/// Uploads `file`, of which `source` tells, or with no `source` downloads into it. Gives the facts of the
/// original, against which the caller is to check a download.
pub async fn copy<F: Read + Write + Send + 'static>(
    io: &impl Io,
    (request, copy): (&Run, &FileCopy),
    (file, source): (F, Option<FileFacts>),
    client: &ClientView,
    mut turn: Turn,
) -> Result<(Outcome, FileFacts)> {
    let script = match &source {
        Some(facts) => transfer::upload(&copy.remote, copy.overwrite, facts),
        None => transfer::download(&copy.remote),
    };
    let began = io.now().checked_sub(request.waited).unwrap_or_else(|| io.now());
    let deadline = began + request.timeout;
    let _place = run::queue(io, request, client, &mut turn, deadline).await?;
    let (is_upload, facts) = (source.is_some(), source.unwrap_or_default());
    let mut flow =
        Flow { io, copy, is_upload, facts, file: Some(file), is_ready: false, sent: 0, arrived: 0 };
    let aim = io.with_state(|state| state.aim(client, &request.command, request.local));
    let mut delivery = Delivery::new(Some(&request.command), aim, began, deadline);
    delivery.transfer = Some(&script);
    let id = match deliver(&mut Watcher::new(io), &mut delivery, &mut turn).await? {
        Step::Began(id) => id,
        // The script gets no data, however late it starts.
        Step::Refused(Refusal::Unconfirmed) => return Err(not_run(io, client, Refusal::NoResponse).await),
        Step::Refused(refusal) => return Err(not_run(io, client, refusal).await),
        _ => {
            let message = "A copy needs bash, zsh, fish or sh. Start one in the session, and try again.";
            return Err(Error::new(Code::Unsupported, message));
        }
    };
    drop(turn);
    let result = flow.run(id, copy.timeout.map(|_| deadline)).await;

    with(io, |state| state.drive(ShellDriver::stop_transfer));
    let (mut watcher, limit) = (Watcher::new(io), io.now() + END_TIMEOUT);
    let is_busy = |state: &mut SessionState| {
        state.exit_code().is_none() && (state.driver().is_transferring() || !has_ended(state, id))
    };
    while with(io, is_busy) && watcher.changed(limit).await {}
    let last_words = with(io, |state| state.drive(ShellDriver::take_reports).0);
    // An upload may have been completed just before Ctrl+C reached it.
    let is_whole = is_upload && last_words.iter().any(|report| matches!(report, Report::Done(_)));
    let is_unsure =
        is_upload && flow.is_ready && flow.sent == flow.facts.size && !last_words.contains(&Report::Stopped);
    match result {
        Err(error) if !is_whole => {
            let error = match error.advice {
                Some(_) => error,
                None if is_unsure => {
                    error.with_advice("The remote file is as it was, or else the whole copy.")
                }
                None => error.with_advice("Nothing was copied."),
            };
            Err(with(io, |state| state.driver().transfer_loss()).into_iter().fold(error, Error::with_advice))
        }
        _ => {
            // What jobs printed meanwhile stays unread.
            let Outcome { status, elapsed, .. } =
                run::await_command(&mut watcher, id, limit, request.budget).await;
            let notices = vec![Notice::Copied(flow.facts.size)];
            Ok((Outcome { elapsed, notices, ..Outcome::of(status) }, flow.facts.clone()))
        }
    }
}

fn has_ended(state: &SessionState, id: u64) -> bool {
    state.log.get(id).is_none_or(|record| record.end.is_some())
}

/// A copy under way. If the call is cancelled, the script is stopped.
struct Flow<'a, I: Io, F> {
    io: &'a I,
    copy: &'a FileCopy,
    is_upload: bool,
    facts: FileFacts,
    /// None while a blocking thread has it.
    file: Option<F>,
    is_ready: bool,
    /// An upload's bytes, or the keys that each let a download take another step.
    sent: u64,
    arrived: u64,
}

impl<I: Io, F: Read + Write + Send + 'static> Flow<'_, I, F> {
    /// `id` is that of the script's command.
    async fn run(&mut self, id: u64, deadline: Option<Instant>) -> Result<()> {
        let (io, mut heard) = (self.io, self.io.now());
        loop {
            let ((reports, is_open), has_ended, seen) = with(io, |state| {
                state.copied = Some((self.arrived, self.facts.size));
                (state.drive(ShellDriver::take_reports), has_ended(state, id), state.counters().changes)
            });
            if !reports.is_empty() {
                heard = io.now();
            }
            if self.take(reports).await? {
                return Ok(());
            }
            if has_ended || !is_open {
                let message =
                    "The copy was cut off: the connection was lost, or the program that made it ended.";
                let error = Error::new(Code::Ended, message);
                return Err(if self.is_ready {
                    error
                } else {
                    error.with_screen(with(io, |it| it.quote_screen()))
                });
            }
            let silent_at = heard + MAX_SILENCE + Duration::from_secs(self.facts.size / SUMMED_PER_SECOND);
            let until = deadline.map_or(silent_at, |deadline| deadline.min(silent_at));
            if io.now() >= until {
                let cause = if until == silent_at { "The far end fell silent" } else { "The time ran out" };
                let Self { arrived, facts: FileFacts { size, .. }, .. } = self;
                return Err(Error::new(Code::Timeout, format!("{cause} after {arrived} of {size} bytes.")));
            }
            if !self.send().await? {
                io.wait(Wake { changes: Some(seen), prints: None, until: Some(until) }).await;
            }
        }
    }

    /// Returns true once the script is done.
    async fn take(&mut self, reports: Vec<Report>) -> Result<bool> {
        let (mut parts, mut is_done) = (Vec::new(), false);
        for report in reports {
            match report {
                Report::Ready { size, mode } => {
                    self.is_ready = true;
                    if !self.is_upload {
                        (self.facts.size, self.facts.mode) = (size, mode);
                    }
                }
                Report::Got(count) => self.arrived = self.arrived.saturating_add(count),
                Report::Data(part) if !self.is_upload => parts.push(part),
                Report::Data(_) => {}
                Report::Done(sum) => (self.facts.sum, is_done) = (sum, true),
                Report::Failed(cause) => return Err(self.copy.failure(false, &cause)),
                Report::Stopped => {
                    return Err(Error::new(Code::Aborted, "The copy was interrupted.")
                        .with_advice("Nothing was copied."));
                }
            }
        }
        if !parts.is_empty() {
            let room = self.facts.size - self.arrived;
            let written = self.with_file(move |file| match transfer::decode(&parts) {
                Some(bytes) if bytes.len() as u64 <= room => file.write_all(&bytes).map(|()| bytes.len()),
                _ => Err(io::Error::other("Checksum mismatch")),
            });
            let written = written.await?;
            self.arrived += written as u64;
        }
        Ok(is_done)
    }

    /// Sends what the window has room for. Returns false if that is nothing.
    async fn send(&mut self) -> Result<bool> {
        let count = match self.is_upload {
            true if self.is_ready && self.sent.saturating_sub(self.arrived) <= (WINDOW - 1) * STEP => {
                STEP.min(self.facts.size - self.sent)
            }
            true => 0,
            false => {
                (self.arrived / STEP).min(self.facts.size.div_ceil(STEP).saturating_sub(WINDOW)) - self.sent
            }
        };
        let mut bytes = vec![ERASE; count as usize];
        if self.is_upload && count > 0 {
            let read = move |file: &mut F| file.read_exact(&mut bytes).map(|()| transfer::encode(&bytes));
            bytes = self.with_file(read).await?;
        }
        self.sent += count;
        with(self.io, |state| state.drive(|driver| driver.send_data(bytes)));
        Ok(count > 0)
    }

    async fn with_file<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut F) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let lost = || Error::bug("a copy lost its file");
        let mut file = self.file.take().ok_or_else(lost)?;
        let (result, file) =
            self.io.compute(None, move || (work(&mut file), file)).await?.ok_or_else(lost)?;
        self.file = Some(file);
        result.map_err(|error| self.copy.local_failure(error))
    }
}

impl<I: Io, F> Drop for Flow<'_, I, F> {
    fn drop(&mut self) {
        with(self.io, |state| {
            state.copied = None;
            state.drive(ShellDriver::stop_transfer);
        });
    }
}
