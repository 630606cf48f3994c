//! `/mcp`: rmcp's service, with defaults for what a hand-written curl request leaves out.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use rmcp::model::ErrorCode;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::clients::Clients;
use super::link::AnswerOnly;
use super::refusal::Refusal;
use super::replies::Replies;
use super::{SMALL_BYTES, body};
use crate::mcp::arguments::number;
use crate::mcp::message::Rejection;
use crate::mcp::{Handler, Server, message};
use crate::workspace::DEFAULT;

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

type Service = StreamableHttpService<Arc<Handler>, Clients>;

/// rmcp's handler factory is not told which request it is for, so there are two services on one set of
/// clients.
pub struct Endpoint {
    /// Takes `initialize`, and makes a handler for each.
    initialize_service: Service,
    /// Takes the rest. It needs a handler only for the revisions that have no sessions.
    main_service: Service,
    sessionless: Arc<Handler>,
    clients: Arc<Clients>,
    room_for_bodies: Semaphore,
    replies: Arc<Replies>,
    work: TaskTracker,
}

pub async fn answer(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    // rmcp keeps the head for as long as the call runs.
    head.extensions.insert(endpoint.work.token());
    if head.method != Method::POST {
        let is_delete = head.method == Method::DELETE;
        let mut response = forward(&endpoint.main_service, head, Body::empty()).await?;
        // The Python client takes rmcp's 202 for a failure.
        if is_delete && response.status().is_success() {
            *response.status_mut() = StatusCode::OK;
        }
        return Ok(response);
    }
    if !is_type(&head.headers, JSON) {
        return Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Send `Content-Type: application/json`.",
        ));
    }
    let bytes = body::read(&head.headers, body, &endpoint.room_for_bodies).await?;
    match message::split_batch(&bytes) {
        Some(parts) => answer_batch(&endpoint, head, parts).await,
        None => {
            let message = message::parse(&bytes, "body");
            drop(bytes);
            answer_one(&endpoint, head, message).await
        }
    }
}

/// Answers the messages in turn, as plain JSON.
async fn answer_batch(endpoint: &Endpoint, mut head: Parts, parts: Vec<&[u8]>) -> Result<Response, Refusal> {
    head.headers.remove(ACCEPT);
    let mut replies = Vec::new();
    for (index, part) in parts.into_iter().enumerate() {
        let response = answer_one(endpoint, head.clone(), message::parse(part, "body")).await.into_response();
        // By this status a client knows to start a new MCP session.
        if index == 0 && response.status() == StatusCode::NOT_FOUND {
            return Ok(response);
        }
        replies.push(collect_body(response.into_body()).await.to_vec());
    }
    replies.retain(|reply| !reply.is_empty());
    if replies.is_empty() {
        return Ok(StatusCode::ACCEPTED.into_response());
    }
    Ok(([(CONTENT_TYPE, JSON)], endpoint.replies.count(message::join_batch(&replies).into())).into_response())
}

async fn answer_one(
    endpoint: &Endpoint,
    head: Parts,
    message: Result<Value, Rejection>,
) -> Result<Response, Refusal> {
    let message = message.map_err(|rejection| Refusal(StatusCode::BAD_REQUEST, rejection))?;
    let id = message::id_of(&message);
    let answered = tokio::select! {
        biased;
        () = endpoint.main_service.config.cancellation_token.cancelled() => {
            Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "The server is stopping."))
        }
        answered = endpoint.post(head, message) => answered,
    };
    answered.map_err(|Refusal(status, rejection)| Refusal(status, Rejection { id, ..rejection }))
}

impl Endpoint {
    pub fn new(
        server: Arc<Server>,
        clients: Arc<Clients>,
        replies: Arc<Replies>,
        work: TaskTracker,
        stop: CancellationToken,
    ) -> Self {
        // The guard has checked the host and the origin, and `body::read` the size.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(usize::MAX)
            .with_sse_retry(None)
            .with_cancellation_token(stop);
        let sessionless = Arc::new(Handler::new(server.clone()));
        let shared = sessionless.clone();
        let fresh = move || Ok(Arc::new(Handler::new(server.clone())));
        Self {
            initialize_service: Service::new(fresh, clients.clone(), config.clone()),
            main_service: Service::new(move || Ok(shared.clone()), clients.clone(), config),
            sessionless,
            clients,
            room_for_bodies: Semaphore::new(body::ROOM_BYTES),
            replies,
            work,
        }
    }

