//! One call to a tool: its arguments, its time limits, and sending it to the workspace.

use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::protocol;
use engine::protocol::{Kind, Op, Outcome, RUN_TIMEOUT, State};
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::InputRequiredResult;
use rmcp::service::RequestContext;
use term::error::{Error, Result};
use term::output::Budget;

use super::arguments::Arguments;
use super::attach_hint::attach_command;
use super::reply::{Face, Reply, ReplyKind};
use super::time_limit::TimeLimit;
use super::{Server, reply};
use crate::workspace;
use crate::workspace::{StartOptions, Target, Workspace};

pub struct Call<'a> {
    pub server: &'a Server,
    pub args: Arguments,
    pub inner: workspace::Call<'a>,
    pub began: Instant,
    /// What it types must not be logged, unless the session says otherwise.
    pub secret: bool,
    /// For its command, from the command line.
    pub stdin: Option<Vec<u8>>,
    /// None on the command line.
    pub context: Option<&'a RequestContext<RoleServer>>,
    /// What its progress notifications say.
    pub progress_note: Arc<Mutex<Option<String>>>,
    /// Set if it ended so that the client offers a link.
    pub input_required: Option<InputRequiredResult>,
    /// Set if it is made again after that: the link's id, and whether the person agreed.
    pub link_answer: Option<(String, bool)>,
}

impl<'a> Call<'a> {
    /// One that begins now, and whose arguments are still to be read.
    pub fn new(server: &'a Server, inner: workspace::Call<'a>) -> Self {
        let (args, secret, stdin, context, progress_note, input_required, link_answer) = Default::default();
        let began = Instant::now();
        Self {
            server,
            args,
            inner,
            began,
            secret,
            stdin,
            context,
            progress_note,
            input_required,
            link_answer,
        }
    }

    pub fn set_args(&mut self, args: Arguments) {
        self.inner.target = args.string("session_id").map_or(Target::Active, Target::Id);
        let root = self.inner.start.root.take();
        self.inner.start = StartOptions {
            shell: args.string("shell"),
            cwd: args.string("cwd"),
            env: args.env(),
            keep: args.flag("keep"),
            root,
            ..StartOptions::default()
        };
        self.inner.as_changes = args.text("show") == Some("changes");
        self.args = args;
    }

    pub fn workspace(&self) -> &'a Workspace {
        &self.server.workspace
    }

    pub fn face(&self) -> Face {
        if self.context.is_some() { Face::Tools } else { Face::CommandLine }
    }

    /// The name that the client gives for itself.
    pub fn client_name(&self) -> String {
        let Some(context) = self.context else { return "command line".into() };
        context.client_info().map(|info| info.name).unwrap_or_default()
    }

    pub fn time_limit(&self) -> TimeLimit {
        TimeLimit::of(&self.client_name())
    }

    /// The call's `timeout`, or else the server's, or else `default`.
    pub fn timeout_or(&self, default: Duration) -> Duration {
        self.args.seconds("timeout").or(self.server.settings.timeout).unwrap_or(default)
    }

    /// How long to wait for a command.
    pub fn timeout(&self) -> Duration {
        self.timeout_or(RUN_TIMEOUT).min(self.max_wait())
    }

    /// For a wait that takes all the time that a known client has.
    pub fn long_timeout_or(&self, default: Duration) -> Duration {
        self.timeout_or(self.time_limit().bare_wait.unwrap_or(default)).min(self.max_wait())
    }

    /// The longest that the client can be kept waiting. `--timeout` says that it can wait that long.
    pub fn max_wait(&self) -> Duration {
        self.time_limit().max_wait.max(self.server.settings.timeout.unwrap_or_default())
    }

    /// How much output the reply has room for.
    pub async fn budget(&mut self) -> Result<Budget> {
        let id = self.workspace().id_of(&mut self.inner).await?;
        Ok(reply::budget(self.args.whole("max_chars"), &id))
    }

    pub async fn send<T: TryFrom<protocol::Reply, Error = Error>>(&mut self, op: Op) -> Result<T> {
        self.workspace().call(&mut self.inner, op).await
    }

    /// The id of the session, once an operation has been sent.
    pub fn id(&self) -> &str {
        match &self.inner.session {
            Some(session) => session.id(),
            None => self.args.text("session_id").unwrap_or_default(),
        }
    }

    pub fn reply(&self, outcome: &Outcome, kind: ReplyKind) -> Reply {
        let ours = self.inner.session.as_ref().filter(|session| session.kind() == Kind::Pty);
        let face = self.face();
        let send = face.pick("send_input", "`send`");
        let hint = match (outcome.status.state, ours) {
            _ if kind == ReplyKind::Read => None,
            (State::NeedsPassword, Some(session)) => {
                let attach = attach_command(&self.workspace().address_of(session));
                Some(format!("{send} types it unseen, or the user can type it after: {attach}"))
            }
            (State::NeedsPassword, None) => {
                Some(format!("{send} types it unseen, or the user can type it in their window"))
            }
            (State::Ended, Some(_)) if outcome.matched != Some(true) => {
                Some(format!("{} starts a fresh shell", face.pick("persistent_shell", "`run`")))
            }
            _ => None,
        };
        Reply::of(self.id(), outcome, kind, self.began.elapsed(), hint, face)
    }
}
