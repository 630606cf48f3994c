//! The one way from JavaScript into async Rust and back.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use napi::Env;
use napi::bindgen_prelude::{JsObjectValue, JsValue, Object, ToNapiValue};
use napi_derive::napi;
use term::error::{Code, Error, Result};
use tokio_util::sync::CancellationToken;

use crate::task;

/// The native end of an `AbortSignal`.
#[napi]
#[derive(Clone, Default)]
pub struct Abort {
    pub(super) token: CancellationToken,
}

#[napi]
impl Abort {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi(catch_unwind)]
    pub fn abort(&self) {
        self.token.cancel();
    }
}

impl Abort {
    /// For a call that may have been given no signal.
    pub fn or_never(abort: Option<&Self>) -> Self {
        abort.cloned().unwrap_or_default()
    }

    /// Runs `work`, or drops it if the abort comes first.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            error = self.aborted() => Err(error),
            result = work => result,
        }
    }

    pub async fn aborted(&self) -> Error {
        self.token.cancelled().await;
        Error::new(Code::Aborted, "The call was aborted.")
    }
}

/// Runs `work` on our runtime. An error or a panic rejects the promise with an `Error` that has a `code`.
pub fn promise<'env, T: ToNapiValue + Send + 'static>(
    env: &'env Env,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> napi::Result<Object<'env>> {
    let runtime = task::runtime().map_err(|error| to_js(env, error))?;
    let (deferred, promise) = env.create_deferred()?;
    runtime.spawn(async move {
        let result = AssertUnwindSafe(work)
            .catch_unwind()
            .await
            .unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
        deferred.resolve(move |env| result.map_err(|error| to_js(&env, error)));
    });
    Ok(promise)
}

pub fn to_js(env: &Env, error: Error) -> napi::Error {
    let build = || {
        let mut object = env.create_error(napi::Error::from_reason(super::outcome::error_text(&error)))?;
        object.set_named_property("code", serde_json::json!(error.code))?;
        Ok(napi::Error::from(object.to_unknown()))
    };
    build().unwrap_or_else(|failure: napi::Error| failure)
}