    async fn post(&self, mut head: Parts, mut message: Value) -> Result<Response, Refusal> {
        let is_initialize = message["method"] == "initialize";
        if is_initialize {
            let client = json!({"name": "", "version": ""});
            let params = json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client});
            apply_defaults(&mut message["params"], params);
        }
        message::to_rpc(&message).map_err(|rejection| Refusal(StatusCode::BAD_REQUEST, rejection))?;
        if is_initialize && !self.clients.make_room() {
            let why = "Too many clients are connected. Try again when one has left.";
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why));
        }
        // These calls may come from anyone, so they must not default to a person's shared terminal.
        if self.sessionless.client.active().is_none() {
            self.sessionless.client.set_active(DEFAULT);
        }

        let answer_only = !accepts_events(&head.headers);
        if answer_only && message["method"] == "subscriptions/listen" {
            let why = "A subscription is a stream. Send `Accept: text/event-stream`.";
            return Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, why));
        }
        if answer_only {
            head.extensions.insert(AnswerOnly);
        }
        head.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let service = if is_initialize { &self.initialize_service } else { &self.main_service };
        let turn =
            if may_have_large_reply(&message) { Some(self.replies.wait_for_turn().await) } else { None };
        let body = message.to_string();
        drop(message);
        let response = forward(service, head, body.into()).await?;
        let is_stream = is_type(response.headers(), EVENTS);
        if is_stream && !answer_only {
            return Ok(response.map(|body| self.replies.clone().count_stream(body, turn)));
        }
        let (mut head, body) = response.into_parts();
        let mut answer = collect_body(body).await;
        if is_stream {
            answer = last_event(&answer)?;
            head.headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        }
        Ok((head, Body::from(self.replies.count(answer))).into_response())
    }
}

/// Passes the request to rmcp, and turns its plain-text errors into a [`Refusal`].
async fn forward(service: &Service, head: Parts, body: Body) -> Result<Response, Refusal> {
    let response = service.handle(Request::from_parts(head, body)).await.map(Body::new);
    let status = response.status();
    if status.is_success() || status == StatusCode::METHOD_NOT_ALLOWED || is_type(response.headers(), JSON) {
        return Ok(response);
    }
    let why = String::from_utf8_lossy(&collect_body(response.into_body()).await).into_owned();
    let advice = match status {
        StatusCode::NOT_FOUND => " Send initialize again: terminal sessions outlive an MCP session.",
        _ if why.contains("Session ID") => {
            " Send initialize, and then the Mcp-Session-Id header of its response."
        }
        _ => "",
    };
    Err(Refusal::new(status, format!("{why}.{advice}")))
}

/// A reply is small unless its call asks for more, or for a picture.
fn may_have_large_reply(message: &Value) -> bool {
    let asks_for_more = |arguments: &Value| {
        arguments.as_object().into_iter().flatten().any(|(name, value)| {
            name.to_ascii_lowercase().contains("chars") && number(value) > Some(SMALL_BYTES as f64)
        })
    };
    let arguments = &message["params"]["arguments"];
    message["params"]["name"] == "takeScreenshot"
        || asks_for_more(arguments)
        || asks_for_more(&arguments["request"])
}

fn apply_defaults(given: &mut Value, default: Value) {
    match (given, default) {
        (Value::Object(given), Value::Object(defaults)) => {
            defaults
                .into_iter()
                .for_each(|(key, it)| apply_defaults(given.entry(key).or_insert(Value::Null), it));
        }
        (given @ Value::Null, default) => *given = default,
        _ => {}
    }
}

fn is_type(headers: &HeaderMap, wanted: &str) -> bool {
    let essence = headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()?.split(';').next());
    essence.is_some_and(|it| it.trim().eq_ignore_ascii_case(wanted))
}

/// Only a client that names the type gets a stream: curl sends `*/*`.
fn accepts_events(headers: &HeaderMap) -> bool {
    let mut ranges =
        headers.get_all(ACCEPT).iter().filter_map(|it| it.to_str().ok()).flat_map(|it| it.split(','));
    ranges.any(|range| {
        let mut parts = range.split(';').map(str::trim);
        parts.next().is_some_and(|it| it.eq_ignore_ascii_case(EVENTS))
            && !parts.any(|it| it.strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0)))
    })
}

/// The answer that ends a stream of events, as plain JSON. rmcp offers that only with sessions off.
fn last_event(events: &Bytes) -> Result<Bytes, Refusal> {
    #[derive(Deserialize)]
    struct Event {
        method: Option<String>,
    }
    let last = events.rsplit(|byte| *byte == b'\n').find_map(|line| line.strip_prefix(b"data:"));
    let is_answer = |data: &&[u8]| serde_json::from_slice(data).is_ok_and(|it: Event| it.method.is_none());
    let cancelled =
        Rejection { id: None, code: ErrorCode::INTERNAL_ERROR, why: "The call was cancelled.".into() };
    let answer = last.filter(is_answer).ok_or(Refusal(StatusCode::OK, cancelled))?;
    Ok(events.slice_ref(answer.trim_ascii()))
}

/// One of rmcp's bodies, which cannot fail.
async fn collect_body(body: Body) -> Bytes {
    axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default()
}
