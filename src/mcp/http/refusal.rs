//! A request that is not served: an HTTP status, with a JSON-RPC error that says why and what to do.

use axum::Json;
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use term::error::without_middle;

use crate::mcp::message::Rejection;

/// Those that come from rmcp quote the request.
const MAX_MESSAGE_BYTES: usize = 1000;

pub struct Refusal(pub StatusCode, pub Rejection);

impl Refusal {
    pub fn new(status: StatusCode, why: impl Into<String>) -> Self {
        Self(status, Rejection::new(None, without_middle(&why.into(), MAX_MESSAGE_BYTES)))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, rejection) = self;
        tracing::debug!("answered {status}: {}", rejection.why);
        let mut response = (status, Json(rejection.to_json())).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
