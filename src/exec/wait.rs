//! Waiting for a one-shot command's end, or for a condition.

use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::protocol::{ClientView, Outcome, Read, Select, Wait};
use regex::Regex;
use term::error::Result;
use term::output;

use super::one_shot::OneShot;
use crate::os;
use crate::task::{blocking, compute};

/// How often conditions are checked.
const INTERVAL: Duration = Duration::from_millis(100);
/// How much is searched at a time.
const SLICE_BYTES: u64 = 128 << 10;
/// How far a search goes back over what it has seen, for a match that spans two slices.
const OVERLAP_BYTES: u64 = 8 << 10;

impl OneShot {
    /// The outcome has all the output.
    pub async fn wait(self: &Arc<Self>, request: Wait, client: &ClientView) -> Result<Outcome> {
        let waiting = async {
            if request.has_condition() {
                return self.pursue(&request, client).await;
            }
            self.ended().await;
            Ok(false)
        };
        let ending = tokio::time::timeout(request.timeout, waiting).await.ok().transpose()?;
        let (timed_out, is_met) = (ending.is_none(), ending == Some(true));
        let outcome =
            self.read(Read { select: Select::Whole, command_id: None, budget: request.budget }).await?;
        let timed_out = timed_out && (request.has_condition() || !outcome.status.is_finished());
        Ok(Outcome { timed_out, matched: request.has_condition().then_some(is_met), ..outcome })
    }

    /// Returns false if the command ends with no condition met.
    async fn pursue(&self, request: &Wait, client: &ClientView) -> Result<bool> {
        // With no screen, there is nothing for a pattern to leave.
        let pattern = if request.gone { None } else { request.pattern.clone() };
        let regex = blocking(move || pattern.as_deref().map(output::pattern).transpose()).await??;
        let floor = if request.only_new { self.stdout.lock().transcript.resume(client.seen()) } else { 0 };
        let (mut searched, mut last_output, pid) = (floor, (self.printed(), Instant::now()), self.pid);
        loop {
            let (has_ended, printed) = (self.status().is_finished(), self.printed());
            if printed != last_output.0 {
                last_output = (printed, Instant::now());
            }
            let is_found = match &regex {
                Some(regex) => self.search(regex, floor, &mut searched).await?,
                None => false,
            };
            let stays_quiet = has_ended && regex.is_none() && !request.listening;
            let is_met = is_found
                || request.quiet.is_some_and(|needed| stays_quiet || last_output.1.elapsed() >= needed)
                || (request.listening && !blocking(move || os::usage::listening(pid)).await?.is_empty());
            if is_met || has_ended {
                return Ok(is_met);
            }
            let _ = tokio::time::timeout(INTERVAL, self.ended()).await;
        }
    }

    /// Searches what was printed after `searched`, and moves that on. No match begins before `floor`.
    async fn search(&self, regex: &Regex, floor: u64, searched: &mut u64) -> Result<bool> {
        let last = self.stdout.lock().transcript.end();
        loop {
            let (start, text) = {
                let transcript = &mut self.stdout.lock().transcript;
                let from = transcript.oldest().max(*searched);
                let start = from.saturating_sub(OVERLAP_BYTES).max(floor);
                *searched = transcript.end().min(from + SLICE_BYTES);
                (start, transcript.text_of(std::slice::from_ref(&(start..*searched))))
            };
            // Skip the cut line at the start of the overlap, where `^` would match by accident.
            let cut_line = text.find('\n').filter(|&at| start > floor && (at as u64) < OVERLAP_BYTES / 2);
            let regex = regex.clone();
            if compute(move || !text.is_empty() && regex.is_match_at(&text, cut_line.unwrap_or(0))).await? {
                return Ok(true);
            }
            if *searched >= last.min(self.stdout.lock().transcript.end()) {
                return Ok(false);
            }
        }
    }
}
