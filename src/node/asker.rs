//! The library's `onAsk`.

use std::sync::Arc;

use async_trait::async_trait;
use napi::Status;
use napi::bindgen_prelude::Unknown;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;
use serde_json::{Value, json};

use crate::guard::ask;
use crate::guard::ask::{Answer, OpenQuestion, Question, Questions};
use crate::workspace::Checks;

/// It does not keep Node alive: the call that waits for the answer does.
type Callback = ThreadsafeFunction<Value, Unknown<'static>, Value, Status, false, true>;

#[napi]
#[derive(Clone)]
pub struct Asker {
    callback: Arc<Callback>,
    questions: Arc<Questions>,
}

#[napi]
impl Asker {
    /// `callback` gets each question with an `id` to answer it by.
    #[napi(constructor, catch_unwind)]
    pub fn new(callback: Callback) -> Self {
        Self { callback: Arc::new(callback), questions: Arc::default() }
    }

    #[napi(catch_unwind)]
    pub fn answer(&self, id: String, allow: bool) {
        self.questions.answer(&id, allow);
    }
}

impl Asker {
    pub fn checks(asker: Option<&Self>) -> Checks {
        Checks { asker: asker.map(|it| Arc::new(it.clone()) as _), ..Checks::default() }
    }
}

#[async_trait]
impl ask::Asker for Asker {
    async fn ask(&self, question: &Question) -> Answer {
        let (OpenQuestion { id, question, .. }, answer) = self.questions.add(question, None);
        let Question { command, host, cwd, rule, reason, .. } = question;
        let question =
            json!({"id": id, "command": command, "host": host, "cwd": cwd, "rule": rule, "reason": reason});
        if self.callback.call(question, ThreadsafeFunctionCallMode::NonBlocking) != Status::Ok {
            return Answer::Nobody;
        }
        if answer.await == Ok(true) { Answer::Yes } else { Answer::No }
    }
}
