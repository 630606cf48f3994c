//! Questions to the person about a command.

use std::fmt;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::os::random_hex;

/// A page that has not asked for the questions for this long is taken to be closed.
const PAGE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub command: String,
    /// None for a one-shot command.
    pub session_id: Option<String>,
    /// `user@host`.
    pub host: String,
    pub cwd: Option<String>,
    pub rule: Option<String>,
    pub reason: String,
}

impl fmt::Display for Question {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The facts come first, so that a long command cannot push them out of sight or imitate them.
        let cwd = legible(self.cwd.as_deref().unwrap_or("not known")).replace('\n', " ");
        let Self { host, reason, command, .. } = self;
        write!(
            out,
            "Run this command?\nHost: {host}\nDirectory: {cwd}\nWhy you are asked: {}\n\n",
            legible(reason)
        )?;
        out.write_str(&legible(command))
    }
}

/// `text` with an escape for each character that could hide or reorder what a person reads.
pub fn legible(text: &str) -> String {
    let is_hidden = |it: char| {
        (it.is_control() && !"\n\t".contains(it))
            || matches!(it, '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().map(|it| if is_hidden(it) { it.escape_default().to_string() } else { it.into() }).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No,
    /// The face must end the call to ask, and makes it again with the answer.
    Later,
    /// The question reached no one.
    Nobody,
}

/// A way to reach the person. The question is withdrawn by dropping the future.
#[async_trait]
pub trait Asker: Send + Sync {
    async fn ask(&self, question: &Question) -> Answer;
}

impl fmt::Debug for dyn Asker {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Asker")
    }
}

/// A question under the id by which it is answered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenQuestion {
    pub id: String,
    /// When it is withdrawn, if that is known.
    #[serde(default)]
    pub until: Option<SystemTime>,
    #[serde(flatten)]
    pub question: Question,
}

/// The questions that wait for an answer.
#[derive(Default)]
pub struct Questions {
    open: Mutex<Vec<(OpenQuestion, oneshot::Sender<bool>)>>,
    last_read: Mutex<Option<Instant>>,
}

impl Questions {
    /// Adds a question, which is open until the receiver is dropped.
    pub fn add(
        &self,
        question: &Question,
        until: Option<SystemTime>,
    ) -> (OpenQuestion, oneshot::Receiver<bool>) {
        let (sender, receiver) = oneshot::channel();
        let question = OpenQuestion { id: random_hex(16), until, question: question.clone() };
        let mut open = self.open.lock();
        open.retain(|(_, sender)| !sender.is_closed());
        open.push((question.clone(), sender));
        (question, receiver)
    }

    /// For a page that can answer them.
    pub fn read(&self) -> Vec<OpenQuestion> {
        *self.last_read.lock() = Some(Instant::now());
        self.open.lock().iter().filter(|(_, sender)| !sender.is_closed()).map(|(it, _)| it.clone()).collect()
    }

    /// Returns false if there is no such question any more.
    pub fn answer(&self, id: &str, allow: bool) -> bool {
        let found = self.open.lock().extract_if(.., |(question, _)| question.id == id).next();
        found.is_some_and(|(_, sender)| sender.send(allow).is_ok())
    }

    /// Asks on a page that is open.
    pub async fn ask(&self, question: &Question, until: Option<SystemTime>) -> Answer {
        if self.last_read.lock().is_none_or(|time| time.elapsed() > PAGE_TIMEOUT) {
            return Answer::Nobody;
        }
        if self.add(question, until).1.await == Ok(true) { Answer::Yes } else { Answer::No }
    }
}
