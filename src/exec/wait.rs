//! Waiting for a one-shot command's end, or for a condition.

use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::protocol::{ClientView, Outcome, Read, Select, Wait};
use regex::Regex;
use term::error::Result;
use term::output::{self, Follower, Found};

use super::one_shot::OneShot;
use crate::os;
use crate::task::{blocking, compute};

/// How often conditions are checked.
const INTERVAL: Duration = Duration::from_millis(100);

impl OneShot {
    /// The outcome has all the output.
    pub async fn wait(self: &Arc<Self>, request: Wait, client: &ClientView) -> Result<Outcome> {
        let mut found = None;
        if request.has_cue() {
            return Err(term::error::Error::invalid(
                "A one-shot command has no terminal, so no title or bell.",
            ));
        }
        let waiting = async {
            if request.has_condition() {
                return self.pursue(&request, client, &mut found).await;
            }
            self.ended().await;
            Ok(false)
        };
        let ending = tokio::time::timeout(request.timeout, waiting).await.ok().transpose()?;
        let (timed_out, is_met) = (ending.is_none(), ending == Some(true));
        let budget = found.as_ref().map_or(request.budget, |found| found.leaves(request.budget));
        let mut outcome = self.read(Read { select: Select::Whole, command_id: None, budget }).await?;
        found.inspect(|found| self.stdout.lock().show_match(&mut outcome, found, request.context, budget));
        let timed_out = timed_out && (request.has_condition() || !outcome.status.is_finished());
        Ok(Outcome { timed_out, matched: request.has_condition().then_some(is_met), ..outcome })
    }

    /// Returns false if the command ends with no condition met.
    async fn pursue(&self, request: &Wait, client: &ClientView, found: &mut Option<Found>) -> Result<bool> {
        // With no screen, there is nothing for a pattern to leave.
        let pattern = if request.gone { None } else { request.pattern.clone() };
        let regex = blocking(move || pattern.as_deref().map(output::pattern).transpose()).await??;
        let floor = if request.only_new { self.stdout.lock().transcript.resume(client.seen()) } else { 0 };
        let (mut follower, mut last_output, pid) =
            (Follower::default(), (self.printed(), Instant::now()), self.pid);
        loop {
            let (has_ended, printed) = (self.status().is_finished(), self.printed());
            if printed != last_output.0 {
                last_output = (printed, Instant::now());
            }
            if let Some(regex) = &regex {
                *found = self.search(regex, floor, &mut follower).await?;
            }
            let stays_quiet = has_ended && regex.is_none() && !request.listening;
            let is_met = found.is_some()
                || request.quiet.is_some_and(|needed| stays_quiet || last_output.1.elapsed() >= needed)
                || (request.listening && !blocking(move || os::usage::listening(pid)).await?.is_empty());
            if is_met || has_ended {
                return Ok(is_met);
            }
            let _ = tokio::time::timeout(INTERVAL, self.ended()).await;
        }
    }

    /// Searches what has been printed so far. No match begins before `floor`.
    async fn search(&self, regex: &Regex, floor: u64, follower: &mut Follower) -> Result<Option<Found>> {
        let last = self.stdout.lock().transcript.end();
        loop {
            let piece = follower.next(&mut self.stdout.lock().transcript, floor, |_, _| Vec::new());
            let regex = regex.clone();
            let found = compute(move || piece.find(&regex)).await?;
            if found.is_some() || follower.searched.offset >= last.min(self.stdout.lock().transcript.end()) {
                return Ok(found);
            }
        }
    }
}
