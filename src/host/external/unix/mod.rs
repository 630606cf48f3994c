//! tmux, Terminal.app and iTerm2 as hosts.

mod apps;
mod backend;
mod changes;
mod memory;
mod pane;
mod program;
mod tmux;
mod tty;
mod typing;
mod watch;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use engine::protocol::Kind;
use parking_lot::Mutex;
use term::error::Result;

use self::backend::{Address, Backend};
use self::pane::Pane;
use crate::host::{Capabilities, Entry, Host, Listed};
use crate::task::blocking;

pub fn hosts() -> Vec<Arc<dyn Host>> {
    let backends: [Arc<dyn Backend>; 3] =
        [Arc::new(tmux::Tmux), Arc::new(apps::ITERM2), Arc::new(apps::TERMINAL_APP)];
    backends.map(|backend| Arc::new(Panes { backend, known: Mutex::default() }) as Arc<dyn Host>).into()
}

struct Panes {
    backend: Arc<dyn Backend>,
    /// Kept from one listing to the next, because a pane remembers what was typed and what was read.
    known: Mutex<HashMap<Address, Arc<Pane>>>,
}

#[async_trait]
impl Host for Panes {
    fn capabilities(&self) -> Capabilities {
        // Once an app has shown its panes, the permission is there.
        let may_ask_permission = self.backend.kind() != Kind::Tmux && self.known.lock().is_empty();
        Capabilities { may_ask_permission, ..Capabilities::default() }
    }

    fn claims(&self, id: &str) -> bool {
        id.split_once(':').is_some_and(|(kind, _)| kind == self.backend.kind().name())
    }

    async fn list(&self) -> Vec<Result<Listed>> {
        let backend = self.backend.clone();
        let panes = match blocking(move || backend.list()).await.flatten() {
            Ok(panes) => panes,
            Err(error) => return vec![Err(error)],
        };
        let mut known = self.known.lock();
        known.retain(|address, _| panes.iter().any(|each| each.address == *address));
        let listed = panes.into_iter().map(|each| {
            let pane = known.entry(each.address.clone());
            let pane = pane.or_insert_with(|| Arc::new(Pane::new(self.backend.clone(), each.address)));
            let entry = Entry {
                id: pane.target.id(),
                terminal: pane.clone(),
                generation: each.info.pid.unwrap_or(0).into(),
            };
            Ok(Listed { frontmost: each.frontmost, ..Listed::new(entry, each.info) })
        });
        listed.collect()
    }
}
