//! Asking the person through the client, by elicitation.
//!
//! Up to revision 2025-11-25 the server sends the client a request. From 2026-07-28 it ends the call with
//! `input_required`, and the client makes it again with the answer and a state of ours.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use term::error::{Code, Delivered, Error, Result};

use crate::guard::ask::{Answer, Asker, Question};
use crate::os::random_hex;
use crate::workspace::Deferred;

/// What the one question is called among a result's requests.
const KEY: &str = "approval";
const MAX_WAITING_CALLS: usize = 64;
/// No call is kept waiting meanwhile, so the person may take their time.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(600);

/// Asks the client that made one call.
pub struct Elicitation {
    /// None if the client is to be asked by `input_required`.
    peer: Option<Peer<RoleServer>>,
    /// The question as the person is to see it, if it was put off.
    deferred: Mutex<Option<Question>>,
}

impl Elicitation {
    /// None if the client cannot show a form.
    pub fn of(context: &RequestContext<RoleServer>) -> Option<Arc<Self>> {
        context.client_capabilities()?.elicitation.filter(ElicitationCapability::supports_form)?;
        let is_stateless = context.protocol_version().is_some_and(|it| it >= ProtocolVersion::V_2026_07_28);
        Some(Arc::new(Self {
            peer: (!is_stateless).then(|| context.peer.clone()),
            deferred: Mutex::default(),
        }))
    }
}

#[async_trait]
impl Asker for Elicitation {
    async fn ask(&self, question: &Question) -> Answer {
        let Some(peer) = &self.peer else {
            *self.deferred.lock() = Some(question.clone());
            return Answer::Later;
        };
        let Some(request) = request(question) else { return Answer::Nobody };
        let sent = peer.send_cancellable_request(
            ServerRequest::ElicitRequest(request),
            PeerRequestOptions::no_options(),
        );
        let Ok(handle) = sent.await else { return Answer::Nobody };
        let mut form = OpenForm(Some((peer.clone(), handle.id.clone())));
        let response = handle.await_response().await;
        form.0 = None;
        match response.map(serde_json::to_value) {
            Ok(Ok(result)) if is_yes(&result) => Answer::Yes,
            Ok(_) => Answer::No,
            Err(_) => Answer::Nobody,
        }
    }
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
        asker: &Elicitation,
    ) -> Option<InputRequiredResult> {
        let request = InputRequest::Elicitation(request(&asker.deferred.lock().take()?)?);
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
