//! One client's connection: what rmcp calls.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};

use super::arguments::Arguments;
use super::ask::Elicitation;
use super::call::Call;
use super::reply::{Reply, ReplyKind};
use super::resources::{self, Subscriptions};
use super::roots::Roots;
use super::stdio::Outbox;
use super::time_limit::TimeLimit;
use super::{Server, audit, prompts, status_line, tools, wording};
use crate::error::{Code, Error, Result};
use crate::host::kept::KeptHost;
use crate::queue::{Queue, Turn};
use crate::shell;
use crate::terminal::{Op, Outcome, View};
use crate::workspace::{Client, Handle, News, Target};

const INSTRUCTIONS: &str = "Run commands with persistent_shell. It returns when the command ends or waits for input, and \
    its last line says which: never sleep or poll. Answer questions and REPLs with send_input, and press keys with sendKey. \
    For a full-screen program each reply is its screen; show \"changes\" is cheaper. Start a server with listening true, or \
    until its ready line. Give each long job its own session_id and a short timeout: later replies say when it ends or \
    asks, and wait_for sessions [\"*\"] waits for the first. For a watcher's next run, wait_for with new true. Never rerun a \
    command for its output: read_output searches any earlier one. Agents working in parallel must each name their own \
    session_id.";
const READONLY_INSTRUCTIONS: &str = "This server is read-only: it shows terminals and types nothing. list_sessions \
    finds them, get_screen and read_output read them, and wait_for waits without polling.";
/// News that does not begin within this much of a last line is left for the next reply.
const MAX_NEWS_BYTES: usize = 300;
/// A call that waits for no effect must still leave time for an answer.
const MIN_ASK_TIMEOUT: Duration = Duration::from_secs(2);
/// Often enough for a client that restarts its own timer on progress.
const PROGRESS: Duration = Duration::from_millis(500);

/// A call's place in the order of arrival. rmcp starts a task for each, and those start in any order.
#[derive(Clone)]
pub struct Ticket(Arc<Mutex<Turn>>);

pub struct Handler {
    pub(super) server: Arc<Server>,
    pub(super) client: Client,
    pub(super) roots: Roots,
    pub(super) arrivals: Queue,
    subscriptions: Subscriptions,
    number: u64,
}

impl Ticket {
    pub fn take(queue: &Queue, arrived: Instant) -> Self {
        Self(Arc::new(Mutex::new(queue.join_as_of(arrived))))
    }
}

