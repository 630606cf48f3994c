//! What the settings come to, for each part of the product.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use term::error::{Error, Result};
use term::screen::Size;

use super::tell;
use crate::config::Config;
use crate::guard::audit::Audit;
use crate::host::RemoteHost;
use crate::host::daemon::KeepSettings;
use crate::ipc::SocketLocation;
use crate::process::{SessionSpec, Shell};
use crate::sandbox::{Policy, Sandbox};
use crate::task::blocking;
use crate::workspace::Workspace;
use crate::{mcp, os, process, recording, sandbox, workspace};

impl Config {
    /// `dialog`: a person is there to review the default sandbox policy.
    pub async fn sessions(&self, dialog: bool) -> Result<workspace::Settings> {
        let here = process::current_dir();
        let cwd = self.cwd.as_deref().filter(|dir| !dir.is_empty());
        // Desktop clients start us in `/`, which is no place to work. A sandbox is never given the home
        // folder unasked.
        let home = process::own_environment()
            .home_dir()
            .filter(|home| here.parent().is_none() && home.is_dir() && !self.is_sandboxed());
        let cwd = cwd
            .map_or(Ok(home.unwrap_or(here.clone())), |dir| process::existing_dir(dir, &here))
            .map_err(|it| self.blame("cwd", flag_error("--cwd", it)))?;

        let env = process::own_environment();
        let found = self.shell.as_deref().map(|name| Shell::find(Some(name), env.all(), &here)).transpose();
        let shell =
            found.map_err(|error| self.blame("shell", flag_error("--shell (or MCP_SHELL)", error)))?;
        let rules = self.load_rules()?;
        let defaults = SessionSpec {
            guards: self.guards()?,
            rules: rules.clone(),
            shell: shell.map(|shell| shell.path.to_string_lossy().into_owned()),
            sandbox: self
                .open_sandbox(&cwd, dialog, rules.as_ref().and_then(|it| it.path().cloned()))
                .await?,
            size: Size { cols: self.cols, rows: self.rows },
            scrollback: self.scrollback,
            rc: !self.no_rc,
            record: self.record.map(|mode| recording::Options {
                mode,
                commands_count: false,
                ..self.recording()
            }),
            record_dir: self.recording().dir,
            ..SessionSpec::new(cwd)
        };
        let by_default = self.keep && !self.readonly;
        Ok(workspace::Settings {
            keep: Some(KeepSettings { by_default, keep_for: self.keep_for }),
            defaults,
            headless: self.headless,
            tighten: crate::config::tighten,
            asker: None,
            max_sessions: self.max_sessions,
            idle_timeout: Some(self.session_idle_timeout).filter(|limit| !limit.is_zero()),
        })
    }

    pub fn socket_location(&self) -> SocketLocation {
        SocketLocation::new(self.socket.as_deref())
    }

    /// A workspace of the sessions in other processes, for a person to join.
    pub fn other_processes(&self) -> Result<Arc<Workspace>> {
        // An unusable folder is an error, and not one warning among the sessions.
        self.socket_location().path("")?;
        Ok(Workspace::new(Default::default(), vec![Arc::new(RemoteHost::all(self.socket_location()))]))
    }

    async fn open_sandbox(
        &self,
        cwd: &Path,
        dialog: bool,
        rules: Option<PathBuf>,
    ) -> Result<Option<Arc<Sandbox>>> {
        if !self.is_sandboxed() {
            return Ok(None);
        }
        // Only what exists can be hidden.
        if let Some(log) = &self.audit_log {
            Audit::open(log, &SessionSpec::new(cwd.to_owned()))?;
        }
        let files = [&self.token_file, &self.audit_log, &self.socket].into_iter().flatten();
        let private: Vec<_> = files
            .map(|file| process::expand(file, &process::current_dir()))
            .chain(os::private_dirs()?)
            .collect();
        let (policy, cwd, named) = (self.load_policy()?, cwd.to_owned(), self.config.clone());
        let sandbox = blocking(move || {
            let policy = match policy {
                Some(policy) => policy,
                // On Windows it would show limits that nothing enforces.
                None if dialog && !cfg!(windows) => sandbox::dialog(Policy::default())?,
                None => Policy::default(),
            };
            let policy = policy.with_read_only(rules.as_deref()).with_read_only(named.as_deref());
            Sandbox::new(policy, &cwd, &private, &process::own_environment())
        })
        .await??;
        for warning in sandbox.warnings() {
            tell(format_args!("terminal-mcp: warning: {warning}"));
        }
        Ok(Some(Arc::new(sandbox)))
    }

    pub fn recording(&self) -> recording::Options {
        let defaults = recording::default_options();
        recording::Options {
            idle_time_limit: self.idle_time_limit,
            max_duration: self.max_duration,
            inactivity_timeout: self.inactivity_timeout,
            dir: self.record_dir.clone().unwrap_or(defaults.dir.clone()),
            ..defaults
        }
    }

    pub fn tools(&self) -> Result<mcp::Settings> {
        let tools = self.tools.as_deref().map(str::parse).transpose();
        let here = process::current_dir();
        let is_no_project =
            here.parent().is_none() || Some(&here) == process::own_environment().home_dir().as_ref();
        Ok(mcp::Settings {
            prefer_roots: self.cwd.as_deref().is_none_or(str::is_empty)
                && is_no_project
                && !self.is_sandboxed(),
            timeout: self.timeout.filter(|time| !time.is_zero()),
            readonly: self.readonly,
            tools: tools
                .map_err(|error| self.blame("tools", flag_error("--tools", error)))?
                .unwrap_or_default(),
            recording: self.recording(),
            audit_log: self.audit_log.clone(),
        })
    }
}

fn flag_error(flag: &str, error: Error) -> Error {
    Error::invalid(format!("{flag}: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_defaults_are_the_same_as_in_the_library() {
        let config = crate::config::resolve(&[], &Default::default()).unwrap();
        assert_eq!(Size { cols: config.cols, rows: config.rows }, Size::DEFAULT);
        assert_eq!((config.scrollback, config.keep_for), (SessionSpec::SCROLLBACK, KeepSettings::KEEP_FOR));
        assert_eq!(format!("{:?}", config.recording()), format!("{:?}", recording::default_options()));
    }
}
