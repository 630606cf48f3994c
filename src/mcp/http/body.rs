//! Reading a request's body, within the limits on its size and its time.

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::http::header::EXPECT;
use axum::http::{HeaderMap, StatusCode};
use futures_util::TryStreamExt;
use tokio::sync::Semaphore;

use super::refusal::Refusal;
use super::{SMALL_BYTES, STALL_TIMEOUT};
use crate::mcp::MAX_MESSAGE_BYTES;

/// What all large bodies together may take. A semaphore holds one permit for each byte.
pub const ROOM_BYTES: usize = 2 * MAX_MESSAGE_BYTES;
/// A client that is cut off while it sends sees a reset and not the 413, so this much is read and dropped.
const MAX_DRAINED_BYTES: usize = 4 * MAX_MESSAGE_BYTES;
/// How many times [`STALL_TIMEOUT`] a body may stall while it is in nobody's way.
const MAX_STALLS: usize = 30;

pub async fn read(headers: &HeaderMap, body: Body, room: &Semaphore) -> Result<Vec<u8>, Refusal> {
    let declared = body.size_hint().exact().map(|bytes| bytes as usize);
    let mut chunks = body.into_data_stream();
    if declared <= Some(MAX_MESSAGE_BYTES) {
        let (mut kept, mut permit) = (Vec::new(), None);
        while kept.len() <= MAX_MESSAGE_BYTES {
            if !read_more(&mut chunks, &mut kept, permit.is_some().then_some(room)).await? {
                return Ok(kept);
            }
            if permit.is_none() {
                permit = room.acquire_many(declared.unwrap_or(MAX_MESSAGE_BYTES) as u32).await.ok();
                kept.reserve_exact(declared.unwrap_or(0).saturating_sub(kept.len()));
            }
        }
    }
    // A client that waits to be told to go on has sent nothing.
    if declared.is_none_or(|bytes| bytes <= MAX_DRAINED_BYTES && !headers.contains_key(EXPECT)) {
        for _ in 0..MAX_DRAINED_BYTES / SMALL_BYTES {
            if !read_more(&mut chunks, &mut Vec::new(), None).await? {
                break;
            }
        }
    }
    let why = "The body is over 16 MB. Send the text in parts, or put it in a file.";
    Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, why))
}

/// Adds the next [`SMALL_BYTES`] or so to `kept`, and returns false if the body ended first. `room` is
/// given when the body holds some of it.
async fn read_more(
    chunks: &mut BodyDataStream,
    kept: &mut Vec<u8>,
    room: Option<&Semaphore>,
) -> Result<bool, Refusal> {
    let goal = (kept.len() + SMALL_BYTES).min(MAX_MESSAGE_BYTES);
    let read = async {
        while kept.len() <= goal {
            let Some(chunk) = chunks.try_next().await? else { return Ok(false) };
            kept.extend_from_slice(&chunk);
        }
        Ok::<_, axum::Error>(true)
    };
    let mut read = std::pin::pin!(read);
    for _ in 0..MAX_STALLS {
        if let Ok(read) = tokio::time::timeout(STALL_TIMEOUT, &mut read).await {
            return read.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "The body was cut short."));
        }
        // Whoever waits for room is given every free permit.
        if room.is_some_and(|room| room.available_permits() == 0) {
            break;
        }
    }
    let why = "The body came too slowly. Nothing was run: send it again.";
    Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, why))
}
