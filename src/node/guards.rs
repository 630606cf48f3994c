//! The library's options for guards, and `onAsk`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use napi::Status;
use napi::bindgen_prelude::Unknown;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;
use policy::limits::Limits;
use policy::rules::Rules;
use policy::{Guards, Secrecy, limits};
use serde::Deserialize;
use serde_json::{Value, json};
use term::error::{Error, Result};

use crate::guard::ask;
use crate::guard::ask::{Answer, OpenQuestion, Question, Questions};
use crate::process;
use crate::workspace::Checks;

/// It does not keep Node alive: the call that waits for the answer does.
type Callback = ThreadsafeFunction<Value, Unknown<'static>, Value, Status, false, true>;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum RulesOption {
    File(PathBuf),
    Inline(Value),
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct GuardOptions {
    rules: Option<RulesOption>,
    mask_secrets: bool,
    secrets: Vec<String>,
    drop_env: Vec<String>,
    max_memory: Option<String>,
    max_processes: Option<u64>,
}

impl GuardOptions {
    /// It may read a file.
    pub fn resolve(self, here: &Path) -> Result<(Guards, Option<Arc<Rules>>)> {
        let max_memory = self.max_memory.as_deref().map(limits::parse_size).transpose();
        let guards = Guards {
            secrecy: if self.mask_secrets || !self.secrets.is_empty() {
                Secrecy::Mask
            } else {
                Secrecy::Ignore
            },
            secret_names: self.secrets,
            drop_env: self.drop_env,
            limits: Limits {
                max_memory: max_memory.map_err(|cause| Error::invalid(format!("maxMemory: {cause}.")))?,
                max_processes: self.max_processes,
            },
        };
        guards.validate()?;
        let rules = self.rules.map(|rules| match rules {
            RulesOption::File(file) => crate::guard::load_rules(&process::expand(&file, here)),
            RulesOption::Inline(rules) => Rules::from_json(&rules),
        });
        Ok((guards, rules.transpose()?.map(Arc::new)))
    }
}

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
        let (OpenQuestion { id, question }, answer) = self.questions.add(question);
        let Question { command, host, cwd, rule, reason, .. } = question;
        let question =
            json!({"id": id, "command": command, "host": host, "cwd": cwd, "rule": rule, "reason": reason});
        if self.callback.call(question, ThreadsafeFunctionCallMode::NonBlocking) != Status::Ok {
            return Answer::Nobody;
        }
        if answer.await == Ok(true) { Answer::Yes } else { Answer::No }
    }
}
