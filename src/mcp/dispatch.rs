//! A tool call from arrival to reply: its turn, cancellation, progress, news and audit entry.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use term::error::{Code, Error, Result};

use super::arguments::Arguments;
use super::ask::{Elicitation, take_link_answer};
use super::call::Call;
use super::outbox::Outbox;
use super::reply::{Reply, ReplyKind};
use super::roots::Roots;
use super::time_limit::SUSPECT_TIMEOUT;
use super::{Handler, Server, audit, status_line, tools};
use crate::host::daemon::DaemonClient;
use crate::queue::{Queue, Turn};
use crate::workspace::{Client, News};

const CANCELLED: &str = "The call was cancelled, or the server was told to stop. What it sent may have run.";
/// News that does not begin within this much of a last line is left for the next reply.
const MAX_NEWS_BYTES: usize = 300;
/// A cancellation can cross its call's reply, so this many calls are remembered.
pub const MAX_RECENT_CALLS: usize = 16;
/// A call with a timeout of 0 must still leave the person time to answer.
const MIN_ASK_TIMEOUT: Duration = Duration::from_secs(2);
/// Often enough for a client that restarts its own timer on progress.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

/// A call's place in the order of arrival. rmcp starts a task for each, and those start in any order.
#[derive(Clone)]
pub struct Ticket(Arc<Mutex<Turn>>);

impl Ticket {
    pub fn take(queue: &Queue, arrived: Instant) -> Self {
        Self(Arc::new(Mutex::new(queue.join_as_of(arrived))))
    }
}

impl Handler {
    /// For a call that was cancelled. If it is still under way, it does this itself as it ends.
    pub(super) async fn take_back(&self, request: &RequestId) {
        let answered = self.answered.lock().extract_if(.., |it| it.0 == *request).next();
        if let Some((_, told, session)) = answered {
            self.server.workspace.take_back(&self.client, &told, session.as_deref()).await;
        }
    }

