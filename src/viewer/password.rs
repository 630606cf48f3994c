//! A page on which a person answers one password prompt.
//!
//! Its address passes through a client, so it proves nothing. A visitor must be our own user or, where the
//! system cannot tell, give a code that the person was shown.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Result as Answer;
use axum::routing::{get, post};
use axum::{Json, Router};
use engine::protocol::{Op, Overview, Reply};
use parking_lot::Mutex;
use serde_json::{Value, json};
use term::error::{Error, Result};
use tokio_util::task::AbortOnDropHandle;

use super::files;
use super::site::{self, Site};
use crate::guard::ask::legible;
use crate::http_guard::has_token;
use crate::os::random_hex;
use crate::workspace::{Handle, Workspace};

const MAX_OPEN: usize = 64;
const GONE: (StatusCode, &str) = (StatusCode::GONE, "That prompt is no longer waiting. Nothing was sent.");

/// It keeps its port, so that nobody else can serve an old address.
pub struct PasswordPage {
    shared: Arc<Shared>,
    _serving: AbortOnDropHandle<()>,
}

struct Shared {
    workspace: Arc<Workspace>,
    site: Site,
    open: Mutex<VecDeque<Link>>,
}

/// The way to one command's prompt.
#[derive(Clone)]
pub struct Link {
    pub id: String,
    pub url: String,
    /// What the visitor must give, if the system cannot tell who they are.
    pub code: Option<String>,
    about: String,
    session: Handle,
    commands_revision: u64,
}

impl PasswordPage {
    pub async fn start(workspace: Arc<Workspace>) -> Result<Self> {
        let (site, listener) =
            Site::bind(0).await.map_err(|error| Error::io("serve the page for a password", error))?;
        let shared = Arc::new(Shared { workspace, site, open: Mutex::default() });
        let routes = Router::new()
            .route("/prompt/{id}", get(prompt))
            .route("/prompt/{id}/{prompt}", post(send))
            .with_state(shared.clone())
            .merge(files::routes(files::PASSWORD));
        let serving = tokio::spawn(async { drop(site::serve(listener, routes).await) });
        Ok(Self { shared, _serving: AbortOnDropHandle::new(serving) })
    }

    /// `now` has the prompt, and `about` tells the person who is asking.
    pub fn open(&self, session: Handle, now: &Overview, about: String) -> Link {
        let id = random_hex(8);
        let url = format!("http://{}/#{id}", self.shared.site.address);
        let code = (!self.shared.site.can_identify_users).then(|| random_hex(5));
        let link = Link { id, url, code, about, session, commands_revision: now.commands_revision };
        let mut open = self.shared.open.lock();
        open.truncate(MAX_OPEN - 1);
        open.push_front(link.clone());
        link
    }

    /// Whether it has been neither answered nor closed.
    pub fn is_open(&self, id: &str) -> bool {
        self.shared.open.lock().iter().any(|link| link.id == id)
    }

    pub fn close(&self, id: &str) {
        self.shared.open.lock().retain(|link| link.id != id);
    }
}

impl Shared {
    async fn admit(&self, id: &str, theirs: SocketAddr, headers: &HeaderMap) -> Answer<Link> {
        let link = self.open.lock().iter().find(|link| link.id == id).cloned().ok_or(GONE)?;
        self.site.check_user(theirs).await?;
        if link.code.as_ref().is_some_and(|code| !has_token(headers, code)) {
            return Err((StatusCode::UNAUTHORIZED, "Enter the code that came with this address.").into());
        }
        Ok(link)
    }

    async fn call(&self, link: &Link, op: Op) -> Answer<Reply> {
        let reply = self.workspace.call_once(&link.session, op).await;
        Ok(reply.map_err(|error| (StatusCode::CONFLICT, error.to_string()))?)
    }
}

async fn prompt(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(theirs): ConnectInfo<SocketAddr>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Answer<Json<Value>> {
    let link = shared.admit(&id, theirs, &headers).await?;
    match shared.call(&link, Op::Overview { ports: false }).await? {
        Reply::Overview(Overview { prompt: Some(prompt), commands_revision, .. })
            if prompt.is_password && commands_revision == link.commands_revision =>
        {
            Ok(Json(json!({"id": prompt.id, "line": legible(&prompt.line), "about": link.about})))
        }
        _ => Err(GONE)?,
    }
}

async fn send(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(theirs): ConnectInfo<SocketAddr>,
    Path((id, prompt)): Path<(String, u64)>,
    headers: HeaderMap,
    text: String,
) -> Answer<()> {
    let link = shared.admit(&id, theirs, &headers).await?;
    shared.call(&link, Op::Password { prompt, text }).await?;
    shared.open.lock().retain(|link| link.id != id);
    Ok(())
}
