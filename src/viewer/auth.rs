//! Authentication for the page. It can type into shells, and nothing else protects them.
//!
//! The secret in the URL is exchanged once for a token, so the copies in a browser's history and in the
//! terminal's scrollback are useless. The token is sent in a header, because a cookie would also go
//! to every other port on this host.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;

use super::site::Site;
use crate::http_guard::has_token;
use crate::os::random_hex;

const SECRET_BYTES: usize = 16;
const MAX_UNUSED_SECRETS: usize = 8;

pub struct Auth {
    /// Those that have not been used, oldest first.
    secrets: Mutex<Vec<String>>,
    token: String,
    site: Site,
    offer: fn(&str),
}

impl Auth {
    pub fn new(site: Site, offer: fn(&str)) -> Self {
        Self { secrets: Mutex::default(), token: random_hex(SECRET_BYTES), site, offer }
    }

    /// The secret is after the `#`, which is not sent: a preview or a prefetch cannot use it up.
    pub fn new_url(&self) -> String {
        let secret = random_hex(SECRET_BYTES);
        let url = format!("http://{}/#{secret}", self.site.address);
        let mut secrets = self.secrets.lock();
        if secrets.len() == MAX_UNUSED_SECRETS {
            secrets.remove(0);
        }
        secrets.push(secret);
        url
    }
}

/// Exchanges a secret for the token. Other users can read a secret in the browser's command line, and must
/// not even use it up.
pub async fn enter(
    State(auth): State<Arc<Auth>>,
    ConnectInfo(theirs): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
) -> axum::response::Result<String> {
    auth.site.check_user(theirs).await?;
    let used = auth.secrets.lock().extract_if(.., |secret| has_token(&headers, secret)).next();
    Ok(used.map(|_| auth.token.clone()).ok_or(StatusCode::UNAUTHORIZED)?)
}

/// For a visitor who is locked out. The new address goes to the person who ran `view`, never to the visitor.
pub async fn renew(
    State(auth): State<Arc<Auth>>,
    ConnectInfo(theirs): ConnectInfo<SocketAddr>,
) -> axum::response::Result<()> {
    auth.site.check_user(theirs).await?;
    if auth.secrets.lock().is_empty() {
        (auth.offer)(&auth.new_url());
    }
    Ok(())
}

/// Refuses requests without the token.
pub async fn require_token(State(auth): State<Arc<Auth>>, request: Request, next: Next) -> Response {
    if has_token(request.headers(), &auth.token) {
        next.run(request).await
    } else {
        StatusCode::UNAUTHORIZED.into_response()
    }
}
