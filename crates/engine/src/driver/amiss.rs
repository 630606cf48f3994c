//! What a command has left amiss in its shell, which the client would not learn from its output.

use super::ShellDriver;
use crate::protocol::Notice;
use crate::shell::Dialect;

impl ShellDriver {
    /// What there is to say of the top shell, until its next command.
    pub fn amiss(&self) -> &[Notice] {
        self.top().map_or(&[], |shell| &shell.amiss)
    }

    /// Takes a [`crate::shell::Mark::Amiss`].
    pub(super) fn found_amiss(&mut self, what: &str, detail: &str) {
        let Some(shell) = self.shells.last_mut() else { return };
        let notice = match what {
            "dir" => Notice::DirDeleted,
            "path" => Notice::PathLost { in_zsh: shell.dialect == Some(Dialect::Zsh) },
            "stdout" | "stderr" => Notice::Redirected { stream: what.into(), to: detail.into() },
            _ => return,
        };
        // One notice serves for both streams.
        let is_new = !shell.amiss.contains(&notice);
        match (shell.amiss.last_mut(), notice) {
            (Some(Notice::Redirected { stream, to }), Notice::Redirected { to: other, .. })
                if *to == other =>
            {
                *stream = "output".into();
            }
            (_, notice) if is_new => shell.amiss.push(notice),
            _ => {}
        }
    }

    /// A client writes for bash, so the first failure in any other shell names that shell.
    pub(super) fn command_failed(&mut self) {
        let Some(shell) = self.shells.last_mut() else { return };
        let name = match shell.dialect {
            Some(Dialect::Zsh) => "zsh",
            Some(Dialect::Posix) => "sh",
            Some(Dialect::Fish) => "fish",
            _ => return,
        };
        if !std::mem::replace(&mut shell.has_failed, true) {
            shell.amiss.push(Notice::NotBash(name.into()));
        }
    }
}
