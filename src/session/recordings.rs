//! A session's recordings. Their files are made and written on the pump.

use std::sync::{Arc, Weak};

use engine::call::ended;
use engine::protocol::Notice;
use engine::state::Event;
use engine::stream::{Interest, Observer};
use parking_lot::Mutex;
use term::error::{Code, Error, Result};
use tokio::sync::oneshot;

use super::Session;
use crate::recording::{Options, Recording, Started, StopReason, Summary};
use crate::task::blocking;

#[derive(Default)]
pub struct Recordings(Mutex<Vec<Recording>>);

impl Recordings {
    pub fn any(&self) -> bool {
        !self.0.lock().is_empty()
    }

    /// Returns the observer that writes it.
    pub fn add(&self, recording: Recording, session: Weak<Session>) -> Observer {
        self.0.lock().push(recording.clone());
        let mut was_paused = false;
        Box::new(move |event| {
            let tell = |notice| session.upgrade().map(|session| session.link.handle(Event::Notice(notice)));
            let interest = recording.observe(event).unwrap_or_else(|cause| {
                let (path, cause) = (recording.started().path, cause.to_string().to_lowercase());
                tell(Notice::RecordingFailed { path, cause });
                Interest::Done
            });
            if !std::mem::replace(&mut was_paused, recording.is_paused()) && was_paused {
                tell(Notice::RecordingPaused);
            }
            interest
        })
    }

    pub async fn stop(&self, id: &str, reason: StopReason) -> Result<Summary> {
        let found = self.0.lock().iter().find(|it| it.started().recording_id == id).cloned();
        let recording = found
            .ok_or_else(|| Error::new(Code::NotFound, format!("This session has no recording {id:?}.")))?;
        blocking(move || recording.stop(reason)).await
    }

    pub async fn stop_all(&self, reason: StopReason) {
        let all = self.0.lock().clone();
        let _ = blocking(move || all.iter().for_each(|recording| drop(recording.stop(reason)))).await;
    }
}

pub async fn start(session: &Arc<Session>, options: Options) -> Result<Started> {
    if let code @ Some(_) = session.exit_code() {
        return Err(ended(code));
    }
    let (sender, receiver) = oneshot::channel();
    let owner = session.clone();
    session.follow(|opening, _| {
        move || {
            let sandbox = owner.spec.sandbox.as_ref().filter(|_| options.dir != owner.spec.record_dir);
            let allowed = sandbox.map_or(Ok(()), |sandbox| sandbox.check_write(&options.dir));
            let recording = allowed.and_then(|()| Recording::start(options, opening));
            let started = recording.as_ref().map(Recording::started).map_err(Error::clone);
            let observer = recording
                .ok()
                .filter(|_| !sender.is_closed())
                .map(|it| owner.recordings.add(it, Arc::downgrade(&owner)));
            let _ = sender.send(started);
            observer
        }
    });
    receiver.await.unwrap_or_else(|_| Err(ended(session.exit_code())))
}
