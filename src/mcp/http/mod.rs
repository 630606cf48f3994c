//! The server on Streamable HTTP.
//!
//! ```text
//! connection -> guard -> endpoint -> rmcp -> clients -> link -> Handler
//! ```
//!
//! This port is a shell, so nothing is read or parsed until the `guard` has let the request in. The
//! `endpoint` adapts what plain curl sends for rmcp, which speaks the protocol. Each
//! `Mcp-Session-Id` is one `link` to a [`Handler`](super::Handler) of its own, kept in `clients`.
//! Terminals belong to the [`Server`], and outlive all of these.

mod body;
mod clients;
mod connection;
mod endpoint;
mod guard;
mod link;
mod refusal;
mod replies;
mod token;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::routing::{any, get};
use axum::{Json, Router, middleware};
use serde_json::json;
use term::error::{Code, Error, Result};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::clients::Clients;
use self::connection::Connections;
use self::endpoint::Endpoint;
use self::guard::{Credential, Guard};
use self::refusal::Refusal;
use self::replies::Replies;
use super::Server;
use crate::config::Config;
use crate::http_guard::AllowedHosts;
use crate::os::user;
use crate::task::blocking;

const PORT: u16 = 8080;
const MCP_PATH: &str = "/mcp";
const HEALTH_PATH: &str = "/health";
/// Up to this size a request's head is accepted, and a body or a reply is not counted against any total.
const SMALL_BYTES: usize = 64 << 10;
/// How long a client may stall while others need the memory that it holds.
const STALL_TIMEOUT: Duration = Duration::from_secs(1);
/// After `stop`, replies in flight get this long to finish. Cancelled calls then get as long to unwind.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(200);

/// A bound port.
pub struct Listener {
    pub url: String,
    /// A token that was made because one is required and none was given.
    pub made_token: Option<String>,
    socket: TcpListener,
    guard: Guard,
}

impl Listener {
    pub async fn bind(config: &Config) -> Result<Self> {
        let (file, variable) = (config.token_file.clone(), config.token.clone());
        let given = blocking(move || token::load(file.as_deref(), variable)).await??;
        let host = config.host.trim().trim_start_matches('[').trim_end_matches(']');
        let wanted = resolve(host, config.port.unwrap_or(PORT)).await?;
        let is_local = wanted.ip().to_canonical().is_loopback();
        let mut hosts = AllowedHosts::new(is_local, &config.allow_host, &config.allow_origin)?;

        let socket = TcpListener::bind(wanted).await.map_err(|error| cannot_listen(wanted, &error))?;
        let address = socket.local_addr().map_err(|error| cannot_listen(wanted, &error))?;
        let url = if host.is_empty() || host.parse() == Ok(address.ip()) {
            format!("http://{address}{MCP_PATH}")
        } else {
            hosts.add_host(host);
            format!("http://{host}:{}{MCP_PATH}", address.port())
        };

        // Sandboxed programs can reach the port, even on loopback.
        let made_token = (given.is_none() && (config.is_sandboxed() || !is_local)).then(token::generate);
        let credential = match given.or(made_token.clone()) {
            Some(token) => Credential::Token(token),
            None if blocking(move || user::is_ours(address, None)).await? => Credential::SameUser,
            None => {
                tracing::warn!(
                    "This system does not say who is connecting, so every user of this machine can run commands \
                     as you. Set TERMINAL_MCP_TOKEN or --token-file."
                );
                Credential::Nothing
            }
        };
        Ok(Self { url, made_token, socket, guard: Guard { hosts, credential } })
    }

    /// Serves until `stop`. By its return the port and every connection are closed.
    pub async fn serve(self, server: Arc<Server>, stop: CancellationToken) -> Result<()> {
        if let (Some(audit), Credential::Token(token)) = (&server.audit, &self.guard.credential) {
            audit.conceal(token);
        }
        let stop = stop.child_token();
        let force_close = CancellationToken::new();
        let _cancel_on_drop = (stop.clone().drop_guard(), force_close.clone().drop_guard());
        let work = TaskTracker::new();
        let clients = Arc::new(Clients::new(work.clone()));
        let replies = Arc::new(Replies::default());
        let endpoint = Endpoint::new(server, clients.clone(), replies.clone(), work.clone(), stop.clone());

        let health = async || Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")}));
        let routes = Router::new()
            .route(MCP_PATH, any(endpoint::answer).with_state(Arc::new(endpoint)))
            .route(HEALTH_PATH, get(health))
            .fallback(async || Refusal::new(StatusCode::NOT_FOUND, format!("MCP is served at {MCP_PATH}.")))
            .layer(middleware::from_fn_with_state(Arc::new(self.guard), guard::check));
        let connections = Connections {
            routes,
            replies,
            work: work.clone(),
            stop: stop.clone(),
            force_close: force_close.clone(),
        };
        stop.run_until_cancelled(async {
            tokio::join!(connections.accept(self.socket), clients.expire_abandoned())
        })
        .await;

        work.close();
        // A graceful shutdown alone would wait forever for a client that neither reads nor hangs up.
        let _ = timeout(SHUTDOWN_GRACE, work.wait()).await;
        force_close.cancel();
        let _ = timeout(SHUTDOWN_GRACE, work.wait()).await;
        Ok(())
    }
}

async fn resolve(host: &str, port: u16) -> Result<SocketAddr> {
    // Clients pass a setting that was left blank as an empty variable.
    if host.is_empty() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    // `localhost` can be ::1 first, which fewer clients try.
    let found = tokio::net::lookup_host((host, port)).await.ok();
    found.and_then(|all| all.min_by_key(SocketAddr::is_ipv6)).ok_or_else(|| {
        Error::invalid(format!("--host: {host:?} is not an address. Give one such as 127.0.0.1 or 0.0.0.0."))
    })
}

fn cannot_listen(address: SocketAddr, error: &std::io::Error) -> Error {
    let why = match error.kind() {
        ErrorKind::AddrInUse => "the port is in use. Give another --port, or 0 for any free one",
        ErrorKind::AddrNotAvailable => "this machine has no such address. Give another --host",
        ErrorKind::PermissionDenied => "you may not use that port. Give a --port above 1023",
        _ => return Error::io(format_args!("listen on {address}"), error),
    };
    Error::new(Code::Io, format!("Could not listen on {address}: {why}."))
}
