//! `serve()`: the command line's server, with options in place of flags.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;
use serde_json::Value;
use term::error::{Error, Result};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::asker::Asker;
use super::promise::promise;
use super::request::parse;
use super::scope::Scope;
use crate::config::Layer;
use crate::guard::ask;
use crate::{cli, config, process};

#[napi]
pub struct Server {
    #[napi(readonly)]
    pub url: Option<String>,
    /// Set if one was required and had to be made.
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
    let config = config::load(Layer::of_options(parse(request)?, &process::current_dir()))?;
    cli::log::start(config.log_level());
    let server = cli::Server::start(&config, asker, false).await?;
    let (done, served) = watch::channel(None);
    let handle = Server {
        url: server.url().map(str::to_owned),
        token: server.made_token().map(str::to_owned),
        stop: scope.stop_token(),
        served,
    };
    let serving = server.serve(handle.stop.clone());
    tokio::spawn(scope.delay_end(async move {
        done.send_replace(Some(serving.await));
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
