//! One-shot commands: this server's as sessions, and other servers' as lists.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use engine::protocol::{ClientView, Kind, Op, Outcome, Reply};
use term::error::{Code, Error, Result};

use super::remote::{RemoteHost, ask, receive_reply, reports};
use super::wire::Request;
use super::{Entry, Existing, Host, Listed, Reports, Terminal};
use crate::exec::{OneShot, Store};
use crate::ipc;
use crate::queue::Turn;

impl Entry {
    pub fn of_one_shot(id: String, one_shot: Arc<OneShot>) -> Self {
        Self { id, terminal: Arc::new(one_shot), generation: 0 }
    }
}

#[async_trait]
impl Terminal for Arc<OneShot> {
    fn kind(&self) -> Kind {
        Kind::OneShot
    }

    async fn call(&self, op: Op, client: &ClientView, turn: Turn) -> Result<Reply> {
        drop(turn);
        let outcome = match op {
            Op::Read(request) => self.read(request).await?,
            Op::Wait(request) => self.wait(request, client).await?,
            Op::News => {
                let status = self.status();
                return Ok(if client.is_news(&status) { Outcome::of(status).into() } else { Reply::Done });
            }
            Op::WaitForEnd(_) => {
                self.ended().await;
                return Ok(vec![self.info()].into());
            }
            Op::Close => return self.kill().await.map(|()| Reply::Done),
            _ => {
                let message = "That is a one-shot command, which can only be read, waited for or closed. \
                    Give another session_id.";
                return Err(Error::new(Code::Unsupported, message));
            }
        };
        self.note_read(&outcome);
        Ok(outcome.into())
    }
}

#[async_trait]
impl Host for Store {
    fn claims(&self, id: &str) -> bool {
        self.number_of(id).is_some()
    }

    /// Only the reply that gave an id names a one-shot command.
    async fn list(&self) -> Vec<Result<Listed>> {
        Vec::new()
    }

    async fn find(&self, id: &str) -> Result<Option<Existing>> {
        let found = self.number_of(id).map(|number| self.get(number)).transpose()?;
        Ok(found.map(|one_shot| Entry::of_one_shot(id.to_owned(), one_shot).into()))
    }
}

/// The [`Store`] of a server in another process.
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
        self.ask(Request::OneShots(op)).await
    }

    pub async fn interrupt(&self, number: u64) -> Result<()> {
        self.ask(Request::InterruptOneShot(number)).await.map(drop)
    }

    pub fn reports(&self) -> Reports {
        reports(self.socket.clone(), None)
    }

    async fn ask(&self, request: Request) -> Result<Reply> {
        receive_reply(&mut ask(&self.socket, &request).await?, Turn::default()).await?
    }
}
