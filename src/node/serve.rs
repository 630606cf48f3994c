//! `serve()`: the command line's server, with options in place of flags.

use std::sync::Arc;

use futures_util::future::{BoxFuture, FutureExt, Shared};
use napi::Env;
use napi::bindgen_prelude::Object;
use napi_derive::napi;
use serde_json::Value;
use term::error::Result;
use tokio_util::sync::CancellationToken;

use super::asker::Asker;
use super::promise::promise;
use super::request::parse;
use super::scope::Scope;
use crate::config::Layer;
use crate::guard::ask;
use crate::{cli, config, process, task};

#[napi]
pub struct Server {
    #[napi(readonly)]
    pub url: Option<String>,
    /// Set if one was required and had to be made.
    #[napi(readonly)]
    pub token: Option<String>,
    stop: CancellationToken,
    served: Shared<BoxFuture<'static, Result<()>>>,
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
    let url = server.listener.as_ref().map(|it| it.url.clone());
    let token = server.listener.as_ref().and_then(|it| it.made_token.clone());
    let stop = scope.stop_token();
    let served = task::spawn(scope.delay_end(server.serve(stop.clone()))).boxed().shared();
    Ok(Server { url, token, stop, served })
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
        promise(env, self.served.clone())
    }
}
