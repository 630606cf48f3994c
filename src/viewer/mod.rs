//! The live page: every session in a list, and the chosen one's screen and commands.
//!
//! The page's files are compiled in and hold nothing private. All else is behind [`auth`], and is
//! passed on from the sockets that `ls` and `attach` use, so this process has no sessions of its own.
//! It keeps a copy of each one that it has [`followed`], to show once the session is gone.

mod api;
mod auth;
mod board;
mod colours;
mod commands;
mod files;
mod followed;
mod password;
mod renewal;
mod site;
mod subject;

use std::sync::Arc;
use std::time::Duration;

use axum::middleware::from_fn_with_state;
use axum::routing::post;
pub use password::PasswordPage;
pub use renewal::{Scope, ask as ask_for_address};
use term::error::{Error, Result};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::auth::Auth;
use self::board::Board;
use self::site::Site;
use crate::host::RemoteHost;
use crate::ipc::{Socket, SocketLocation};
use crate::workspace::Workspace;

/// How long open pages get to hear that we are stopping, and not take it for a lost connection.
const SHUTDOWN_DELAY: Duration = Duration::from_millis(300);

pub struct Viewer {
    listener: TcpListener,
    renewals: Socket,
    auth: Arc<Auth>,
    scope: Scope,
}

impl Viewer {
    /// Listens on loopback. `offer` gets a new address when a visitor needs one.
    pub async fn bind(port: u16, scope: Scope, offer: fn(&str)) -> Result<Self> {
        let failed = |error| {
            Error::io(format_args!("listen on port {port}"), format_args!("{error}. Give another --port"))
        };
        let (site, listener) = Site::bind(port).await.map_err(failed)?;
        let renewals = renewal::listen(site.address.port())?;
        Ok(Self { listener, renewals, auth: Arc::new(Auth::new(site, offer)), scope })
    }

    /// An address that opens once.
    pub fn new_url(&self) -> String {
        self.auth.new_url()
    }

    pub async fn serve(self, workspace: Arc<Workspace>, stop: CancellationToken) -> Result<()> {
        let Self { listener, renewals, auth, scope } = self;
        let servers = RemoteHost::all(SocketLocation::new(scope.socket.as_deref()));
        let board = Arc::new(Board::new(workspace, servers, scope.readonly));
        let routes = api::routes(board.clone(), stop.clone())
            .route_layer(from_fn_with_state(auth.clone(), auth::require_token))
            .route("/enter", post(auth::enter).with_state(auth.clone()))
            .route("/renew", post(auth::renew).with_state(auth.clone()))
            .merge(files::routes(files::VIEW));
        let stopping = async {
            stop.cancelled().await;
            tokio::time::sleep(SHUTDOWN_DELAY).await;
        };
        tokio::select! {
            served = site::serve(listener, routes) => served.map_err(|error| Error::io("serve the page", error))?,
            () = board.keep_fresh() => {}
            () = renewal::serve(renewals, &auth, &scope) => {}
            () = stopping => {}
        }
        Ok(())
    }
}
