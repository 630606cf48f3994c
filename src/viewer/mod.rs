//! The live page: every session in a list, and the chosen one in xterm.js.
//!
//! The page's files are compiled in and hold nothing private. All else is behind [`auth`], and is
//! passed on from the sockets that `ls` and `attach` use, so this process has no sessions of its own.

mod api;
mod auth;
mod files;
mod questions;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::post;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::auth::Auth;
use crate::error::{Error, Result};
use crate::os::user;
use crate::task::blocking;
use crate::workspace::Workspace;

pub struct Viewer {
    /// With the secret after the `#`, which is not sent: a preview or a prefetch cannot use it up.
    pub url: String,
    listener: TcpListener,
    router: axum::Router,
}

impl Viewer {
    /// Listens on loopback. With `readonly` the page cannot type, or answer questions.
    pub async fn bind(port: u16, workspace: Arc<Workspace>, readonly: bool) -> Result<Self> {
        let failed = |error| {
            Error::io(format_args!("listen on port {port}"), format_args!("{error}. Give another --port"))
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let can_identify_users = blocking(move || user::is_ours(address, None)).await?;
        let (auth, secret) = Auth::new(can_identify_users.then_some(address));
        let auth = Arc::new(auth);
        let url = format!("http://{address}/#{secret}");
        let router = api::routes(workspace.clone(), readonly)
            .merge(questions::routes((!readonly).then_some(workspace)))
            .route_layer(from_fn_with_state(auth.clone(), auth::require_token))
            .route("/enter", post(auth::enter).with_state(auth))
            .merge(files::routes())
            .layer(from_fn(auth::guard));
        Ok(Self { url, listener, router })
    }

    pub async fn serve(self, stop: CancellationToken) -> Result<()> {
        use axum::serve::ListenerExt;
        // An echo is a few bytes, which Nagle's algorithm would hold back.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let service = self.router.into_make_service_with_connect_info::<SocketAddr>();
        let served = stop.run_until_cancelled(axum::serve(listener, service).into_future()).await;
        served.unwrap_or(Ok(())).map_err(|error| Error::io("serve the page", error))
    }
}
