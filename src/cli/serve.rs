//! The MCP server, from start to a clean end.

use std::io::IsTerminal;
use std::sync::Arc;

use term::error::Result;
use tokio_util::sync::CancellationToken;

use super::{Context, tell};
use crate::config::Config;
use crate::guard::ask::Asker;
use crate::host::{Host, RemoteHost, external};
use crate::mcp::http::Listener;
use crate::workspace::{Settings, Workspace};
use crate::{mcp, os};

pub(super) async fn run(config: Config, context: Context) -> Result<i32> {
    let server = Server::start(&config, None, config.http && std::io::stdin().is_terminal()).await?;
    if let Some(Listener { url, made_token, .. }) = &server.listener {
        made_token.iter().for_each(|token| tell(format_args!("token: {token}")));
        tell(format_args!("listening on {url}"));
    }
    server.serve(context.stop).await.map(|()| 0)
}

/// A server that is ready, and listening if it is for HTTP.
pub struct Server {
    mcp: Arc<mcp::Server>,
    pub listener: Option<Listener>,
}

impl Server {
    /// `dialog`: a person is there to review the default sandbox policy.
    pub async fn start(config: &Config, asker: Option<Arc<dyn Asker>>, dialog: bool) -> Result<Self> {
        let tools = config.tools()?;
        let settings = Settings { asker, ..config.sessions(dialog).await? };
        // A person's terminals are outside the sandbox, so they are a way out of it.
        let mut hosts: Vec<Arc<dyn Host>> = Vec::new();
        if !config.is_sandboxed() {
            hosts.push(Arc::new(RemoteHost::shared(config.socket_location())));
        }
        if config.offers_external() {
            hosts.extend(external::hosts());
        }
        let listener = if config.http { Some(Listener::bind(config).await?) } else { None };
        Ok(Self { mcp: mcp::Server::new(tools, Workspace::new(settings, hosts))?, listener })
    }

    /// Serves until `stop`, or until the stdio client leaves, and then ends all that it started.
    pub async fn serve(self, stop: CancellationToken) -> Result<()> {
        let workspace = self.mcp.workspace.clone();
        let publication =
            workspace.publish(self.mcp.settings.readonly, self.mcp.audit.clone()).inspect_err(|error| {
                tracing::warn!("`ls`, `attach` and `view` will not see this server: {error}")
            });
        let served = match self.listener {
            Some(listener) => listener.serve(self.mcp, stop).await,
            None => mcp::serve_stdio(self.mcp, stop).await,
        };
        workspace.shut_down().await;
        if let Ok(publication) = publication {
            publication.finish().await;
        }
        os::tidy_runtime_dir();
        served
    }
}