impl Handler {
    pub fn new(server: Arc<Server>) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let (client, roots, arrivals, subscriptions) = Default::default();
        Self { server, client, roots, arrivals, subscriptions, number: COUNT.fetch_add(1, Ordering::Relaxed) }
    }

    async fn answer(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let ticket = match context.extensions.get::<Ticket>() {
            Some(ticket) => std::mem::take(&mut *ticket.0.lock()),
            None => self.arrivals.join(),
        };
        let mut call = Call::new(self, Some(&context.peer), ticket);
        let began = call.began;
        let client_name = context.client_info().map(|info| info.name).unwrap_or_default();
        call.time_limit = TimeLimit::of(&client_name);
        let asker = self.server.workspace.settings().rules.as_ref().and_then(|_| Elicitation::of(context));
        call.inner.checks.asker = asker.clone().map(|it| it as _);
        let repeatable = asker.as_ref().map(|_| request.clone());
        let name = request.name.clone();
        let work = AssertUnwindSafe(self.dispatch(request, &client_name, context, &mut call));
        let result = tokio::select! {
            biased;
            () = context.ct.cancelled() => Err(Error::new(Code::Aborted, "The call was cancelled.")),
            result = work.catch_unwind() => result.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))),
            never = report_progress(context, began) => never,
        };
        if let (Some(deferred), Some(asker), Some(request)) =
            (call.inner.checks.deferred.take(), asker, repeatable)
            && let Some(question) = self.server.waiting_calls.add(request, deferred, &asker)
        {
            return question.into();
        }
        CallToolResult::from(self.finish(call, result, &name, &client_name).await).into()
    }

    /// Begins the call's entries in the audit log, if there is one.
    fn start_trail(&self, call: &mut Call<'_>, client_name: &str, tool: &str) {
        let client = || format!("{client_name}#{}", self.number);
        call.inner.checks.trail =
            self.server.audit.as_ref().map(|it| it.trail(client(), tool, call.args.0.clone().into()));
    }

    async fn finish(
        &self,
        mut call: Call<'_>,
        result: Result<Reply>,
        tool: &str,
        client_name: &str,
    ) -> Reply {
        let began = call.began;
        call.inner.release_ticket();
        let reply = match result {
            Ok(reply) => reply,
            Err(error) => refusal(&call, &error),
        };
        let reply = self.with_news(reply, call.id()).await;
        if call.time_limit.may_have_passed(began.elapsed()) {
            self.client.doubt_screens();
        }
        let reply = reply.with("duration_ms", began.elapsed().as_millis() as u64);
        tracing::debug!(tool, error = reply.is_error, "call took {:?}", began.elapsed());
        if call.inner.checks.trail.is_none() {
            self.start_trail(&mut call, client_name, tool);
        }
        if call.inner.checks.trail.is_some() {
            audit::record(&mut call, &reply).await;
        }
        reply
    }

    /// Calls a tool for the command line, whose every run is the same client.
    pub async fn call_directly(server: Arc<Server>, name: &str, given: JsonObject) -> Reply {
        let handler = Self { client: Client::of_command_line(), ..Self::new(server) };
        let mut call = Call::new(&handler, None, Turn::default());
        let calling = async {
            let tool = tools::find(name, &handler.server.settings)?;
            call.set_args(Arguments::read(tool.name, tool.params, given)?);
            call.secret = tool.effect == tools::Effect::Types;
            handler.start_trail(&mut call, "command line", name);
            call.inner.checks.ask_timeout = Some(call.timeout().max(MIN_ASK_TIMEOUT));
            handler.server.workspace.resume_following(&handler.client).await;
            (tool.run)(&mut call).await
        };
        let result = calling.await;
        handler.finish(call, result, name, "command line").await
    }

    async fn with_news(&self, reply: Reply, session_id: &str) -> Reply {
        if !reply.has_status_line {
            return reply;
        }
        let mut used = 0;
        let fits = |news: &News| {
            let has_room = used < MAX_NEWS_BYTES;
            used += status_line::news(news).len();
            has_room
        };
        reply.with_news(&self.server.workspace.news(&self.client, session_id, fits).await)
    }

    /// A server whose own directory says nothing keeps sessions under its client's root.
    async fn adopt_project(&self, keep: Option<bool>, peer: &Peer<RoleServer>) {
        let workspace = &self.server.workspace;
        let Some(kept) = workspace.kept().filter(|_| self.server.settings.prefer_roots) else { return };
        let by_default = workspace.settings().keep.as_ref().is_some_and(|keep| keep.by_default);
        if (by_default || keep == Some(true) || KeptHost::is_any_running())
            && let Some(root) = self.roots.first(peer).await
        {
            kept.set_project(&root);
        }
    }

    async fn dispatch(
        &self,
        request: CallToolRequestParams,
        client_name: &str,
        context: &RequestContext<RoleServer>,
        call: &mut Call<'_>,
    ) -> Result<Reply> {
        let answered = self.server.waiting_calls.answer_in(&request);
        let tool = tools::find(&request.name, &self.server.settings)?;
        call.set_args(Arguments::read(tool.name, tool.params, request.arguments.unwrap_or_default())?);
        call.secret = tool.effect == tools::Effect::Types;
        self.start_trail(call, client_name, tool.name);
        call.inner.checks.answered = answered?;
        call.inner.checks.ask_timeout = Some(call.timeout().max(MIN_ASK_TIMEOUT));
        call.inner.ticket.wait().await;
        if let Some(outbox) = context.extensions.get::<Outbox>() {
            outbox.has_room().await;
            // Only stdio has an outbox, and one client whose folder can be the server's project.
            self.adopt_project(call.inner.start.keep, &context.peer).await;
        }
        (tool.run)(call).await
    }
}

