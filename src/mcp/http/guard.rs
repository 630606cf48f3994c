//! Authentication. Every request of every route passes here before its body is read.

use std::sync::Arc;

use axum::extract::{Extension, Request, State};
use axum::http::header::{HeaderMap, HeaderValue};
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::HEALTH_PATH;
use super::connection::Peer;
use super::refusal::Refusal;
use crate::http_guard::{AllowedHosts, has_token};

pub struct Guard {
    pub hosts: AllowedHosts,
    pub credential: Credential,
}

/// What a client must present.
pub enum Credential {
    Token(String),
    SameUser,
    Nothing,
}

pub async fn check(
    State(guard): State<Arc<Guard>>,
    Extension(peer): Extension<Arc<Peer>>,
    mut request: Request,
    next: Next,
) -> Response {
    let origin = request.headers().get(header::ORIGIN).cloned();
    let mut response = if let Err(why) = guard.hosts.check(request.headers()) {
        return close_connection(Refusal::new(StatusCode::FORBIDDEN, why).into_response());
    } else if origin.is_some() && request.method() == Method::OPTIONS {
        close_connection(preflight(request.headers()))
    } else if request.uri().path() == HEALTH_PATH {
        close_connection(next.run(request).await)
    } else if let Err(refusal) = guard.authenticate(request.headers(), &peer).await {
        close_connection(refusal.into_response())
    } else {
        peer.set_authenticated();
        // rmcp hands the headers on to every call.
        request.headers_mut().remove(header::AUTHORIZATION);
        next.run(request).await
    };
    if let Some(origin) = origin {
        let headers = response.headers_mut();
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("Mcp-Session-Id"));
        headers.insert(header::VARY, HeaderValue::from_static("Origin"));
    }
    response
}

impl Guard {
    async fn authenticate(&self, headers: &HeaderMap, peer: &Peer) -> Result<(), Refusal> {
        match &self.credential {
            Credential::Token(token) if !has_token(headers, token) => Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`.",
            )),
            Credential::SameUser if !peer.is_same_user().await => Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "Only the user who started this server may use it. To let others in, start it with \
                 --token-file or TERMINAL_MCP_TOKEN.",
            )),
            _ => Ok(()),
        }
    }
}

/// Answers a CORS preflight, which a browser sends with no token before an allowed page's request.
fn preflight(headers: &HeaderMap) -> Response {
    let wanted = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let allowed = wanted.map(|wanted| [(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted)]);
    (StatusCode::NO_CONTENT, [(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE")], allowed, ())
        .into_response()
}

/// Only an authenticated client keeps its connection.
fn close_connection(response: Response) -> Response {
    ([(header::CONNECTION, "close")], response).into_response()
}
