//! Messages over a stream, and the socket that accepts streams.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use term::error::{Code, Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::frame;
use super::frame::Frame;
use crate::os::ipc;
use crate::os::ipc::{Listener, Stream};

/// Room for most messages, so that they take one read.
const READ_BYTES: usize = 16 << 10;
/// Out of descriptors, accepting fails at once, and trying again at once would spin.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

pub enum Message<T> {
    Json(T),
    Output(Vec<u8>),
}

impl<T> Message<T> {
    pub fn into_json(self) -> Result<T> {
        if let Self::Json(message) = self { Ok(message) } else { Err(garbled("output in place of JSON")) }
    }
}

pub struct Connection {
    stream: Stream,
    unread: Vec<u8>,
}

impl Connection {
    pub async fn connect(socket: &Path) -> Result<Self> {
        let stream = ipc::connect(socket).await.map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => gone(),
            ErrorKind::PermissionDenied => Error::io(
                "connect to the socket",
                format_args!("{error}. A client's own sandbox forbids that: run this outside it"),
            ),
            _ => Error::io("connect to the socket", error),
        })?;
        Ok(Self { stream, unread: Vec::new() })
    }

    pub async fn accept(listener: &mut Listener) -> Self {
        loop {
            match listener.accept().await {
                Ok(stream) => return Self { stream, unread: Vec::new() },
                Err(_) => tokio::time::sleep(ACCEPT_RETRY_DELAY).await,
            }
        }
    }

    pub async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(message).map_err(|error| Error::io("encode a message", error))?;
        self.send_frame(Frame::Json(&json)).await
    }

    pub async fn send_frame(&mut self, frame: Frame<'_>) -> Result<()> {
        self.stream.write_all(&frame::encode(frame)?).await.map_err(|_| gone())
    }

    /// Nothing is lost if the future is dropped.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<Message<T>> {
        loop {
            if let Some((frame, length)) = frame::decode(&self.unread)? {
                let message = match frame {
                    Frame::Json(json) => Message::Json(serde_json::from_slice(json).map_err(garbled)?),
                    Frame::Output(bytes) => Message::Output(bytes.to_vec()),
                };
                self.unread.drain(..length);
                return Ok(message);
            }
            self.unread.reserve(READ_BYTES);
            if self.stream.read_buf(&mut self.unread).await.unwrap_or(0) == 0 {
                return Err(gone());
            }
        }
    }

    pub async fn receive_json<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.receive().await?.into_json()
    }

    /// The result of `work`, unless the client hangs up first. A client sends nothing after its request.
    pub async fn while_open<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            _ = self.stream.read_u8() => Err(gone()),
            done = work => Ok(done),
        }
    }
}

pub fn gone() -> Error {
    Error::new(Code::Ended, "The session is gone: the terminal or server that had it has closed.")
}

pub fn garbled(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Io, format!("A message between two terminal-mcp processes made no sense ({cause})."))
        .with_advice("If they are of different releases, restart the older one.")
}
