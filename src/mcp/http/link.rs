//! One MCP session: many HTTP requests on one side, one rmcp transport on the other.
//!
//! Each request is given a number of our own on the way in, and its id back on the way out. A script
//! that sends every call with `"id": 1` still gets each answer on the connection that asked.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use axum::http::request::Parts;
use futures_util::Stream;
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::*;
use rmcp::service::OriginatingRequestId;
use rmcp::transport::Transport;
use tokio::sync::mpsc;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::mcp::dispatch::{MAX_RECENT_CALLS, Ticket};
use crate::mcp::message::shorten_error;
use crate::queue::Queue;

/// Messages kept for a stream that is not being read. Beyond that, the sender waits.
const MAX_QUEUED_MESSAGES: usize = 4;
/// Cancelling this tool kills its command, which a lost connection must not do.
const KILL_ON_CANCEL_TOOL: &str = "execute_command";

/// Marks an HTTP request whose client will see nothing but the answer.
#[derive(Clone)]
pub struct AnswerOnly;

type Sender = mpsc::Sender<ServerJsonRpcMessage>;

#[derive(Clone)]
pub struct Link(Arc<Mutex<State>>);

struct State {
    /// None once the session is closed.
    inbox: Option<mpsc::UnboundedSender<ClientJsonRpcMessage>>,
    arrivals: Queue,
    /// Keyed by the id that we assigned.
    calls: HashMap<RequestId, Call>,
    /// The latest calls that were answered, each as its client's id and ours.
    answered: VecDeque<(RequestId, RequestId)>,
    count: i64,
    /// The GET stream, for messages that belong to no call.
    standalone: Option<Sender>,
    last_used: Instant,
}

struct Call {
    /// The id that the client sent.
    id: RequestId,
    progress: Option<ProgressToken>,
    sender: Sender,
    answer_only: bool,
    survives_hang_up: bool,
}

impl Link {
    /// `alive` is held until rmcp is done with the session.
    pub fn new(alive: TaskTrackerToken) -> (Self, ServerEnd) {
        let (inbox, incoming) = mpsc::unbounded_channel();
        let state = State {
            inbox: Some(inbox),
            arrivals: Queue::default(),
            calls: HashMap::new(),
            answered: VecDeque::new(),
            count: 0,
            standalone: None,
            last_used: Instant::now(),
        };
        let link = Self(Arc::new(Mutex::new(state)));
        (link.clone(), ServerEnd { link, incoming, _alive: alive })
    }

    /// Forwards a request. Returns the stream of its messages, which ends with the response.
    pub fn send_request(
        &self,
        JsonRpcRequest { id, mut request, .. }: JsonRpcRequest<ClientRequest>,
    ) -> Messages {
        let (sender, messages) = mpsc::channel(MAX_QUEUED_MESSAGES);
        let mut state = self.0.lock();
        state.count += 1;
        let number = RequestId::Number(state.count);
        let mut survives_hang_up = false;
        if let ClientRequest::CallToolRequest(call) = &mut request {
            survives_hang_up = call.params.name == KILL_ON_CANCEL_TOOL;
            call.extensions.insert(Ticket::take(&state.arrivals, Instant::now()));
        }
        let http = request.extensions().get::<Parts>();
        let answer_only = http.is_some_and(|http| http.extensions.get::<AnswerOnly>().is_some());
        let progress = request.get_meta().get_progress_token();
        if state.forward(ClientJsonRpcMessage::request(request, number.clone())) {
            state.calls.insert(number.clone(), Call { id, progress, sender, answer_only, survives_hang_up });
        }
        Messages { messages, link: self.clone(), call: Some(number) }
    }

    /// Passes on a notification, or the answer to a request of ours.
    pub fn notify(&self, message: ClientJsonRpcMessage) {
        let mut state = self.0.lock();
        if let ClientJsonRpcMessage::Notification(it) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &it.notification
        {
            let is_meant = |id: &RequestId| Some(id) == cancelled.params.request_id.as_ref();
            let answered = state.answered.iter().find(|(id, _)| is_meant(id)).cloned();
            match answered.filter(|_| !state.calls.values().any(|call| is_meant(&call.id))) {
                // The answer and the cancellation crossed, so the client has dropped the answer.
                Some((_, number)) => state.tell_cancelled(number),
                None => state.cancel(|_, call| is_meant(&call.id)),
            }
        } else {
            state.forward(message);
        }
    }

