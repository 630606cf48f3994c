//! What the page asks for: the list, a session's stream, commands and output, and the ways to act on it.

use std::future::ready;
use std::sync::Arc;
use std::time::SystemTime;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use engine::protocol::{Op, Reply, Update};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use term::error::{Code, Error, Result};
use tokio_util::sync::CancellationToken;

use super::board::Board;
use super::followed::{Followed, Link, Output};
use crate::console::reports;
use crate::guard::ask::{Question, legible};
use crate::session::Pace;

#[derive(Clone)]
struct Api {
    board: Arc<Board>,
    stop: CancellationToken,
}

/// The row that the query names.
struct Chosen(Arc<Followed>);

/// Each route reads the fields that it has a use for.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    address: String,
    pid: u32,
    history: bool,
    id: u64,
    search: String,
    prompt: Option<u64>,
}

#[derive(Deserialize)]
struct Verdict {
    id: String,
    allow: bool,
}

struct Refusal(Error);

type Answer<T = ()> = Result<T, Refusal>;

pub fn routes(board: Arc<Board>, stop: CancellationToken) -> Router {
    Router::new()
        .route("/sessions", get(sessions))
        .route("/stream", get(stream))
        .route("/commands", get(commands))
        .route("/output", get(output))
        .route("/find", get(find))
        .route("/interrupt", post(interrupt))
        .route("/keys", post(keys))
        .route("/password", post(password))
        .route("/close", post(close))
        .route("/dismiss", post(dismiss))
        .route("/answer", post(answer))
        .with_state(Api { board, stop })
}

async fn sessions(State(Api { board, stop }): State<Api>) -> Json<Value> {
    let Some(mut list) = stop.run_until_cancelled(board.next_list()).await else {
        return Json(json!({"sessions": [], "warnings": [], "stopped": true}));
    };
    // Servers take being asked for their questions as the sign that a page can answer them.
    let mut questions = if board.readonly { Vec::new() } else { board.servers.questions().await };
    for Question { command, reason, host, cwd, .. } in questions.iter_mut().map(|it| &mut it.question) {
        [command, reason, host].into_iter().chain(cwd).for_each(|text| *text = legible(text));
    }
    list["questions"] = json!(questions);
    // The browser may be on a machine with another clock.
    for (index, until) in questions.iter().map(|it| it.until).enumerate() {
        let left = until.map(|until| until.duration_since(SystemTime::now()).unwrap_or_default());
        list["questions"][index]["seconds_left"] = json!(left.map(|left| left.as_secs_f64()));
    }
    Json(list)
}

/// A line of JSON for each update.
async fn stream(Chosen(chosen): Chosen, Query(arguments): Query<Arguments>) -> Answer<Response> {
    let lines = if chosen.link() == Link::Open {
        let mut updates =
            chosen.subject.watch(if arguments.history { Pace::WITH_HISTORY } else { Pace::WATCHER })?;
        // A session that cannot be reached is an error status, and not an empty stream.
        let first = updates.next().await.transpose()?;
        stream::iter(first).chain(updates.scan((), |(), update| ready(update.ok()))).map(line).boxed()
    } else {
        let end = (chosen.link() == Link::Closed).then(|| json!({"exit": null}));
        stream::iter(chosen.last_screen().into_iter().map(line).chain(end)).boxed()
    };
    let body = Body::from_stream(lines.map(|line| Ok::<_, Error>(format!("{line}\n"))));
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], body).into_response())
}

fn line(update: Update) -> Value {
    match update {
        Update::Reset(size) => json!({"reset": size}),
        Update::History(rows) => json!({"history": rows}),
        Update::Output(bytes) => json!({"output": STANDARD.encode(bytes)}),
        Update::Resize(size) => json!({"resize": size}),
        Update::Exit(code) => json!({"exit": code}),
    }
}

async fn commands(Chosen(chosen): Chosen) -> Json<Value> {
    Json(chosen.commands())
}

async fn output(Chosen(chosen): Chosen, Query(arguments): Query<Arguments>) -> Answer<Json<Output>> {
    Ok(Json(chosen.output(arguments.id, &arguments.search).await?))
}

async fn find(Chosen(chosen): Chosen, Query(arguments): Query<Arguments>) -> Json<Vec<u64>> {
    Json(chosen.find_commands(&arguments.search).await)
}

async fn interrupt(Chosen(chosen): Chosen, Query(arguments): Query<Arguments>) -> Answer {
    Ok(chosen.subject.interrupt(arguments.id).await?)
}

async fn keys(chosen: Chosen, input: Bytes) -> Answer {
    // xterm.js answers queries as if they were keys.
    let keys = reports::typed(&input);
    if keys.is_empty() && !chosen.0.subject.readonly { Ok(()) } else { chosen.act(Op::Keys(keys)).await }
}

async fn password(chosen: Chosen, Query(arguments): Query<Arguments>, text: String) -> Answer {
    let prompt = arguments.prompt.ok_or_else(|| Error::invalid("A password needs the id of its prompt."))?;
    chosen.act(Op::Password { prompt, text }).await
}

async fn close(chosen: Chosen) -> Answer {
    chosen.act(Op::Close).await
}

async fn dismiss(State(api): State<Api>, Chosen(chosen): Chosen) {
    api.board.dismiss(&chosen);
}

async fn answer(
    State(Api { board, .. }): State<Api>,
    Query(Verdict { id, allow }): Query<Verdict>,
) -> Answer {
    if board.readonly {
        return Err(Error::new(Code::Denied, "This page is read-only.").into());
    }
    let closed = Error::new(Code::NotFound, "The question is no longer open, so this answer had no effect.");
    if board.servers.answer(&id, allow).await { Ok(()) } else { Err(closed.into()) }
}

impl Chosen {
    async fn act(&self, op: Op) -> Answer {
        Ok(self.0.subject.call::<Reply>(op).await.map(drop)?)
    }
}

impl FromRequestParts<Api> for Chosen {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Answer<Self> {
        let Query(Arguments { address, pid, .. }) =
            Query::try_from_uri(&parts.uri).map_err(|error| Error::invalid(error.body_text()))?;
        Ok(Self(api.board.find(&address, pid)?))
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
            Code::InvalidArgument => StatusCode::BAD_REQUEST,
            Code::NotFound | Code::Ended => StatusCode::NOT_FOUND,
            Code::Denied => StatusCode::FORBIDDEN,
            Code::Busy => StatusCode::CONFLICT,
            _ => StatusCode::BAD_GATEWAY,
        };
        (status, self.0.to_string()).into_response()
    }
}
