//! `serve()`: the command line's server, started from flags that npm/serve.js writes.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;
use policy::rules::Rules;
use serde::Deserialize;
use serde_json::Value;
use term::error::{Error, Result};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::guards::{Asker, RulesOption};
use super::promise::promise;
use super::request::{SandboxOption, parse};
use super::scope::Scope;
use crate::cli;
use crate::guard::ask;
use crate::process::Folder;
use crate::sandbox::Policy;

#[derive(Deserialize)]
struct Request {
    flags: Vec<String>,
    token: Option<String>,
    sandbox: Option<SandboxOption>,
    rules: Option<RulesOption>,
}

#[napi]
pub struct Server {
    #[napi(readonly)]
    pub url: Option<String>,
    #[napi(readonly)]
    pub token: Option<String>,
    stop: CancellationToken,
    served: watch::Receiver<Option<Result<()>>>,
}

#[napi(catch_unwind)]
pub fn serve<'env>(
    env: &'env Env,
    scope: &Scope,
    request: Value,
    asker: Option<&Asker>,
) -> napi::Result<Object<'env>> {
    promise(env, scope.track(start(scope.clone(), request, Asker::checks(asker).asker)))
}

async fn start(scope: Scope, request: Value, asker: Option<Arc<dyn ask::Asker>>) -> Result<Server> {
    let Request { mut flags, token, sandbox, rules } = parse(request)?;
    let mut folder = None;
    match sandbox {
        None | Some(SandboxOption::Switch(false)) => {}
        Some(SandboxOption::Switch(true)) => flags.push("--sandbox".into()),
        Some(SandboxOption::File(file)) => flags.push(format!("--sandbox-config={}", file.display())),
        Some(SandboxOption::Policy(policy)) => {
            // Checked first, so that a mistake is not reported as a line of a file that nobody wrote.
            Policy::from_json(policy.clone())?;
            let file = folder.insert(Folder::create()?).write("policy.json", &policy.to_string())?;
            flags.push(format!("--sandbox-config={}", file.display()));
        }
    }
    let mut rules_folder = None;
    match rules {
        None => {}
        Some(RulesOption::File(file)) => flags.push(format!("--rules={}", file.display())),
        Some(RulesOption::Inline(rules)) => {
            Rules::from_json(&rules)?;
            let file = rules_folder.insert(Folder::create()?).write("rules.json", &rules.to_string())?;
            flags.push(format!("--rules={}", file.display()));
        }
    }
    let server = cli::Server::from_flags(flags, token.clone(), asker).await?;
    let (done, served) = watch::channel(None);
    let handle = Server {
        url: server.url().map(str::to_owned),
        token: token.or(server.made_token().map(str::to_owned)),
        stop: scope.stop_token(),
        served,
    };
    let serving = server.serve(handle.stop.clone());
    tokio::spawn(scope.delay_end(async move {
        let result = serving.await;
        drop((folder, rules_folder));
        done.send_replace(Some(result));
    }));
    Ok(handle)
}

#[napi]
impl Server {
    #[napi(catch_unwind)]
    pub fn stop(&self) {
        self.stop.cancel();
    }

    /// Resolves once it has stopped and its sessions are gone. Until then it keeps Node alive.
    #[napi(catch_unwind)]
    pub fn stopped<'env>(&self, env: &'env Env) -> napi::Result<Object<'env>> {
        let mut served = self.served.clone();
        promise(env, async move {
            let result = served.wait_for(Option::is_some).await.ok().and_then(|result| result.clone());
            result.unwrap_or_else(|| Err(Error::bug("the server's task ended early")))
        })
    }
}
