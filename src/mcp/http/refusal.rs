//! A request that is not served: an HTTP status, with a JSON-RPC error that says why and what to do.

use axum::Json;
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use rmcp::model::ErrorCode;
use serde_json::Value;
use term::error::without_middle;

use crate::mcp::message::error_response;

/// Those that come from rmcp quote the request.
const MAX_MESSAGE_BYTES: usize = 1000;

pub struct Refusal {
    status: StatusCode,
    code: ErrorCode,
    message: String,
    id: Option<Value>,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            code: ErrorCode::INVALID_REQUEST,
            message: without_middle(&message.into(), MAX_MESSAGE_BYTES),
            id: None,
        }
    }

    pub fn with_code(self, code: ErrorCode) -> Self {
        Self { code, ..self }
    }

    pub fn with_id(self, id: Option<Value>) -> Self {
        Self { id, ..self }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        tracing::debug!("answered {}: {}", self.status, self.message);
        let body = error_response(self.id, self.code, &self.message);
        let mut response = (self.status, Json(body)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