    /// Opens the stream for messages that belong to no call. It ends any earlier one, whose client may be
    /// long gone.
    pub fn listen(&self) -> Messages {
        let (sender, messages) = mpsc::channel(MAX_QUEUED_MESSAGES);
        let mut state = self.0.lock();
        state.standalone = state.inbox.is_some().then_some(sender);
        Messages { messages, link: self.clone(), call: None }
    }

    /// None while it has a call or an open stream.
    pub fn idle_since(&self) -> Option<Instant> {
        let state = self.0.lock();
        (state.calls.is_empty() && state.standalone.is_none()).then_some(state.last_used)
    }

    pub fn close(&self) {
        let mut state = self.0.lock();
        state.cancel(|_, _| true);
        state.inbox = None;
        state.standalone = None;
    }
}

impl State {
    fn forward(&mut self, message: ClientJsonRpcMessage) -> bool {
        self.last_used = Instant::now();
        self.inbox.as_ref().is_some_and(|inbox| inbox.send(message).is_ok())
    }

    /// rmcp does not answer a cancelled call, so its stream is ended here.
    fn cancel(&mut self, which: impl Fn(&RequestId, &Call) -> bool) {
        let ended: Vec<_> = self.calls.extract_if(|number, call| which(number, call)).collect();
        ended.into_iter().for_each(|(number, _)| self.tell_cancelled(number));
    }

    fn tell_cancelled(&mut self, number: RequestId) {
        let notice = CancelledNotification::new(CancelledNotificationParam::new(Some(number), None));
        self.forward(ClientJsonRpcMessage::notification(notice.into()));
    }

    /// The stream that `message` goes out on. An answer gets its client's id back.
    fn route(&mut self, message: &mut ServerJsonRpcMessage) -> Option<Sender> {
        match message {
            JsonRpcMessage::Response(JsonRpcResponse { id, .. })
            | JsonRpcMessage::Error(JsonRpcError { id: Some(id), .. }) => {
                let call = self.calls.remove(id)?;
                let number = std::mem::replace(id, call.id);
                self.answered.push_front((id.clone(), number.clone()));
                self.answered.truncate(MAX_RECENT_CALLS);
                if call.sender.is_closed() {
                    self.tell_cancelled(number);
                }
                Some(call.sender)
            }
            JsonRpcMessage::Notification(JsonRpcNotification {
                notification: ServerNotification::ProgressNotification(progress),
                ..
            }) => {
                let token = Some(&progress.params.progress_token);
                let call =
                    self.calls.values().find(|call| call.progress.as_ref() == token && !call.answer_only);
                call.map(|call| call.sender.clone())
            }
            JsonRpcMessage::Request(JsonRpcRequest { request, .. }) => {
                let cause = request.extensions().get::<OriginatingRequestId>();
                let call = cause.and_then(|cause| self.calls.get(&cause.0)).filter(|call| !call.answer_only);
                call.map(|call| call.sender.clone()).or(self.standalone.clone())
            }
            _ => self.standalone.clone(),
        }
    }
}

/// What one HTTP response carries. Dropping it early means that the client has hung up.
pub struct Messages {
    messages: mpsc::Receiver<ServerJsonRpcMessage>,
    link: Link,
    call: Option<RequestId>,
}

impl Stream for Messages {
    type Item = ServerJsonRpcMessage;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.messages.poll_recv(context)
    }
}

impl Drop for Messages {
    fn drop(&mut self) {
        self.messages.close();
        let mut state = self.link.0.lock();
        state.last_used = Instant::now();
        state.standalone.take_if(|sender| sender.is_closed());
        if let Some(number) =
            self.call.clone().filter(|it| !self.messages.is_empty() && !state.calls.contains_key(it))
        {
            state.tell_cancelled(number);
        }
        // If the call kept waiting, it would mark output as read that no client received.
        state.cancel(|number, call| Some(number) == self.call.as_ref() && !call.survives_hang_up);
    }
}

/// rmcp's side of a [`Link`].
pub struct ServerEnd {
    link: Link,
    incoming: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
    _alive: TaskTrackerToken,
}

impl Transport<RoleServer> for ServerEnd {
    type Error = io::Error;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        shorten_error(&mut message);
        let sender = self.link.0.lock().route(&mut message);
        let needs_an_answer = matches!(message, JsonRpcMessage::Request(_));
        async move {
            let sent = match sender {
                Some(sender) => sender.send(message).await.is_ok(),
                None => false,
            };
            // An error would end a subscription, whose client may only be between two streams.
            if sent || !needs_an_answer { Ok(()) } else { Err(io::ErrorKind::NotConnected.into()) }
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.link.close();
        Ok(())
    }
}
