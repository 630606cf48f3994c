//! A session keeps the rules that it was made with, whoever calls it.

use std::collections::HashMap;
use std::sync::Arc;

use engine::protocol::{Op, Overview};
use policy::rules::Rules;
use term::error::Result;

use super::{Checks, Workspace, tracks_commands};
use crate::host::Entry;

/// Those of the sessions in other processes, by id and generation.
pub type Known = HashMap<(String, u64), Option<Arc<Rules>>>;

impl Workspace {
    /// Has a call meet the stricter of its own rules and those of `session`.
    pub(super) async fn add_session_rules(&self, checks: &mut Checks, session: &Entry) -> Result<()> {
        let Some(theirs) = self.rules_of(session).await? else { return Ok(()) };
        checks.rules = Some(match checks.rules.as_ref().or(self.settings().defaults.rules.as_ref()) {
            Some(own) if *own != theirs => Arc::new(Rules::clone(own).and(&theirs)),
            _ => theirs,
        });
        Ok(())
    }

    /// Another process is asked only once.
    async fn rules_of(&self, session: &Entry) -> Result<Option<Arc<Rules>>> {
        if let Some(local) = session.terminal.local() {
            return Ok(local.spec().rules.clone());
        }
        let key = (session.id.clone(), session.generation);
        let known = self.session_rules.lock().get(&key).cloned();
        if known.is_some() || !tracks_commands(session.terminal.kind()) {
            return Ok(known.flatten());
        }
        let rules = session.query::<Overview>(Op::Overview { ports: false }).await?.rules.map(Arc::new);
        self.session_rules.lock().insert(key, rules.clone());
        Ok(rules)
    }
}
