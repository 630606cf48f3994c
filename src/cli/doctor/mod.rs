//! `terminal-mcp doctor`: tries what a server with the same flags would do, and reports a line each.
//!
//! Being installed is not enough: shells and the sandbox are started and given a command.
//! Only what would stop commands from running is a failure. The rest are warnings.

mod folders;
mod host;
mod kernel;
mod neighbours;
mod settings;
mod shells;

use std::fmt::Display;

use term::error::Result;

use super::{Context, say};
use crate::config::Config;
use crate::os;
use crate::os::Owner;
use crate::task::blocking;

/// What a shell reports for a program that Ctrl+C ended.
const INTERRUPTED: i32 = 130;
/// Room for the longest subject, `client claude-desktop`.
const SUBJECT_WIDTH: usize = 21;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Works,
    Warning,
    /// Commands cannot be run.
    Failure,
}

#[derive(Default)]
struct Report {
    warnings: usize,
    failures: usize,
}

impl Report {
    /// Printed at once, so that the last line shows which check hangs.
    fn add(&mut self, verdict: Verdict, subject: &str, finding: impl Display) {
        self.warnings += usize::from(verdict == Verdict::Warning);
        self.failures += usize::from(verdict == Verdict::Failure);
        let label = match verdict {
            Verdict::Works => "ok",
            Verdict::Warning => "warn",
            Verdict::Failure => "FAIL",
        };
        let finding = finding.to_string().replace('\n', "\n        ");
        say(format_args!("{label:4}  {subject:SUBJECT_WIDTH$}  {finding}"));
    }

    /// Reports `finding`, with the verdict `otherwise` if it is an error.
    fn add_result(&mut self, subject: &str, finding: Result<String>, otherwise: Verdict) {
        match finding {
            Ok(finding) => self.add(Verdict::Works, subject, finding),
            Err(error) => self.add(otherwise, subject, error),
        }
    }

    fn conclusion(&self) -> &'static str {
        match (self.failures, self.warnings) {
            (0, 0) => "terminal-mcp works.",
            (0, _) => "terminal-mcp works, but for what the warn lines say.",
            _ => "terminal-mcp cannot run commands until the FAIL lines are fixed.",
        }
    }
}

pub async fn run(config: Config, context: &Context) -> Result<i32> {
    let mut report = Report::default();
    let code = tokio::select! {
        () = run_checks(&config, context, &mut report) => {
            say(format_args!("\n{}", report.conclusion()));
            i32::from(report.failures > 0)
        }
        () = context.stop.cancelled() => INTERRUPTED,
    };
    blocking(|| os::end_processes(Owner::process())).await?;
    os::tidy_runtime_dir();
    Ok(code)
}

async fn run_checks(config: &Config, context: &Context, report: &mut Report) {
    let os = std::env::consts::OS;
    let arch = std::env::consts::ARCH;
    let node = context.program.node.display();
    say(format_args!("terminal-mcp {} on {os} {arch}, run by {node}\n", env!("CARGO_PKG_VERSION")));

    report.add_result("runtime folder", folders::runtime(), Verdict::Failure);
    if let Some(console) = os::check_console() {
        report.add_result("console", console, Verdict::Failure);
    }
    // No shell starts without those, and to say so for each would hide the cause.
    if report.failures == 0 {
        match config.tools().and(config.sessions(false).await) {
            Ok(settings) if !settings.defaults.cwd.is_dir() => {
                let dir = settings.defaults.cwd.display();
                let finding = format_args!("{dir} is gone. Change to another directory, or give --cwd.");
                report.add(Verdict::Failure, "directory", finding);
            }
            Ok(settings) => {
                shells::check_each(&settings.defaults, report).await;
                shells::check_sandbox(&settings.defaults, report).await;
                settings::check_guards(config, &settings, report);
            }
            Err(error) => report.add(Verdict::Failure, "settings", error),
        }
    }
    report.add_result(
        "waiting programs",
        blocking(kernel::check_wait_detection).await.flatten(),
        Verdict::Warning,
    );
    report.add_result("recording folder", folders::recordings(&config.recording().dir), Verdict::Warning);
    host::check(report).await;
    neighbours::check_terminals(config, report).await;
    neighbours::check_clients(&context.program, report);
}
