//! Carrying out another process's call.

use std::sync::Arc;

use engine::protocol::{ClientView, Op, Reply};
use term::error::{Delivered, Error, Result};

use crate::host::wire::{Response, ops};
use crate::ipc::Connection;
use crate::queue::{Queue, Turn};
use crate::recording::StopReason;
use crate::session::Session;

/// `on_reply` sees the reply just before it is sent.
pub async fn call(
    connection: &mut Connection,
    session: &Arc<Session>,
    op: Op,
    cursor: &ClientView,
    place: Turn,
    on_reply: impl FnOnce(&mut Reply),
) -> Result<()> {
    let delivered = ops::acts(&op).then_some(Delivered::Maybe);
    let (turn, turn_over) = Queue::pair();
    let mut call = std::pin::pin!(session.call(op, cursor, turn));
    let delivery = async {
        tokio::select! {
            biased;
            reply = &mut call => Some(reply),
            () = turn_over.wait() => None,
        }
    };
    let early = connection.while_open(delivery).await?;
    drop(place);
    let mut reply = match early {
        Some(reply) => reply?,
        None => {
            connection.send(&Response::Delivered).await?;
            connection.while_open(call).await??
        }
    };
    let recording =
        if let Reply::RecordingStarted(started) = &reply { Some(started.recording_id.clone()) } else { None };
    on_reply(&mut reply);
    let sent = connection.send(&Response::Reply(reply.into())).await;
    let Some(id) = recording else { return sent.map_err(|error| Error { delivered, ..error }) };
    let has_ended = sent.is_ok() && connection.while_open(session.wait_for_exit()).await.is_ok();
    let reason = if has_ended { StopReason::SessionExit } else { StopReason::ServerShutdown };
    let summary = session.call(Op::StopRecording(id, reason), cursor, Turn::default()).await?;
    connection.send(&Response::Reply(summary.into())).await
}
