//! Whether a command would run where its client means it to: on that host, in that shell and directory.

use std::path::Path;

use super::{Author, ShellDriver};
use crate::input::Change;
use crate::protocol::{ClientId, Directory, Lost, ShellId, Status};
use crate::shell::Dialect;

/// What a client means a command for.
#[derive(Debug, Clone, Default)]
pub struct Aim {
    pub client: ClientId,
    /// The status in its last reply. None if it has not used the session.
    pub told: Option<Status>,
    /// See [`crate::protocol::Run::local`].
    pub local: Option<bool>,
    pub cwd: Option<Directory>,
    pub stdin: Option<Vec<u8>>,
    /// The command with its secrets masked, as those that connected are remembered.
    pub text: String,
}

impl ShellDriver {
    pub fn host(&self) -> Option<String> {
        self.nesting.host()
    }

    /// Whether the session was started as a connection, and has yet to show a shell.
    pub(super) fn is_connecting(&self) -> bool {
        self.current_shell() == ShellId::ROOT && self.connection.is_some()
    }

    /// The connection that `client`, which was `told` that status, has lost and not yet replaced.
    pub fn lost(&self, told: Option<&Status>, client: ClientId) -> Option<Lost> {
        // A session that was started as a connection is never meant to be anything else.
        if let Some(command) = self.connection.as_ref().filter(|_| self.exited) {
            return Some(Lost { shell: ShellId::ROOT, host: String::new(), commands: vec![command.clone()] });
        }
        match &told?.lost {
            Some(lost) if !self.nesting.has_reconnected(lost, client) => Some(lost.clone()),
            _ => self.nesting.loss_of(told?.shell, client).cloned(),
        }
    }

    /// Refuses a command, or text at a prompt, that would go elsewhere than `aim`.
    pub fn check_place(&self, aim: &Aim) -> Result<(), Change> {
        let is_far = self.host().is_some();
        let told = aim.told.as_ref();
        let knows_loss = told.is_some_and(|told| told.lost.is_some());
        let lost = self.lost(told, aim.client);
        match (&lost, aim.local) {
            (_, Some(true)) if is_far => return Err(Change::NotLocal),
            (None, _) | (_, Some(true)) => {}
            (_, Some(false)) if is_far && knows_loss => {}
            (Some(lost), _) if lost.is_repeated_by(&aim.text) => {}
            (Some(_), _) => return Err(Change::ConnectionLost),
        }
        // A client that has yet to hear of the loss was last told of a shell that it no longer means.
        let Some(told) = told.filter(|_| lost.is_none() || knows_loss) else { return Ok(()) };
        self.check_shell(told.shell, aim.client)?;
        if aim.cwd.is_none() && self.others_moved(told, aim.client) {
            Err(Change::DirChanged)
        } else {
            Ok(())
        }
    }

    /// Whether someone else has changed the shell's directory since `client` was `told` that status.
    fn others_moved(&self, told: &Status, client: ClientId) -> bool {
        let Some((command, author)) = self.top().and_then(|shell| shell.moved_by) else { return false };
        told.command_id <= Some(command)
            && author != Author::Client(client)
            && told.cwd.as_deref().is_some_and(|dir| Some(dir) != self.dir())
    }

    /// The command that takes the innermost shell from `now` to the directory of `aim`. None if it is there.
    pub fn change_dir(&self, now: Option<&Path>, aim: &Aim) -> Result<Option<String>, Change> {
        let Some(cwd) = &aim.cwd else { return Ok(None) };
        let is_far = self.host().is_some();
        if is_far && !cwd.given.starts_with('/') && cwd.given.get(1..2) != Some(":") {
            return Err(Change::RelativeDir);
        }
        let dir = cwd.path(is_far);
        let name = dir.to_string_lossy();
        let dialect = self.top().filter(|shell| !shell.is_running()).and_then(|shell| shell.dialect);
        Ok((now != Some(dir)).then(|| match dialect {
            Some(Dialect::PowerShell) => {
                format!("Set-Location -LiteralPath {}", crate::shell::quote_for_powershell(&name))
            }
            // A user's own `cd` may go to the nearest match of a folder that does not exist.
            Some(it @ (Dialect::Bash | Dialect::Zsh | Dialect::Fish)) => {
                format!("builtin cd {}", it.quote(&name))
            }
            // cmd, which has no hooks. No name on Windows has a double quote.
            None if cfg!(windows) && !is_far => format!("cd /d \"{}\"", name.replace('"', "")),
            Some(Dialect::Posix) | None => format!("cd {}", Dialect::Posix.quote(&name)),
        }))
    }
}
