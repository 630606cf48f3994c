//! The background hosts that keep sessions.

use super::{Report, Verdict};
use crate::host::daemon::{DaemonClient, Hello};

const SUBJECT: &str = "background host";

pub async fn check(report: &mut Report) {
    let hosts = DaemonClient::greet_all().await;
    if hosts.is_empty() {
        report.add(Verdict::Works, SUBJECT, "not running; it starts when a session is kept");
    }
    for (pid, hello) in hosts {
        let describe = |Hello { release, sessions, .. }| {
            format!(
                "process {pid}, release {release}, keeps {sessions} {}",
                if sessions == 1 { "session" } else { "sessions" }
            )
        };
        report.add_result(SUBJECT, hello.map(describe), Verdict::Warning);
    }
}
