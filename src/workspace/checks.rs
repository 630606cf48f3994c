//! What a call brings to the gate.

use std::sync::Arc;
use std::time::Duration;

use engine::protocol::Notice;
use policy::rules::Rules;

use crate::guard::ask::{Asker, Question};
use crate::guard::audit::CallAudit;

/// One call's settings for the guards, and the state of its question to the person.
#[derive(Default, Clone)]
pub struct Checks {
    /// In place of the workspace's.
    pub rules: Option<Arc<Rules>>,
    /// It is asked before the workspace's, and before the page.
    pub asker: Option<Arc<dyn Asker>>,
    /// How long the person has to answer.
    pub ask_timeout: Option<Duration>,
    pub audit: Option<CallAudit>,
    /// Set if the call ended so that its face can ask this.
    pub deferred: Option<Deferred>,
    /// Set by the face that makes such a call again: the question, and whether the person allowed it.
    pub answered: Option<(Deferred, bool)>,
}

/// A question that a face is to ask, before it makes the call again.
#[derive(Debug, Clone)]
pub struct Deferred {
    pub question: Question,
    /// How many steps of its input the call had typed.
    pub(super) typed: usize,
    /// Whether those steps had pasted lines as one.
    pub(super) takes_paste: bool,
    /// What the client is to hear of a session that the call started.
    pub(super) notices: Vec<Notice>,
}

impl Deferred {
    pub(super) fn new(question: Question, typed: usize) -> Self {
        Self { question, typed, takes_paste: false, notices: Vec::new() }
    }
}
