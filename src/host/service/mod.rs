//! Answering another process's requests about this one's sessions.

mod audit;
mod call;
mod cursors;
mod reports;
mod server;
mod shared;

use std::sync::Arc;

use async_trait::async_trait;
pub use cursors::Cursors;
use engine::protocol::{Op, Update};
use futures_util::StreamExt;
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::Value;
pub use server::Server;
pub use shared::Shared;
use term::error::{Code, Error, Result};

use super::Terminal;
use super::wire::{
    DaemonRequest, DaemonResponse, Hello, Listing, Request, Response, SessionKey, not_understood,
};
use crate::ipc::frame::Frame;
use crate::ipc::{Connection, gone};
use crate::session::{Pace, Session};

/// A server, a shared terminal or a background host, as it answers on its socket.
#[async_trait]
pub trait Service: Send + Sync {
    /// With their ids.
    fn sessions(&self) -> Vec<(String, Arc<Session>)>;

    async fn listing(&self) -> Listing;

    /// For the requests that are not the same for every kind of process.
    async fn answer(&self, connection: &mut Connection, request: Request) -> Result<()>;

    fn session(&self, key: &SessionKey) -> Result<Arc<Session>> {
        let found = self.sessions().into_iter().find(|(id, it)| *id == key.id && Some(it.pid()) == key.pid);
        found.map(|(_, session)| session).ok_or_else(gone)
    }
}

/// Answers the connection's one request. An error is to be sent as the last response.
pub async fn answer(service: &dyn Service, connection: &mut Connection) -> Result<()> {
    let request = Request::deserialize(connection.receive_json::<Value>().await?).map_err(not_understood)?;
    match request {
        Request::List => connection.send(&Response::Listing(service.listing().await)).await,
        Request::Watch(key) => watch(connection, service.session(&key)?, Pace::WATCHER).await,
        Request::WatchWithHistory(key) => watch(connection, service.session(&key)?, Pace::WITH_HISTORY).await,
        Request::Commands(Some(key)) => reports::of_session(connection, service.session(&key)?).await,
        Request::Kept(request) if matches!(*request, DaemonRequest::Hello) => {
            let hello = Hello::ours(service.sessions().len());
            connection.send(&Response::Kept(DaemonResponse::Hello(hello))).await
        }
        request => service.answer(connection, request).await,
    }
}

async fn watch(connection: &mut Connection, session: Arc<Session>, pace: Pace) -> Result<()> {
    let mut updates = session.watch(pace)?;
    loop {
        match connection.while_open(updates.next()).await?.ok_or_else(gone)?? {
            Update::Output(bytes) => connection.send_frame(Frame::Output(&bytes)).await?,
            exit @ Update::Exit(_) => return connection.send(&Response::Update(exit)).await,
            update => connection.send(&Response::Update(update)).await?,
        }
    }
}

async fn listing(service: &dyn Service, server: Option<String>, readonly: bool) -> Listing {
    let rows = service.sessions().into_iter().map(|(id, session)| async move { (id, session.info().await) });
    Listing { server, readonly, sessions: join_all(rows).await }
}

fn check_readonly(readonly: bool, op: &Op) -> Result<()> {
    let message =
        "The session is read-only: its owner started it with --readonly. It can only be watched and read.";
    if readonly && !op.only_reads() { Err(Error::new(Code::Denied, message)) } else { Ok(()) }
}

/// For a request that only another kind of process takes.
pub fn wrong_socket(owner: &str) -> Error {
    Error::new(Code::Unsupported, format!("This is the socket of {owner}, which does not take that request."))
}
