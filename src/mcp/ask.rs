//! Asking the person through the client, by elicitation.
//!
//! Up to revision 2025-11-25 the server sends the client a request. From 2026-07-28 it ends the call with
//! `input_required`, and the client makes it again with the answer and a state of ours.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use axum::http::request::Parts;
use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use term::error::{Code, Delivered, Error, Result};

use crate::guard::ask::{Answer, Asker, Question};
use crate::http_guard::is_same_origin_localhost;
use crate::os::random_hex;
use crate::process;
use crate::workspace::Deferred;

/// What the one question is called among a result's requests.
const KEY: &str = "approval";
/// The same for a link, whose state is this and its id.
const LINK: &str = "password";
const MAX_WAITING_CALLS: usize = 64;
/// No call is kept waiting meanwhile, so the person may take their time.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);

/// Asks the client that made one call.
pub struct Elicitation {
    /// None if the client is to be asked by `input_required`.
    pub peer: Option<Peer<RoleServer>>,
}

#[async_trait]
impl Asker for Elicitation {
    async fn ask(&self, question: &Question) -> Answer {
        let Some(peer) = &self.peer else { return Answer::Later };
        match elicit(peer, request(question)).await {
            Some(result) if is_yes(&result) => Answer::Yes,
            Some(_) => Answer::No,
            None => Answer::Nobody,
        }
    }
}

/// None if the request reached nobody.
async fn elicit(peer: &Peer<RoleServer>, request: Option<ElicitRequest>) -> Option<Value> {
    let request = ServerRequest::ElicitRequest(request?);
    let handle = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await.ok()?;
    let mut form = OpenForm(Some((peer.clone(), handle.id.clone())));
    let response = handle.await_response().await;
    form.0 = None;
    serde_json::to_value(response.ok()?).ok()
}

impl Elicitation {
    fn new(context: &RequestContext<RoleServer>) -> Self {
        let is_stateless = context.protocol_version().is_some_and(|it| it >= ProtocolVersion::V_2026_07_28);
        Self { peer: (!is_stateless).then(|| context.peer.clone()) }
    }

    /// None if the client cannot show a form.
    pub fn for_forms(context: &RequestContext<RoleServer>) -> Option<Self> {
        context.client_capabilities()?.elicitation?.supports_form().then(|| Self::new(context))
    }

    /// None if the client cannot open a link, or its browser could not reach our loopback.
    pub fn for_links(context: &RequestContext<RoleServer>) -> Option<Self> {
        context.client_capabilities()?.elicitation.filter(ElicitationCapability::supports_url)?;
        let is_here = match context.extensions.get::<Parts>() {
            Some(http) => {
                let theirs = http.extensions.get::<SocketAddr>().map(|it| it.ip().to_canonical());
                theirs.is_some_and(|it| it.is_loopback()) && is_same_origin_localhost(&http.headers)
            }
            None => process::variable("SSH_CONNECTION").is_none(),
        };
        is_here.then(|| Self::new(context))
    }

    /// Whether the person agreed to open it. None if the question reached nobody.
    pub async fn offer_link(&self, id: String, url: String, message: String) -> Option<bool> {
        Some(is_yes(&elicit(self.peer.as_ref()?, link_request(&id, &url, &message)).await?))
    }

    pub async fn complete(&self, id: &str) {
        let done =
            CustomNotification::new("notifications/elicitation/complete", Some(json!({"elicitationId": id})));
        if let Some(peer) = &self.peer {
            let _ = peer.send_notification(ServerNotification::CustomNotification(done)).await;
        }
    }
}

fn link_request(id: &str, url: &str, message: &str) -> Option<ElicitRequest> {
    let params = json!({"mode": "url", "message": message, "url": url, "elicitationId": id});
    serde_json::from_value(params).ok().map(ElicitRequest::new)
}

pub fn link_required(id: &str, url: &str, message: &str) -> Option<InputRequiredResult> {
    // This revision has no id in the request.
    let request = InputRequest::Elicitation(link_request("", url, message)?);
    Some(InputRequiredResult::new(Some([(LINK.to_owned(), request)].into()), Some(format!("{LINK}{id}"))))
}

/// The link that `call` answers, if it is made again for one, and whether the person agreed to open it.
pub fn take_link_answer(call: &mut CallToolRequestParams) -> Option<(String, bool)> {
    let id = call.request_state.take_if(|state| state.starts_with(LINK))?.split_off(LINK.len());
    Some((id, call.input_responses.as_ref().and_then(|responses| responses.get(LINK)).is_none_or(is_yes)))
}

/// Tells the client to take its form away if nobody waits for the answer any more.
struct OpenForm(Option<(Peer<RoleServer>, RequestId)>);

impl Drop for OpenForm {
    fn drop(&mut self) {
        let (Some((peer, id)), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) else {
            return;
        };
        if let Ok(cancelled) = serde_json::from_value(json!({"requestId": id})) {
            runtime.spawn(async move { peer.notify_cancelled(cancelled).await });
        }
    }
}

fn request(question: &Question) -> Option<ElicitRequest> {
    // A form with no field at all is one that a client may accept by itself.
    let schema = json!({"type": "object", "properties": {"allow": {"type": "boolean", "title": "Run it", "default": true}}});
    let params = json!({"mode": "form", "message": question.to_string(), "requestedSchema": schema});
    serde_json::from_value(params).ok().map(ElicitRequest::new)
}

fn is_yes(result: &Value) -> bool {
    result["action"] == "accept" && matches!(result["content"]["allow"], Value::Null | Value::Bool(true))
}

/// The calls that ended with `input_required`. A state is random, and valid once, for an identical call.
#[derive(Default)]
pub struct WaitingCalls(Mutex<VecDeque<Waiting>>);

struct Waiting {
    state: String,
    since: Instant,
    call: (String, Option<JsonObject>),
    deferred: Deferred,
}

impl WaitingCalls {
    pub fn add(
        &self,
        call: CallToolRequestParams,
        deferred: Deferred,
        shown: &Question,
    ) -> Option<InputRequiredResult> {
        let request = InputRequest::Elicitation(request(shown)?);
        let state = random_hex(16);
        let mut waiting = self.0.lock();
        if waiting.len() == MAX_WAITING_CALLS {
            waiting.pop_front();
        }
        let call = (call.name.into_owned(), call.arguments);
        waiting.push_back(Waiting { state: state.clone(), since: Instant::now(), call, deferred });
        Some(InputRequiredResult::new(Some([(KEY.to_owned(), request)].into()), Some(state)))
    }

    /// The question that `call` answers, if it is made again, and whether the person allowed it.
    pub fn answer_in(&self, call: &CallToolRequestParams) -> Result<Option<(Deferred, bool)>> {
        let Some(state) = &call.request_state else { return Ok(None) };
        let found = {
            let mut waiting = self.0.lock();
            waiting.iter().position(|it| it.state == *state).and_then(|index| waiting.remove(index))
        };
        let is_same = |it: &Waiting| it.call.0 == call.name && it.call.1 == call.arguments;
        let found =
            found.filter(|it| is_same(it) && it.since.elapsed() < ANSWER_TIMEOUT).ok_or_else(|| {
                Error::new(Code::Denied, "This answer has been used, has expired, or is for another call.")
                    .with_delivered(Delivered::No)
            })?;
        let answer = call.input_responses.as_ref().and_then(|responses| responses.get(KEY));
        Ok(Some((found.deferred, answer.is_some_and(is_yes))))
    }
}
