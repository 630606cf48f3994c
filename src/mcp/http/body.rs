//! Reading a request's body, within the limits on its size and its time.

use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CONTENT_LENGTH, EXPECT};
use axum::http::{HeaderMap, StatusCode};
use futures_util::StreamExt;
use tokio::time::{Instant, timeout_at};

use super::load::{Load, SMALL_BYTES, STALL_TIMEOUT};
use super::refusal::Refusal;
use crate::mcp::MAX_MESSAGE_BYTES;

/// A client that is cut off while it sends sees a reset and not the 413, so this much is read and dropped.
const MAX_DRAINED_BYTES: usize = 4 * MAX_MESSAGE_BYTES;
/// A body has stalled when its next [`SMALL_BYTES`] take this long, or less while others wait for room.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn read(headers: &HeaderMap, body: Body, load: &Load) -> Result<Vec<u8>, Refusal> {
    let too_large = || {
        let why = "The body is over 16 MB. Send the text in parts, or put it in a file.";
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    let declared: Option<usize> = headers.get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    if declared > Some(if headers.contains_key(EXPECT) { MAX_MESSAGE_BYTES } else { MAX_DRAINED_BYTES }) {
        return Err(too_large());
    }
    let mut chunks = body.into_data_stream();
    let (mut kept, mut size) = (Vec::new(), 0);
    let mut room = None;
    let mut last_progress = Instant::now();
    while size <= MAX_DRAINED_BYTES {
        let Ok(chunk) = timeout_at(Instant::now() + STALL_TIMEOUT / 4, chunks.next()).await else {
            check_progress(last_progress, room.is_some() && load.has_waiting_bodies())?;
            continue;
        };
        let Some(chunk) = chunk else { break };
        let chunk = chunk.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "The body was cut short."))?;
        let before = size;
        size += chunk.len();
        if declared.unwrap_or(size) > MAX_MESSAGE_BYTES {
            (kept, room) = (Vec::new(), None);
        } else {
            if size > SMALL_BYTES && room.is_none() {
                room = load.room_for_body(declared.unwrap_or(MAX_MESSAGE_BYTES)).await;
                kept.reserve_exact(declared.unwrap_or(0).saturating_sub(kept.len()));
                last_progress = Instant::now();
            }
            kept.extend_from_slice(&chunk);
        }
        if size / SMALL_BYTES > before / SMALL_BYTES {
            last_progress = Instant::now();
        }
        check_progress(last_progress, room.is_some() && load.has_waiting_bodies())?;
    }
    if size > MAX_MESSAGE_BYTES { Err(too_large()) } else { Ok(kept) }
}

fn check_progress(last_progress: Instant, is_in_the_way: bool) -> Result<(), Refusal> {
    if last_progress.elapsed() < if is_in_the_way { STALL_TIMEOUT } else { BODY_TIMEOUT } {
        return Ok(());
    }
    Err(Refusal::new(
        StatusCode::REQUEST_TIMEOUT,
        "The body came too slowly. Nothing was run: send it again.",
    ))
}
