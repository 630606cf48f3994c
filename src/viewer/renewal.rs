//! How a second `view` on the same port gets a new address from the first.
//!
//! It asks on a socket in the private folder, since anyone on the machine can reach the port.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use term::error::{Error, Result};

use super::auth::Auth;
use crate::ipc::{Connection, Socket, SocketLocation};

const TIMEOUT: Duration = Duration::from_secs(3);

/// The flags that decide what a page can see and do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    pub readonly: bool,
    pub socket: Option<PathBuf>,
}

fn name(port: u16) -> String {
    format!("view-{port}")
}

pub fn listen(port: u16) -> Result<Socket> {
    SocketLocation::Folder.listen(&name(port))
}

/// It never returns.
pub async fn serve((mut listener, _claim): Socket, auth: &Auth, scope: &Scope) {
    loop {
        let mut connection = Connection::accept(&mut listener).await;
        let answer = async {
            let theirs: Scope = connection.receive_json().await?;
            connection.send(&(theirs == *scope).then(|| auth.new_url())).await
        };
        let _ = tokio::time::timeout(TIMEOUT, answer).await;
    }
}

/// None if no `view` of this user answers for that port.
pub async fn ask(port: u16, scope: &Scope) -> Option<Result<String>> {
    let asking = async {
        let mut connection = Connection::connect(&SocketLocation::Folder.path(&name(port))?).await?;
        connection.send(scope).await?;
        connection.receive_json::<Option<String>>().await
    };
    let url = tokio::time::timeout(TIMEOUT, asking).await.ok()?.ok()?;
    let message = "was started with another --readonly or --socket. Stop it, or give another --port.";
    Some(url.ok_or_else(|| Error::invalid(format!("The view on port {port} {message}"))))
}
