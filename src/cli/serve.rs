//! The MCP server, from start to a clean end.

use std::io::IsTerminal;
use std::sync::Arc;

use clap::Parser;
use term::error::{Error, Result};
use tokio_util::sync::CancellationToken;

use super::flags::{Cli, Flags};
use super::{Context, tell};
use crate::guard::ask::Asker;
use crate::host::{Host, RemoteHost, external};
use crate::mcp::http::Listener;
use crate::workspace::{Settings, Workspace};
use crate::{mcp, os};

pub(super) async fn run(flags: Flags, context: Context) -> Result<i32> {
    let server = Server::start(&flags, None, None, flags.http && std::io::stdin().is_terminal()).await?;
    if let Some(token) = server.made_token() {
        tell(format_args!("token: {token}"));
    }
    if let Some(url) = server.url() {
        tell(format_args!("listening on {url}"));
    }
    server.serve(context.stop).await.map(|()| 0)
}

/// A server that is ready, and listening if it is for HTTP.
pub struct Server {
    mcp: Arc<mcp::Server>,
    listener: Option<Listener>,
}

impl Server {
    /// For the library, which puts its options as flags. `token` stands for `TERMINAL_MCP_TOKEN`.
    pub async fn from_flags(
        args: Vec<String>,
        token: Option<String>,
        asker: Option<Arc<dyn Asker>>,
    ) -> Result<Self> {
        let cli = Cli::try_parse_from([String::new()].into_iter().chain(args)).map_err(|error| {
            Error::invalid(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
        })?;
        super::log::start(cli.flags.log_level());
        Self::start(&cli.flags, token, asker, false).await
    }

    async fn start(
        flags: &Flags,
        token: Option<String>,
        asker: Option<Arc<dyn Asker>>,
        dialog: bool,
    ) -> Result<Self> {
        let settings = Settings { asker, ..flags.sessions(dialog).await? };
        // A person's terminals are outside the sandbox, so they are a way out of it.
        let mut hosts: Vec<Arc<dyn Host>> = Vec::new();
        if !flags.is_sandboxed() {
            hosts.push(Arc::new(RemoteHost::shared(flags.socket_location())));
        }
        if flags.offers_external() {
            hosts.extend(external::hosts());
        }
        let listener = if flags.http { Some(Listener::bind(flags.http_options(token)).await?) } else { None };
        Ok(Self { mcp: mcp::Server::new(flags.tools(), Workspace::new(settings, hosts))?, listener })
    }

    pub fn url(&self) -> Option<&str> {
        self.listener.as_ref().map(|listener| listener.url.as_str())
    }

    /// The token, if one was required and had to be made.
    pub fn made_token(&self) -> Option<&str> {
        self.listener.as_ref()?.made_token.as_deref()
    }

    /// Serves until `stop`, or until the stdio client leaves, and then ends all that it started.
    pub async fn serve(self, stop: CancellationToken) -> Result<()> {
        let workspace = self.mcp.workspace.clone();
        let publication = workspace.publish(self.mcp.is_readonly()).inspect_err(|error| {
            tracing::warn!("`ls`, `attach` and `view` will not see this server: {error}")
        });
        let served = match self.listener {
            Some(listener) => listener.serve(self.mcp, stop).await,
            None => mcp::serve_stdio(self.mcp, stop).await,
        };
        workspace.shut_down().await;
        drop(publication);
        os::tidy_runtime_dir();
        served
    }
}
