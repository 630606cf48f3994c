//! Starting each shell, and one in a sandbox, and giving them commands.

use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::protocol::{Op, Outcome, Run};
use engine::shell::Dialect;
use term::error::{Code, Error, Result};
use term::output::Budget;

use super::{Report, Verdict};
use crate::os;
use crate::process::{SessionSpec, Shell};
use crate::sandbox::{Policy, Sandbox};
use crate::task::blocking;
use crate::workspace::{Call, Client, Workspace};

/// Tried if they are found, beside the ones that sessions start with.
const OTHERS: [&str; 6] = ["bash", "zsh", "fish", "sh", "pwsh", "powershell"];
const WORD: &str = "terminal-mcp-works";
/// A code that no shell gives by accident, and a command that ends with it in any of them.
const CODE: i32 = 7;
const FAILING: &str = if cfg!(windows) { "cmd /c exit 7" } else { "/bin/sh -c 'exit 7'" };
/// Git's bash would take `/c` for a drive.
const FAILING_IN_BASH: &str = "fail() { return 7; }; fail";
const TIMEOUT: Duration = Duration::from_secs(10);
/// A start that takes longer is felt in the first call of every session.
const SLOW: Duration = Duration::from_secs(5);
/// How much of a wrong answer is quoted.
const QUOTED: Budget = Budget::Bytes(500);

/// The result for a shell that runs commands.
struct Trial {
    first_answer: Duration,
    has_exit_codes: bool,
}

pub async fn check_each(settings: &SessionSpec, report: &mut Report) {
    let env = settings.inherited.all();
    let find = |name: Option<&str>| Shell::find(name, env, &settings.cwd);
    // The session `default` takes $SHELL, and the others the platform's usual one.
    let used = [settings.shell.clone().or_else(Shell::users_own), settings.shell.clone()];
    let used = used.iter().map(|name| (find(name.as_deref()), true));
    let others = OTHERS.iter().filter_map(|name| find(Some(name)).ok()).map(|shell| (Ok(shell), false));

    let mut tried = Vec::new();
    for (shell, is_used) in used.chain(others) {
        // /bin is often a link to /usr/bin, but bash under the name sh is another shell.
        let identity = shell.as_ref().ok().map(|it| (it.name(), it.path.canonicalize().ok()));
        if tried.contains(&identity) {
            continue;
        }
        tried.push(identity);
        match shell {
            Ok(shell) => {
                let (verdict, finding) = examine(&shell, is_used, settings).await;
                report.add(verdict, &format!("shell {}", shell.name()), finding);
            }
            Err(error) => report.add(Verdict::Failure, "shell", format_args!("{error} Set it with --shell.")),
        }
    }
}

async fn examine(shell: &Shell, is_used: bool, settings: &SessionSpec) -> (Verdict, String) {
    let path = shell.path.to_string_lossy();
    let options = |rc| SessionSpec {
        shell: Some(path.to_string()),
        rc,
        size: settings.size,
        ..SessionSpec::new(settings.cwd.clone())
    };
    let error = match try_shell(options(settings.rc)).await {
        Ok(Trial { has_exit_codes: false, .. }) => {
            let finding =
                format!("{path} runs commands, but gives no exit codes. For those, use --shell bash.");
            return (Verdict::Warning, finding);
        }
        Ok(Trial { first_answer, .. }) if first_answer > SLOW && settings.rc => {
            let seconds = first_answer.as_secs();
            let way_out = "Skip the slow part of its start-up files when TERMINAL_MCP is set, or use --no-rc";
            return (Verdict::Warning, format!("{path} works, but takes {seconds}s to start. {way_out}."));
        }
        Ok(Trial { first_answer, .. }) => {
            let millis = first_answer.as_millis();
            return (Verdict::Works, format!("{path} runs commands, the first after {millis} ms"));
        }
        Err(error) => error,
    };
    let rc_is_at_fault = settings.rc && try_shell(options(false)).await.is_ok();
    // A start-up file that asks or dawdles holds up the first command, and no more.
    let is_fatal = is_used && !(rc_is_at_fault && error.code == Code::Busy);
    let way_out = if rc_is_at_fault {
        "works only without its start-up files. Have them skip the cause when TERMINAL_MCP is set, or use --no-rc"
    } else {
        "does not run commands. Repair it, or choose another with --shell"
    };
    (if is_fatal { Verdict::Failure } else { Verdict::Warning }, format!("{path} {way_out}.\n{error}"))
}

/// Tries the sandbox that the flags ask for, which must work, or else the default one, which need not.
pub async fn check_sandbox(settings: &SessionSpec, report: &mut Report) {
    let otherwise = if settings.sandbox.is_some() { Verdict::Failure } else { Verdict::Warning };
    match try_sandbox(settings).await {
        Ok(sandbox) if sandbox.warnings().is_empty() => {
            let finding = match settings.sandbox {
                Some(_) => format!("a shell runs in it. {}", sandbox.summary()),
                None => "a shell runs in it, but it is off until you give --sandbox".into(),
            };
            report.add(Verdict::Works, "sandbox", finding);
        }
        Ok(sandbox) => report.add(Verdict::Warning, "sandbox", sandbox.warnings().join("\n")),
        Err(error) => report.add(otherwise, "sandbox", error),
    }
}

async fn try_sandbox(settings: &SessionSpec) -> Result<Arc<Sandbox>> {
    // The default policy refuses the home folder as its `.`, and that is where doctor is often run.
    let scratch;
    let (sandbox, cwd) = match &settings.sandbox {
        Some(sandbox) => (sandbox.clone(), settings.cwd.clone()),
        None => {
            scratch = tempfile::tempdir().map_err(|cause| Error::io("make a folder in TMPDIR", cause))?;
            let cwd = scratch.path().to_owned();
            let sandbox = blocking(move || {
                Sandbox::new(
                    Policy::default(),
                    &cwd,
                    &os::private_dirs()?,
                    &crate::process::own_environment(),
                )
            })
            .await??;
            (Arc::new(sandbox), scratch.path().to_owned())
        }
    };
    try_shell(SessionSpec {
        rc: false,
        sandbox: Some(sandbox.clone()),
        size: settings.size,
        ..SessionSpec::new(cwd)
    })
    .await?;
    Ok(sandbox)
}

async fn try_shell(spec: SessionSpec) -> Result<Trial> {
    let began = Instant::now();
    let is_bash = spec.shell.as_deref().and_then(Dialect::of) == Some(Dialect::Bash);
    let failing = if is_bash { FAILING_IN_BASH } else { FAILING };
    let (workspace, client) = (Workspace::new(Default::default(), Vec::new()), Client::default());
    let session = workspace.open(spec, &mut Default::default(), std::future::pending()).await?;
    let (workspace, client, session) = (&workspace, &client, &session);
    let run = |command: String| async move {
        let op = Op::Run(Run::new(command, TIMEOUT, QUOTED));
        workspace.call::<Outcome>(&mut Call::to(client, session), op).await
    };
    let trial = async {
        let echoed = run(format!("echo {WORD}")).await?.output.render(|_| "…".into());
        if !echoed.lines().any(|line| line == WORD) {
            return Err(Error::new(Code::Unsupported, format!("To `echo {WORD}` it answered:\n{echoed}")));
        }
        let first_answer = began.elapsed();
        Ok(Trial { first_answer, has_exit_codes: run(failing.into()).await?.status.exit_code == Some(CODE) })
    };
    let trial = trial.await;
    workspace.shut_down().await;
    trial
}
