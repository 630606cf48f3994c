//! A port on loopback that serves one of our pages.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use axum::Router;
use axum::extract::Request;
use axum::http::header::HeaderName;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::http_guard::is_same_origin_localhost;
use crate::os::user;
use crate::task::blocking;

/// Styles may be inline because xterm.js writes its colours and cell sizes into style elements. They
/// can load nothing.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
    connect-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

const HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub struct Site {
    pub address: SocketAddr,
    /// Whether the system can tell which user owns a socket.
    pub can_identify_users: bool,
}

impl Site {
    pub async fn bind(port: u16) -> io::Result<(Self, TcpListener)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let address = listener.local_addr()?;
        let can_identify_users =
            blocking(move || user::is_ours(address, None)).await.map_err(io::Error::other)?;
        Ok((Self { address, can_identify_users }, listener))
    }

    /// Refuses another user, as far as the system can tell.
    pub async fn check_user(&self, theirs: SocketAddr) -> Result<(), (StatusCode, &'static str)> {
        let ours = Some(self.address);
        if self.can_identify_users && !blocking(move || user::is_ours(theirs, ours)).await.unwrap_or(false) {
            return Err((StatusCode::FORBIDDEN, "Only the user who ran terminal-mcp may open this page."));
        }
        Ok(())
    }
}

pub async fn serve(listener: TcpListener, routes: Router) -> io::Result<()> {
    // An echo is a few bytes, which Nagle's algorithm would hold back.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, routes.layer(from_fn(guard)).into_make_service_with_connect_info::<SocketAddr>())
        .await
}

/// Refuses other sites, even one whose name resolves to 127.0.0.1, and adds the security headers.
async fn guard(request: Request, next: Next) -> Response {
    let mut response = if is_same_origin_localhost(request.headers()) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "Open this page as 127.0.0.1 or localhost.").into_response()
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
