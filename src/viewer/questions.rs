//! The questions of every server's rules, for the page to answer.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::json;

use crate::error::Error;
use crate::guard::ask::legible;
use crate::workspace::Workspace;

/// Servers take being asked as the sign that a page is open. The page holds a stream and does not ask
/// itself, since a browser slows the timers of a tab that is out of sight.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// None for a page that is read-only.
type Servers = Option<Arc<Workspace>>;

#[derive(Deserialize)]
struct Answer {
    id: String,
    allow: bool,
}

pub fn routes(servers: Servers) -> Router {
    Router::new().route("/questions", get(questions)).route("/answer", post(answer)).with_state(servers)
}

/// A line of JSON with all the open questions, at once and whenever they change.
async fn questions(State(servers): State<Servers>) -> Response {
    let Some(servers) = servers else { return StatusCode::NO_CONTENT.into_response() };
    let next = |(servers, last): (Arc<Workspace>, String)| async move {
        loop {
            let mut open = servers.open_questions().await;
            for text in open.iter_mut().flat_map(|it| [&mut it.question.command, &mut it.question.reason]) {
                *text = legible(text);
            }
            let line = format!("{}\n", json!({"questions": open}));
            if line != last {
                return Some((Ok::<_, Error>(line.clone()), (servers, line)));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    let lines = futures_util::stream::unfold((servers, String::new()), next);
    ([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)).into_response()
}

async fn answer(State(servers): State<Servers>, Query(Answer { id, allow }): Query<Answer>) -> Response {
    match servers {
        None => (StatusCode::FORBIDDEN, "This page is read-only.").into_response(),
        Some(servers) if servers.answer(&id, allow).await => StatusCode::OK.into_response(),
        Some(_) => (StatusCode::NOT_FOUND, "The question is no longer open, so this answer had no effect.")
            .into_response(),
    }
}
