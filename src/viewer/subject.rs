//! What a row of the list stands for: a session, or a server's one-shot commands.

use std::sync::Arc;
use std::time::Duration;

use engine::protocol::{Op, Reply};
use serde_json::{Value, json};
use term::error::{Code, Error, Result};

use crate::host;
use crate::host::{Listed, OneShots, Reports, Updates};
use crate::session::Pace;
use crate::workspace::{Handle, Workspace};

/// Closing is the slowest call: it waits for programs that ignore a signal.
const CALL_TIMEOUT: Duration = Duration::from_secs(15);
const ONE_SHOT_ID: &str = "one-shot commands";

#[derive(Clone)]
pub struct Subject {
    pub address: String,
    /// 0 for one-shot commands.
    pub pid: u32,
    pub readonly: bool,
    target: Target,
}

#[derive(Clone)]
enum Target {
    Session(Arc<Workspace>, Handle),
    OneShots(OneShots),
}

impl Subject {
    /// Also returns the start of its row.
    pub fn of_session(
        workspace: &Arc<Workspace>,
        mut listed: Listed<Handle>,
        readonly: bool,
    ) -> (Self, Value) {
        listed.readonly |= readonly;
        let mut row = listed.row();
        row["login"] = json!(listed.info.status.login);
        row["said"] = json!(listed.info.status.said);
        let Listed { address, readonly, session, info, .. } = listed;
        let target = Target::Session(workspace.clone(), session);
        (Self { address, pid: info.pid.unwrap_or(0), readonly, target }, row)
    }

    pub fn of_one_shots(one_shots: OneShots, readonly: bool) -> (Self, Value) {
        let address = host::address(ONE_SHOT_ID, &one_shots.server);
        let row = json!({"address": address, "pid": 0, "session_id": ONE_SHOT_ID, "kind": "one-shot", "readonly": readonly});
        (Self { address, pid: 0, readonly, target: Target::OneShots(one_shots) }, row)
    }

    pub fn is(&self, address: &str, pid: u32) -> bool {
        self.address == address && self.pid == pid
    }

    pub fn is_session(&self) -> bool {
        matches!(self.target, Target::Session(..))
    }

    pub fn watch(&self, pace: Pace) -> Result<Updates> {
        match &self.target {
            Target::Session(_, session) => session.watch(pace),
            Target::OneShots(_) => Err(Error::new(Code::NotFound, "One-shot commands have no screen.")),
        }
    }

    pub fn reports(&self) -> Result<Reports> {
        match &self.target {
            Target::Session(_, session) => session.reports(),
            Target::OneShots(one_shots) => Ok(one_shots.reports()),
        }
    }

    /// Ends a one-shot command.
    pub async fn interrupt(&self, id: u64) -> Result<()> {
        match &self.target {
            Target::OneShots(one_shots) if !self.readonly => one_shots.interrupt(id).await,
            _ => Err(Error::new(
                Code::Denied,
                "Only a one-shot command can be ended, and not from a read-only page.",
            )),
        }
    }

    pub async fn call<T: TryFrom<Reply, Error: Into<Error>>>(&self, op: Op) -> Result<T> {
        if self.readonly && !op.only_reads() {
            return Err(Error::new(Code::Denied, "The session is read-only."));
        }
        let reply = async {
            match &self.target {
                Target::Session(workspace, session) => workspace.call_once::<Reply>(session, op).await,
                Target::OneShots(one_shots) => one_shots.call(op).await,
            }
        };
        let silent =
            |_| Error::new(Code::Timeout, "Its process does not answer. What was sent may still arrive.");
        tokio::time::timeout(CALL_TIMEOUT, reply).await.map_err(silent)??.try_into().map_err(Into::into)
    }
}
