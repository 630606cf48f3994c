//! The folders that the user's own shell adds to PATH.
//!
//! A desktop client passes a bare PATH, and only an interactive shell reads the user's files. Without
//! this, no one-shot command, and no session with another shell, would find Homebrew's or nvm's programs.

use std::time::{Duration, Instant};

use engine::shell::{Dialect, MULTIPLEXER_SIGNS, START_TRIES, quote_word};

use crate::exec::{Capture, ExecSpec};
use crate::os::Owner;
use crate::process::{SessionSpec, Shell};
use crate::{exec, process};

/// Start-up files that take longer are taken to hang.
const TIMEOUT: Duration = Duration::from_secs(5);
/// Sets the answer apart from what start-up files print.
const LABEL: &str = "terminal-mcp-path=";
const SYSTEM_FOLDERS: &[&str] = &["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin"];

/// Whether a session with `spec` gets those folders by reading the same files itself.
pub fn is_read_by(spec: &SessionSpec) -> bool {
    let is_bash = |shell: Option<String>| shell.is_none_or(|it| Dialect::of(&it) == Some(Dialect::Bash));
    spec.command.is_none() && is_bash(spec.shell.clone()) && is_bash(Shell::persons())
}

/// Our PATH with those folders, or None if there is nothing to add.
pub async fn ask(defaults: &SessionSpec) -> Option<String> {
    if !defaults.rc || cfg!(windows) {
        return None;
    }
    let own = Shell::persons().unwrap_or("bash".into());
    let login = match Dialect::of(&own) {
        // On Linux the desktop has read the login files, and those need not lead to .bashrc.
        Some(Dialect::Bash | Dialect::Posix) if !cfg!(target_os = "macos") => "",
        Some(Dialect::PowerShell) => return None,
        // The C shells take -l only alone.
        None if own.ends_with("csh") => "",
        _ => "-l",
    };
    let command = format!("exec {} {login} -i -c 'printf {LABEL}; /usr/bin/printenv PATH'", quote_word(&own));
    let end = Instant::now() + TIMEOUT;
    for more in START_TRIES {
        let env = MULTIPLEXER_SIGNS.iter().chain(*more).map(|&(name, it)| (name.into(), Some(it.into())));
        // The sandbox stays, since a command inside it may have been allowed to edit those files.
        let place = SessionSpec { shell: Some("/bin/sh".into()), env: env.collect(), ..defaults.clone() };
        let spec = ExecSpec { timeout: TIMEOUT, ..ExecSpec::new(command.clone(), place, Capture::Raw) };
        let outcome = exec::start(spec, Owner::process().child()).await.ok()?.outcome().await.ok()?;
        match outcome.output.render(|_| String::new()).rsplit_once(LABEL) {
            Some((_, theirs)) => {
                return merge(&process::variable("PATH").unwrap_or_default(), theirs.lines().next()?);
            }
            None if Instant::now() >= end => break,
            None => {}
        }
    }
    None
}

/// The new folders come before the system's, but after any that our client put first, such as a virtual
/// environment's.
fn merge(ours: &str, theirs: &str) -> Option<String> {
    let ours = Vec::from_iter(ours.split(':').filter(|folder| !folder.is_empty()));
    let added = Vec::from_iter(theirs.split(':').filter(|it| it.starts_with('/') && !ours.contains(it)));
    let (first, system) =
        ours.split_at(ours.iter().position(|it| SYSTEM_FOLDERS.contains(it)).unwrap_or(ours.len()));
    (!added.is_empty()).then(|| [first, &added, system].concat().join(":"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_folders_go_between_the_clients_and_the_systems() {
        let merged = merge("/venv:/usr/bin:/bin", "/nvm:/bin:.:/venv:/brew");
        assert_eq!(merged.as_deref(), Some("/venv:/nvm:/brew:/usr/bin:/bin"));
        assert_eq!(merge("", "/nvm:/bin").as_deref(), Some("/nvm:/bin"));
        assert_eq!(merge("/a:/bin", "/bin:/a"), None);
    }
}
