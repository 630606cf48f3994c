//! The one way out under `allowlist`: an HTTP proxy that connects to allowed hosts only.
//!
//! The sandbox has no other network, so a program that ignores the proxy variables reaches nothing.
//! TLS passes through unopened.

mod allowlist;
mod request;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use allowlist::Allowlist;
use request::Request;
use term::error::{Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::timeout;

/// Starts each line that we add to a session's output.
pub const NOTICE: &str = "terminal-mcp sandbox:";

/// Each connection costs the server two descriptors. Those past the limit wait their turn.
const MAX_CONNECTIONS: usize = 256;
/// Room for large cookies and tokens.
const MAX_HEAD_BYTES: usize = 64 * 1024;
/// The limit on reading a client's request, and again on connecting to the host.
const IO_TIMEOUT: Duration = Duration::from_secs(30);
/// A package manager asks for one host hundreds of times at once, so a notice is not repeated within this
/// time.
const NOTICE_INTERVAL: Duration = Duration::from_secs(1);
/// After a failed accept, which means that descriptors have run out.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// Where a proxy listens, and how it tells the session of a refusal.
pub struct ProxySocket {
    pub listener: std::net::TcpListener,
    pub notify: Box<dyn Fn(&str) + Send + Sync>,
}

/// Serves until it is dropped, which also ends its connections.
pub struct Proxy {
    _stop: oneshot::Sender<()>,
}

impl Proxy {
    /// `listen` runs on the proxy's thread, so it may wait for the sandbox to start.
    pub fn start(
        allowlist: Allowlist,
        listen: impl FnOnce() -> Option<ProxySocket> + Send + 'static,
    ) -> Result<Self> {
        let (stop, stopped) = oneshot::channel();
        let run = move || -> std::io::Result<()> {
            let Some(ProxySocket { listener, notify }) = listen() else { return Ok(()) };
            listener.set_nonblocking(true)?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let handler = Arc::new(Handler { allowlist, notify, last_notice: parking_lot::Mutex::default() });
            let result = runtime.block_on(async {
                tokio::select! {
                    () = accept(TcpListener::from_std(listener)?, handler) => Ok(()),
                    _ = stopped => Ok(()),
                }
            });
            // A name lookup cannot be cancelled, and is not worth waiting for.
            runtime.shutdown_background();
            result
        };
        std::thread::Builder::new()
            .name("sandbox-proxy".into())
            .spawn(move || {
                run().inspect_err(|cause| tracing::error!("The sandbox's proxy stopped: {cause}."))
            })
            .map_err(|cause| Error::io("start the sandbox's proxy", cause))?;
        Ok(Self { _stop: stop })
    }
}

async fn accept(listener: TcpListener, handler: Arc<Handler>) {
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(permit) = permits.clone().acquire_owned().await {
        let Ok((client, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            continue;
        };
        let handler = handler.clone();
        tokio::spawn(async move {
            // A broken connection is for the client and the host to handle.
            let _ = handler.serve(client).await;
            drop(permit);
        });
    }
}

struct Handler {
    allowlist: Allowlist,
    notify: Box<dyn Fn(&str) + Send + Sync>,
    last_notice: parking_lot::Mutex<Option<(String, Instant)>>,
}

/// An HTTP status, and why.
type Refusal = (u16, String);

impl Handler {
    async fn serve(&self, mut client: TcpStream) -> std::io::Result<()> {
        let opened = match timeout(IO_TIMEOUT, read_request(&mut client)).await?? {
            Ok(request) => self.connect(&request).await.map(|host| (request, host)),
            Err(cause) => Err((400, cause.to_owned())),
        };
        match opened {
            Ok((request, mut host)) => {
                client.set_nodelay(true)?;
                host.set_nodelay(true)?;
                if request.is_tunnel {
                    client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
                }
                host.write_all(&request.forward).await?;
                tokio::io::copy_bidirectional(&mut client, &mut host).await?;
            }
            Err((status, cause)) => {
                // Some clients show the status line and some the body.
                let text = format!("{NOTICE} {cause}");
                let length = text.len() + 1;
                let headers =
                    format!("Content-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close");
                client
                    .write_all(format!("HTTP/1.1 {status} {text}\r\n{headers}\r\n\r\n{text}\n").as_bytes())
                    .await?;
                client.shutdown().await?;
                // Closing on an unread body resets the connection, and the answer would be lost.
                timeout(IO_TIMEOUT, tokio::io::copy(&mut client, &mut tokio::io::sink())).await??;
            }
        }
        Ok(())
    }

    async fn connect(&self, request: &Request) -> Result<TcpStream, Refusal> {
        let Request { host, port, .. } = request;
        if !self.allowlist.allows(host) {
            return Err(self.refuse(request, format!("{host} is not in allowedDomains")));
        }
        let unreachable = |cause: std::io::Error| (502, format!("could not reach {host}:{port}: {cause}"));
        // The addresses that were checked are the ones dialled: a second lookup might give others.
        let mut addresses = allowlist::lookup(host, *port).await.map_err(unreachable)?;
        addresses.retain(|address| self.allowlist.allows_address(host, address.ip()));
        if addresses.is_empty() {
            return Err(self
                .refuse(request, format!("{host} leads to a local address that is not in allowedDomains")));
        }
        let connected = timeout(IO_TIMEOUT, TcpStream::connect(&addresses[..])).await;
        connected.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(unreachable)
    }

    fn refuse(&self, request: &Request, cause: String) -> Refusal {
        let mut last = self.last_notice.lock();
        if !last.as_ref().is_some_and(|(notice, when)| *notice == cause && when.elapsed() < NOTICE_INTERVAL) {
            tracing::warn!("The sandbox refused a connection: {cause}.");
            // For a refused tunnel, curl and git show the number 403 and nothing else.
            if request.is_tunnel {
                (self.notify)(&cause);
            }
            *last = Some((cause.clone(), Instant::now()));
        }
        (403, cause)
    }
}

async fn read_request(client: &mut TcpStream) -> std::io::Result<Result<Request, &'static str>> {
    let mut bytes = Vec::with_capacity(4096);
    while bytes.len() < MAX_HEAD_BYTES {
        if client.read_buf(&mut bytes).await? == 0 {
            return Err(std::io::ErrorKind::UnexpectedEof.into());
        }
        if let Some(parsed) = Request::parse(&bytes).transpose() {
            return Ok(parsed);
        }
    }
    Ok(Err("the request's headers are too long"))
}
