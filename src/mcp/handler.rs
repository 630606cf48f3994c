//! One client's connection: what rmcp calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use engine::protocol::{Op, Outcome, View};
use futures_util::FutureExt;
use parking_lot::Mutex;
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use term::error::{Error, Result};

use super::outbox::Outbox;
use super::resources::Subscriptions;
use super::roots;
use super::roots::Roots;
use super::{Server, prompts, resources, tools, wording};
use crate::process;
use crate::queue::{Queue, Turn};
use crate::workspace::{Call, Client, Handle, Target, Told};

const INSTRUCTIONS: &str = "Run commands with persistent_shell. It returns when the command ends or waits for input, and \
    its last line says which: never sleep or poll. Answer questions and REPLs with send_input, and press keys with sendKey. \
    For a full-screen program each reply is its screen; show \"changes\" is cheaper. Start a server with listening true, or \
    until its ready line. Give each long job its own session_id and a short timeout: later replies say when it ends or \
    asks, and wait_for sessions [\"*\"] waits for the first. For a watcher's next run, wait_for with new true. Never rerun a \
    command for its output: read_output searches any earlier one. Agents working in parallel must each name their own \
    session_id.";
const READONLY_INSTRUCTIONS: &str = "This server is read-only: it shows terminals and types nothing. list_sessions \
    finds them, get_screen and read_output read them, and wait_for waits without polling.";

type Answer<T> = std::result::Result<T, ErrorData>;

pub struct Handler {
    pub(super) server: Arc<Server>,
    pub(super) client: Client,
    pub(super) roots: Roots,
    pub(super) arrivals: Queue,
    /// The latest calls first, each with what its reply told and its session.
    pub(super) answered: Mutex<Vec<(RequestId, Told, Option<String>)>>,
    subscriptions: Subscriptions,
    /// It has been told the unit of `timeout`.
    pub(super) knows_unit: AtomicBool,
    /// Tells clients of one name apart in the audit log.
    pub(super) number: u64,
}

impl Handler {
    pub fn new(server: Arc<Server>) -> Self {
        Self::with_client(server, Client::default())
    }

    pub(super) fn with_client(server: Arc<Server>, client: Client) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let (roots, arrivals, answered, subscriptions, knows_unit) = Default::default();
        Self {
            server,
            client,
            roots,
            arrivals,
            answered,
            subscriptions,
            knows_unit,
            number: COUNT.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// A call of this client, to its active session.
    pub(super) fn new_call<'a>(
        &'a self,
        from: Option<(&'a Roots, &'a Peer<RoleServer>)>,
        ticket: Turn,
    ) -> Call<'a> {
        let mut call = Call { ticket, ..Call::new(&self.client, Target::Active) };
        if let Some((roots, peer)) = from
            && self.server.settings.prefer_roots
        {
            call.start.root = Some(Box::pin(roots.first(peer)));
        }
        call
    }

    /// Reads a session for a resource or a prompt. The model may never see that, so nothing in it
    /// counts as told.
    async fn view(
        &self,
        id: String,
        view: View,
        context: &RequestContext<RoleServer>,
    ) -> Result<(Handle, Outcome)> {
        let mut call = self.new_call(Some((&self.roots, &context.peer)), Turn::default());
        call.target = Target::Id(id);
        call.is_delivered = |_| false;
        let outcome = self.server.workspace.call(&mut call, Op::View(view)).await?;
        Ok((call.session.ok_or_else(|| Error::bug("a view of no session"))?, outcome))
    }

    async fn view_resource(
        &self,
        uri: &str,
        context: &RequestContext<RoleServer>,
    ) -> Answer<(Handle, Outcome)> {
        self.view(resources::id_of(uri)?, resources::VIEW, context).await.map_err(resources::missing)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_completions().enable_prompts().enable_resources();
        let mut info = ServerConfig::new(capabilities.enable_resources_subscribe().enable_tools().build());
        info.server_info = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let text = if self.server.settings.readonly { READONLY_INSTRUCTIONS } else { INSTRUCTIONS };
        let defaults = &self.server.workspace.settings().defaults;
        let sandbox = defaults.sandbox.as_ref().map(|sandbox| format!(" {}", sandbox.summary()));
        let shell = process::unexpected_language(defaults.shell.as_deref())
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
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Answer<CallToolResponse> {
        let asks = self.server.settings.prefer_roots && roots::come_with_calls(&context);
        // Only stdio has an outbox. Over HTTP such clients share a handler, so each call brings its own folder.
        let own = (asks && context.extensions.get::<Outbox>().is_none()).then(Roots::default);
        let roots = own.as_ref().unwrap_or(&self.roots);
        if asks && let Some(question) = roots.required_for(&mut request).await {
            return Ok(question.into());
        }
        let mut response = self.answer(request, roots, &context).await;
        if let (Some(_), CallToolResponse::InputRequired(question)) = (&own, &mut response) {
            question.input_requests.get_or_insert_default().extend([roots::request()]);
        }
        Ok(response)
    }

    async fn on_cancelled(&self, cancelled: CancelledNotificationParam, _: NotificationContext<RoleServer>) {
        // The reply may have been on its way.
        self.client.doubt_screens();
        if let Some(request) = &cancelled.request_id {
            self.take_back(request).await;
        }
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
        Ok(filled
            .await
            .map_err(|error| ErrorData::invalid_params(wording::error(&error, wording::Face::Tools), None))?
            .into())
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Answer<CompleteResult> {
        Ok(prompts::complete(&self.server.workspace, &request.argument).await)
    }
}