/// An error that is about a session's state also says what that is.
fn refusal(call: &Call<'_>, error: &Error) -> Reply {
    let plain = Reply::error(error);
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

async fn report_progress<T>(context: &RequestContext<RoleServer>, began: Instant) -> T {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    loop {
        tokio::time::sleep((began.elapsed() / 10).clamp(PROGRESS, 10 * PROGRESS)).await;
        let progress =
            ProgressNotificationParam::new(token.clone(), began.elapsed().as_millis() as f64 / 1000.0);
        let _ = context.peer.notify_progress(progress).await;
    }
}

type Answer<T> = std::result::Result<T, ErrorData>;

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_completions().enable_prompts().enable_resources();
        let mut info = ServerConfig::new(capabilities.enable_resources_subscribe().enable_tools().build());
        info.server_info = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let text = if self.server.settings.readonly { READONLY_INSTRUCTIONS } else { INSTRUCTIONS };
        let defaults = &self.server.workspace.settings().defaults;
        let sandbox = defaults.sandbox.as_ref().map(|sandbox| format!(" {}", sandbox.summary()));
        let shell = shell::unexpected_language(defaults.shell.as_deref())
            .map(|name| format!(" The shell is {name}."));
        info.instructions =
            Some([text.into(), shell.unwrap_or_default(), sandbox.unwrap_or_default()].concat());
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Answer<ListToolsResult> {
        Ok(ListToolsResult::with_all_items(tools::listed(&self.server.settings)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Answer<CallToolResponse> {
        Ok(self.answer(request, &context).await)
    }

    async fn on_cancelled(&self, _: CancelledNotificationParam, _: NotificationContext<RoleServer>) {
        // The reply may have been on its way.
        self.client.doubt_screens();
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.roots.changed().await;
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Answer<ListResourcesResult> {
        Ok(resources::list(&self.server.workspace).await)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Answer<ListResourceTemplatesResult> {
        Ok(resources::templates())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Answer<ReadResourceResponse> {
        let (_, outcome) = self.view_resource(&request.uri, &context).await?;
        Ok(resources::contents(&outcome, &request.uri).into())
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Answer<()> {
        let (handle, _) = self.view_resource(&request.uri, &context).await?;
        self.subscriptions.add(&self.server.workspace, handle, request.uri, context.peer);
        Ok(())
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Answer<()> {
        self.subscriptions.remove(&request.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Answer<()> {
        let mut followed = Vec::new();
        for uri in context.accepted().resource_subscriptions.iter().flatten() {
            let (handle, _) = self.view_resource(uri, context.request_context()).await?;
            let tell = || async { context.sink().notify_resource_updated(uri.clone()).await.is_ok() };
            followed.push(resources::follow(&self.server.workspace, handle, tell));
        }
        let all = futures_util::future::join_all(followed).then(|_| std::future::pending::<()>());
        tokio::select! {
            () = context.cancelled() => Ok(()),
            () = all => Ok(()),
        }
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Answer<ListPromptsResult> {
        Ok(prompts::list())
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Answer<GetPromptResponse> {
        let filled = async {
            let (prompt, args) = prompts::find(&request.name, request.arguments.unwrap_or_default())?;
            let id = match args.string("session_id") {
                Some(id) => id,
                None => self.server.workspace.active(&self.client).await,
            };
            let (session, outcome) = self.view(id, prompts::view(&args), &context).await?;
            Ok::<_, Error>(prompt.fill(
                session.id(),
                &Outcome { new_cwd: true, new_login: true, ..outcome },
                &args,
            ))
        };
        Ok(filled.await.map_err(|error| ErrorData::invalid_params(wording::error(&error), None))?.into())
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Answer<CompleteResult> {
        Ok(prompts::complete(&self.server.workspace, &request.argument).await)
    }
}

impl Handler {
    /// Reads a session for a resource or a prompt. The model may never see that, so nothing in it
    /// counts as told.
    async fn view(
        &self,
        id: String,
        view: View,
        context: &RequestContext<RoleServer>,
    ) -> Result<(Handle, Outcome)> {
        let mut call = Call::new(self, Some(&context.peer), Turn::default()).inner;
        call.target = Target::Id(id);
        call.is_delivered = |_| false;
        let outcome = self.server.workspace.call(&mut call, Op::View(view)).await?;
        Ok((call.session.ok_or_else(|| Error::from_panic(&"a view of no session"))?, outcome))
    }

    async fn view_resource(
        &self,
        uri: &str,
        context: &RequestContext<RoleServer>,
    ) -> Answer<(Handle, Outcome)> {
        self.view(resources::id_of(uri)?, resources::VIEW, context).await.map_err(resources::missing)
    }
}
