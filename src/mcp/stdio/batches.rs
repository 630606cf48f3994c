//! Gathers the replies to a batch, which go out as one line.

use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::RequestId;

use crate::mcp::message::join_batch;
use crate::mcp::outbox::Outbox;

/// The requests that are still unanswered, and the replies so far.
type Batch = (Vec<RequestId>, Vec<Vec<u8>>);

#[derive(Clone, Default)]
pub struct Batches(Arc<Mutex<Vec<Batch>>>);

impl Batches {
    pub fn open(&self, batch: Batch, outbox: &Outbox) {
        self.0.lock().push(batch);
        self.settle(None, None, outbox);
    }

    /// Posts `line`, or keeps it if it answers a batch's request `id`. A cancelled request has no line.
    pub fn settle(&self, id: Option<&RequestId>, line: Option<Vec<u8>>, outbox: &Outbox) {
        let mut open = self.0.lock();
        if let Some((unanswered, replies)) = open.iter_mut().find(|it| id.is_some_and(|id| it.0.contains(id)))
        {
            unanswered.retain(|it| Some(it) != id);
            replies.extend(line);
        } else if let Some(line) = line {
            outbox.post(line);
        }
        for (_, replies) in open.extract_if(.., |it| it.0.is_empty()).filter(|it| !it.1.is_empty()) {
            outbox.post(join_batch(&replies));
        }
    }
}
