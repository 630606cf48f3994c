//! The one-shot commands of the servers in other processes.

use std::path::PathBuf;

use engine::protocol::{Op, Reply};
use term::error::Result;

use super::remote::{RemoteHost, ask, receive_reply};
use super::wire::Request;
use crate::ipc;
use crate::queue::Turn;

/// One server's [`crate::exec::History`].
#[derive(Clone)]
pub struct OneShots {
    /// Its label.
    pub server: String,
    socket: PathBuf,
}

impl RemoteHost {
    /// One for each server that is not suspended, whether or not it has run a command.
    pub fn one_shots(&self) -> Vec<OneShots> {
        let sockets = self.location.sockets().unwrap_or_default().into_iter();
        sockets
            .filter(|socket| !ipc::is_suspended(socket))
            .filter_map(|socket| {
                let server = socket.file_stem()?.to_str()?.strip_prefix(ipc::SERVER_PREFIX)?.to_owned();
                Some(OneShots { server, socket })
            })
            .collect()
    }
}

impl OneShots {
    pub async fn call(&self, op: Op) -> Result<Reply> {
        receive_reply(&mut ask(&self.socket, &Request::OneShots(op)).await?, Turn::default()).await?
    }
}
