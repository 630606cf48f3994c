//! Ending processes when the call that started them is cancelled.

use super::{Owner, end_processes};

/// Ends an owner's processes if it is dropped.
pub struct KillOnDrop(Option<Owner>);

impl KillOnDrop {
    pub fn new(owner: &Owner) -> Self {
        Self(Some(owner.clone()))
    }

    pub fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let Some(owner) = self.0.take() else { return };
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn_blocking(move || end_processes(&owner))),
            Err(_) => end_processes(&owner),
        }
    }
}
