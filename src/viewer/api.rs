//! What the page asks for: the list, one session's stream, and a way to type.

use std::future::ready;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::console::reports;
use crate::error::{Code, Error, Result};
use crate::host::Listed;
use crate::session::Pace;
use crate::terminal::{Op, Reply, Update};
use crate::workspace::{Call, Client, Handle, Workspace};

struct Api {
    workspace: Arc<Workspace>,
    readonly: bool,
    /// The latest list, so that a keystroke need not ask every server who has the session.
    listed: Mutex<Vec<Listed<Handle>>>,
}

/// A row of the list. The pid keeps keys from a fresh shell that has taken over the address.
#[derive(Deserialize)]
struct Chosen {
    address: String,
    pid: u32,
}

struct Refusal(Error);

pub fn routes(workspace: Arc<Workspace>, readonly: bool) -> Router {
    Router::new()
        .route("/sessions", get(sessions))
        .route("/stream", get(stream))
        .route("/keys", post(keys))
        .with_state(Arc::new(Api { workspace, readonly, listed: Mutex::default() }))
}

async fn sessions(State(api): State<Arc<Api>>) -> Result<Json<Value>, Refusal> {
    let (mut sessions, errors) = api.workspace.list().await;
    sessions.iter_mut().for_each(|session| session.readonly |= api.readonly);
    let rows = Vec::from_iter(sessions.iter().map(Listed::row));
    *api.listed.lock() = sessions;
    Ok(Json(json!({"sessions": rows, "warnings": Vec::from_iter(errors.iter().map(Error::to_string))})))
}

/// A line of JSON for each update. It is read from the socket only as fast as the browser takes it.
async fn stream(State(api): State<Arc<Api>>, Query(chosen): Query<Chosen>) -> Result<Response, Refusal> {
    let mut updates = api.find(&chosen)?.session.watch(Pace::WATCHER)?;
    // A session that cannot be reached is an error status, and not an empty stream.
    let first = updates.next().await.transpose()?;
    let rest = updates.scan((), |(), update| ready(update.ok()));
    let lines = futures_util::stream::iter(first).chain(rest).map(|update| {
        let line = match update {
            Update::Reset(size) => json!({"reset": size}),
            Update::Output(bytes) => json!({"output": STANDARD.encode(bytes)}),
            Update::Resize(size) => json!({"resize": size}),
            Update::Exit(code) => json!({"exit": code}),
        };
        Ok::<_, Error>(format!("{line}\n"))
    });
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)).into_response())
}

async fn keys(
    State(api): State<Arc<Api>>,
    Query(chosen): Query<Chosen>,
    input: Bytes,
) -> Result<(), Refusal> {
    let session = api.find(&chosen)?;
    if session.readonly {
        return Err(Error::new(Code::Denied, "The session is read-only.").into());
    }
    // xterm.js answers queries as if they were keys.
    let keys = reports::typed(&input);
    if !keys.is_empty() {
        api.workspace
            .call::<Reply>(&mut Call::to(&Client::default(), &session.session), Op::Keys(keys))
            .await?;
    }
    Ok(())
}

impl Api {
    fn find(&self, Chosen { address, pid }: &Chosen) -> Result<Listed<Handle>> {
        let listed = self.listed.lock();
        let found = listed.iter().find(|it| it.address == *address && it.info.pid == Some(*pid));
        found.cloned().ok_or_else(|| Error::new(Code::NotFound, "The session is gone."))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            Code::NotFound | Code::Ended => StatusCode::NOT_FOUND,
            Code::Denied => StatusCode::FORBIDDEN,
            _ => StatusCode::BAD_GATEWAY,
        };
        (status, self.0.to_string()).into_response()
    }
}