    pub(super) async fn answer(
        &self,
        mut request: CallToolRequestParams,
        roots: &Roots,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let ticket = match context.extensions.get::<Ticket>() {
            Some(ticket) => std::mem::take(&mut *ticket.0.lock()),
            None => self.arrivals.join(),
        };
        let mut call = Call::new(&self.server, self.new_call(Some((roots, &context.peer)), ticket));
        let began = call.began;
        (call.context, call.link_answer) = (Some(context), take_link_answer(&mut request));
        let note = call.progress_note.clone();
        call.inner.checks.asker = Elicitation::for_forms(context).map(|it| Arc::new(it) as _);
        let repeatable = call.inner.checks.asker.as_ref().map(|_| request.clone());
        let name = request.name.clone();
        let work = AssertUnwindSafe(self.dispatch(request, context, &mut call));
        let result = tokio::select! {
            biased;
            () = context.ct.cancelled() => Err(Error::new(Code::Aborted, CANCELLED)),
            result = work.catch_unwind() => result.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))),
            never = report_progress(context, began, &note) => never,
        };
        if let (Some(deferred), Some(request)) = (call.inner.checks.deferred.take(), repeatable) {
            let shown = self.server.workspace.masked(&deferred.question);
            call.input_required = self.server.waiting_calls.add(request, deferred, &shown);
        }
        if let Some(question) = call.input_required.take() {
            return question.into();
        }
        let reply = self.finish(&mut call, result, &name).await;
        {
            let session = call.inner.session.map(|session| session.id().to_owned());
            let mut answered = self.answered.lock();
            answered.insert(0, (context.id.clone(), call.inner.told, session));
            answered.truncate(MAX_RECENT_CALLS);
        }
        if context.ct.is_cancelled() {
            self.take_back(&context.id).await;
        }
        CallToolResult::from(reply).into()
    }

    /// Finds the tool, and gives `call` its checked arguments.
    fn prepare(&self, call: &mut Call<'_>, name: &str, given: JsonObject) -> Result<&'static tools::Tool> {
        let tool = tools::find(name, &self.server.settings)?;
        call.set_args(Arguments::read(tool.name, tool.params, given)?);
        call.secret = tool.effect == tools::Effect::Types;
        call.inner.checks.ask_timeout = Some(call.timeout().max(MIN_ASK_TIMEOUT));
        self.start_audit(call, tool.name);
        Ok(tool)
    }

    /// Begins the call's entries in the audit log, if there is one.
    fn start_audit(&self, call: &mut Call<'_>, tool: &str) {
        let Some(audit) = &self.server.audit else { return };
        let mut input = call.args.0.clone();
        input
            .extend(call.stdin.as_deref().map(|data| ("stdin".into(), String::from_utf8_lossy(data).into())));
        call.inner.checks.audit =
            Some(audit.call(format!("{}#{}", call.client_name(), self.number), tool, input.into()));
    }

    async fn finish(&self, call: &mut Call<'_>, result: Result<Reply>, tool: &str) -> Reply {
        let began = call.began;
        call.inner.release_ticket();
        let reply = result.unwrap_or_else(|error| refusal(call, &error));
        let mut reply = self.with_news(reply, call).await;
        let is_suspect = call.args.seconds("timeout").is_some_and(|timeout| timeout >= SUSPECT_TIMEOUT);
        if is_suspect && reply.has_status_line && !self.knows_unit.swap(true, Ordering::Relaxed) {
            reply.text.insert_str(reply.text.len() - 1, "; timeout is in seconds, not milliseconds");
        }
        // Clients often hide stderr and the instructions.
        if cfg!(windows)
            && reply.has_status_line
            && self.server.workspace.settings().defaults.sandbox.is_some()
        {
            reply.text.insert_str(reply.text.len() - 1, "; NOT sandboxed: Windows has no sandbox");
        }
        if call.time_limit().may_have_passed(began.elapsed()) {
            self.client.doubt_screens();
        }
        let reply = reply.with("duration_ms", began.elapsed().as_millis() as u64);
        tracing::debug!(tool, error = reply.is_error, "call took {:?}", began.elapsed());
        if call.inner.checks.audit.is_none() {
            self.start_audit(call, tool);
        }
        audit::record(call, &reply).await;
        reply
    }

    /// Calls a tool for the command line, whose every run is the same client.
    pub async fn call_directly(
        server: Arc<Server>,
        name: &str,
        given: JsonObject,
        stdin: Option<Vec<u8>>,
    ) -> Reply {
        let handler = Self::with_client(server, Client::of_command_line());
        let mut call = Call::new(&handler.server, handler.new_call(None, Turn::default()));
        call.stdin = stdin;
        let calling = async {
            let tool = handler.prepare(&mut call, name, given)?;
            handler.server.workspace.resume_following(&handler.client).await;
            (tool.run)(&mut call).await
        };
        let result = calling.await;
        handler.finish(&mut call, result, name).await
    }

    async fn with_news(&self, reply: Reply, call: &mut Call<'_>) -> Reply {
        if !reply.has_status_line {
            return reply;
        }
        let mut used = 0;
        let fits = |news: &News| {
            let has_room = used < MAX_NEWS_BYTES;
            used += status_line::news(news).len();
            has_room
        };
        let session_id = call.id().to_owned();
        reply.with_news(&self.server.workspace.news(&self.client, &call.inner.told, &session_id, fits).await)
    }

    /// A server that was started in `/` or the home folder keeps sessions under its client's root.
    async fn adopt_project(&self, keep: Option<bool>, peer: &Peer<RoleServer>) {
        let workspace = &self.server.workspace;
        let by_default = workspace.settings().keep.as_ref().is_some_and(|keep| keep.by_default);
        if self.server.settings.prefer_roots
            && let Some(kept) = workspace.kept()
            && (by_default || keep == Some(true) || DaemonClient::is_any_running())
            && let Some(root) = self.roots.first(peer).await
        {
            kept.set_project(&root);
        }
    }

    async fn dispatch(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        call: &mut Call<'_>,
    ) -> Result<Reply> {
        let answered = self.server.waiting_calls.answer_in(&request);
        let tool = self.prepare(call, &request.name, request.arguments.unwrap_or_default())?;
        call.inner.checks.answered = answered?;
        call.inner.ticket.wait().await;
        if let Some(outbox) = context.extensions.get::<Outbox>() {
            outbox.has_room().await;
            // Only stdio has an outbox, and one client whose folder can be the server's project.
            self.adopt_project(call.inner.start.keep, &context.peer).await;
        }
        self.server.workspace.resume_following(&self.client).await;
        (tool.run)(call).await
    }
}

/// An error that is about a session's state also says what that is.
fn refusal(call: &Call<'_>, error: &Error) -> Reply {
    let plain = Reply::error(error, call.face());
    match (&call.inner.refused_in, &call.inner.session) {
        (Some(outcome), _) => {
            let state = call.reply(outcome, ReplyKind::Read);
            let facts = state.facts.into_iter().chain(plain.facts).collect();
            Reply { text: format!("{}\n{}", plain.text, state.text), facts, has_status_line: true, ..plain }
        }
        (None, Some(session)) => plain.with("session_id", session.id()),
        (None, None) => plain,
    }
}

async fn report_progress<T>(
    context: &RequestContext<RoleServer>,
    began: Instant,
    note: &Mutex<Option<String>>,
) -> T {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    loop {
        tokio::time::sleep((began.elapsed() / 10).clamp(PROGRESS_INTERVAL, 10 * PROGRESS_INTERVAL)).await;
        let mut progress =
            ProgressNotificationParam::new(token.clone(), began.elapsed().as_millis() as f64 / 1000.0);
        progress.message = note.lock().clone();
        let _ = context.peer.notify_progress(progress).await;
    }
}
