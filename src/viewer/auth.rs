//! Authentication for the page. It can type into shells, and nothing else protects them.
//!
//! The secret in the URL is exchanged once for a token, so the copies in a browser's history and in the
//! terminal's scrollback are useless. The token is sent in a header, because a cookie would also go
//! to every other port on this host.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::HeaderName;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;

use crate::http_guard::{Bearer, has_token, is_same_origin_localhost};
use crate::os::{random_hex, user};
use crate::task::blocking;

const SECRET_BYTES: usize = 16;
const MAX_UNUSED_SECRETS: usize = 8;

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

pub struct Auth {
    /// Those that have not been used, oldest first.
    secrets: Mutex<Vec<String>>,
    token: String,
    address: SocketAddr,
    /// Whether the system can tell which user owns a socket.
    can_identify_users: bool,
    offer: fn(&str),
}

impl Auth {
    pub fn new(address: SocketAddr, can_identify_users: bool, offer: fn(&str)) -> Self {
        Self {
            secrets: Mutex::default(),
            token: random_hex(SECRET_BYTES),
            address,
            can_identify_users,
            offer,
        }
    }

    /// The secret is after the `#`, which is not sent: a preview or a prefetch cannot use it up.
    pub fn new_url(&self) -> String {
        let secret = random_hex(SECRET_BYTES);
        let url = format!("http://{}/#{secret}", self.address);
        let mut secrets = self.secrets.lock();
        if secrets.len() == MAX_UNUSED_SECRETS {
            secrets.remove(0);
        }
        secrets.push(secret);
        url
    }

    /// Other users can read a secret in the browser's command line. They must not even use it up.
    async fn check_user(&self, theirs: SocketAddr) -> Result<(), (StatusCode, &'static str)> {
        let ours = self.address;
        if self.can_identify_users
            && !blocking(move || user::is_ours(theirs, Some(ours))).await.unwrap_or(false)
        {
            return Err((
                StatusCode::FORBIDDEN,
                "Only the user who ran terminal-mcp view may open this page.",
            ));
        }
        Ok(())
    }
}

/// Exchanges a secret for the token.
pub async fn enter(
    State(auth): State<Arc<Auth>>,
    ConnectInfo(theirs): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
) -> axum::response::Result<String> {
    auth.check_user(theirs).await?;
    let used = auth.secrets.lock().extract_if(.., |secret| has_token(&headers, secret, Bearer::Exact)).next();
    Ok(used.map(|_| auth.token.clone()).ok_or(StatusCode::UNAUTHORIZED)?)
}

/// For a visitor who is locked out. The new address goes to the person who ran `view`, never to the visitor.
pub async fn renew(
    State(auth): State<Arc<Auth>>,
    ConnectInfo(theirs): ConnectInfo<SocketAddr>,
) -> axum::response::Result<()> {
    auth.check_user(theirs).await?;
    if auth.secrets.lock().is_empty() {
        (auth.offer)(&auth.new_url());
    }
    Ok(())
}

/// Refuses requests without the token.
pub async fn require_token(State(auth): State<Arc<Auth>>, request: Request, next: Next) -> Response {
    if has_token(request.headers(), &auth.token, Bearer::Exact) {
        next.run(request).await
    } else {
        StatusCode::UNAUTHORIZED.into_response()
    }
}

/// Refuses other sites, even one whose name resolves to 127.0.0.1, and adds the security headers.
pub async fn guard(request: Request, next: Next) -> Response {
    let mut response = if is_same_origin_localhost(request.headers()) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "Open this page as 127.0.0.1 or localhost.").into_response()
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
