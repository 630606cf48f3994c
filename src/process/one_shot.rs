//! A shell that runs one command and ends.

use std::path::Path;

use engine::shell::{Dialect, quote_for_powershell};
use term::error::Result;

use super::{Folder, Shell};
use crate::os::{Env, Launch};

/// Linux takes 128 KB in one argument. Windows takes 32 KB in all, and quoting can double a command.
const MAX_ARGUMENT_BYTES: usize = if cfg!(windows) { 15_000 } else { 120_000 };

/// Left alone, PowerShell turns a program's code into 1, or for a file into 0. Before 7.2 it also takes
/// redirected stderr for a failure.
const POWERSHELL_EXIT: &str = "\n\nif (-not $?) { exit $(if ($LASTEXITCODE) { $LASTEXITCODE } \
    elseif ($Error.Count -and $Error[0].FullyQualifiedErrorId -like 'NativeCommandError*') { 0 } else { 1 }) }";
/// On Windows, what goes through a pipe is otherwise in the console's code page.
const POWERSHELL_UTF8: &str = "$OutputEncoding = [Console]::InputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)";
const COMMAND_VARIABLE: &str = "TERMINAL_MCP_COMMAND";

impl Shell {
    /// Whether `command` cannot be an argument, and takes [`Self::launch_file`].
    pub fn needs_file(&self, command: &str) -> bool {
        command.len() > MAX_ARGUMENT_BYTES || (self.is_cmd() && command.trim_end().contains('\n'))
    }

    pub fn launch_command(&self, command: &str, env: Env, cwd: &Path) -> Launch {
        let mut launch = self.launch(env, cwd);
        if self.is_cmd() {
            // cmd keeps the code page that it started with, so a second one runs the command. Delayed
            // expansion hands that over unparsed. /d skips AutoRun, and /s takes off the outer quotes only.
            let cmd = self.path.display();
            let line = format!(
                r#""%SystemRoot%\System32\chcp.com" 65001 >nul <nul & "{cmd}" /d /s /c "!{COMMAND_VARIABLE}!""#
            );
            launch.args.extend(["/d", "/v:on", "/s", "/c", &line].map(Into::into));
            launch.env.insert(COMMAND_VARIABLE.into(), command.trim_end().into());
        } else if self.is_powershell_on_windows() {
            launch.args.extend(run_text(&quote_for_powershell(&self.script(command))));
        } else {
            launch.args.extend(["-c".into(), self.script(command).into()]);
        }
        launch
    }

    /// `folder` must outlive the program.
    pub fn launch_file(&self, command: &str, folder: &Folder, env: Env, cwd: &Path) -> Result<Launch> {
        if self.is_cmd() {
            let lines: String =
                ["@echo off"].into_iter().chain(command.lines()).flat_map(|line| [line, "\r\n"]).collect();
            let file = folder.write("command.cmd", &lines)?;
            return Ok(self.launch_command(&format!("\"{}\"", file.display()), env, cwd));
        }
        let mut launch = self.launch(env, cwd);
        // PowerShell needs the extension, and other shells ignore it.
        let file = folder.write("command.ps1", &self.script(command))?;
        if self.is_powershell_on_windows() {
            let path = quote_for_powershell(&file.to_string_lossy());
            launch.args.extend(run_text(&format!("[IO.File]::ReadAllText({path})")));
        } else {
            launch.args.push(file.into());
        }
        Ok(launch)
    }

    /// `command` as a script that exits with the code of its last step.
    fn script(&self, command: &str) -> String {
        [command, if self.dialect == Some(Dialect::PowerShell) { POWERSHELL_EXIT } else { "" }].concat()
    }

    fn is_cmd(&self) -> bool {
        self.name().eq_ignore_ascii_case("cmd")
    }

    fn is_powershell_on_windows(&self) -> bool {
        cfg!(windows) && self.dialect == Some(Dialect::PowerShell)
    }
}

/// Moves a command from its shell's arguments to a variable, so that `pgrep -f` and `ps | grep` in it
/// do not find that shell. A lone program takes its shell's place anyway, except in fish.
pub fn hide_command(shell: &Shell, launch: &mut Launch) {
    let [.., flag, command] = &mut launch.args[..] else { return };
    let is_lone = !command.as_encoded_bytes().iter().any(|byte| b"\n;&|(`<>".contains(byte));
    let name = COMMAND_VARIABLE;
    let script = match shell.dialect {
        _ if flag != "-c" || cfg!(windows) => return,
        Some(Dialect::Fish) => format!("set -gu {name} ${name}; eval ${name}"),
        Some(Dialect::Bash | Dialect::Zsh | Dialect::Posix) if !is_lone => {
            format!("__tm=${name}; unset {name}; eval \" $__tm\"")
        }
        _ => return,
    };
    launch.env.insert(name.into(), std::mem::replace(command, script.into()));
}

/// PowerShell's arguments to run the script that `expression` gives. No execution policy applies to
/// text, and in a block of its own the script may still begin with `using` or `param`.
fn run_text(expression: &str) -> [std::ffi::OsString; 2] {
    ["-c".into(), format!("{POWERSHELL_UTF8}; . ([ScriptBlock]::Create({expression}))").into()]
}
