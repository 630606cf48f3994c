//! Which session each recording belongs to, since stopping one names only the recording.

use std::collections::VecDeque;
use std::time::Duration;

use engine::protocol::Op;
use futures_util::future::join_all;
use parking_lot::Mutex;
use term::error::{Code, Error, Hint, Result};

use crate::host::Entry;
use crate::recording::{StopReason, Summary};

/// Beyond this many, the oldest can no longer be asked about.
const MAX_RECORDINGS: usize = 1024;
/// A shared terminal that does not answer must not hold up a shutdown.
const STOP_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone)]
enum RecordingState {
    Started(Entry),
    /// Its session is no longer needed.
    Stopped(Summary),
}

#[derive(Default)]
pub struct Recordings(Mutex<VecDeque<(String, RecordingState)>>);

impl Recordings {
    pub fn add(&self, id: &str, session: &Entry) {
        let mut known = self.0.lock();
        if known.len() == MAX_RECORDINGS {
            let stopped = known.iter().position(|(_, state)| matches!(state, RecordingState::Stopped(_)));
            known.remove(stopped.unwrap_or(0));
        }
        known.push_back((id.to_owned(), RecordingState::Started(session.clone())));
    }

    pub async fn stop(&self, id: &str, reason: StopReason) -> Result<Summary> {
        let state = self.0.lock().iter().find(|(known, _)| known == id).map(|(_, state)| state.clone());
        let session = match state {
            Some(RecordingState::Started(session)) => session,
            Some(RecordingState::Stopped(summary)) => return Ok(summary),
            None => return Err(self.unknown(id)),
        };
        let summary: Summary = session.query(Op::StopRecording(id.to_owned(), reason)).await?;
        if let Some((_, state)) = self.0.lock().iter_mut().find(|(known, _)| known == id) {
            *state = RecordingState::Stopped(summary.clone());
        }
        Ok(summary)
    }

    /// Stops those of the sessions that are `wanted`.
    pub async fn stop_where(&self, reason: StopReason, wanted: impl Fn(&Entry) -> bool) {
        let ids = self.started(wanted);
        let _ =
            tokio::time::timeout(STOP_TIMEOUT, join_all(ids.iter().map(|id| self.stop(id, reason)))).await;
    }

    fn started(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<String> {
        let is_wanted =
            |state: &RecordingState| matches!(state, RecordingState::Started(session) if wanted(session));
        self.0.lock().iter().filter(|(_, state)| is_wanted(state)).map(|(id, _)| id.clone()).collect()
    }

    fn unknown(&self, id: &str) -> Error {
        let message = format!("There is no recording {id:?}.");
        match &self.started(|_| true)[..] {
            [] => Error::new(Code::NotFound, message).with_hint(Hint::StartRecording),
            open => Error::new(Code::NotFound, format!("{message} Not yet stopped: {}.", open.join(", "))),
        }
    }
}
