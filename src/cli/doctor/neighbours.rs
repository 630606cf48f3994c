//! The other programs that we work with: the person's terminals, and MCP clients.

use engine::protocol::Kind;

use super::{Report, Verdict};
use crate::config::Config;
use crate::host::external;
use crate::setup;

pub async fn check_terminals(config: &Config, report: &mut Report) {
    if !config.offers_external() {
        return report.add(Verdict::Works, "external terminals", "off; --external auto offers them");
    }
    let mut terminals = vec![(Kind::Tmux, "tmux")];
    if which::which("osascript").is_ok() {
        terminals.extend([(Kind::TerminalApp, "Terminal.app"), (Kind::Iterm2, "iTerm2")]);
    }
    let hosts = external::hosts();
    for (kind, name) in terminals {
        let Some(host) = hosts.iter().find(|it| it.claims(&format!("{}:", kind.name()))) else {
            continue;
        };
        let finding =
            host.list().await.into_iter().collect::<Result<Vec<_>, _>>().map(|panes| match panes.len() {
                0 if kind == Kind::Tmux && which::which("tmux").is_err() => {
                    "not on PATH; it is needed only to offer your own panes to agents".into()
                }
                0 => "not running; what you open in it will be offered to agents".into(),
                1 => "1 pane is offered to agents".into(),
                count => format!("{count} panes are offered to agents"),
            });
        report.add_result(name, finding, Verdict::Warning);
    }
}

pub fn check_clients(server: &setup::Server, report: &mut Report) {
    let clients = setup::inspect(server);
    if clients.is_empty() {
        report.add(
            Verdict::Works,
            "clients",
            "none was found; to add one, run: terminal-mcp setup --client NAME",
        );
    }
    for (client, state) in clients {
        report.add_result(&format!("client {client}"), state, Verdict::Warning);
    }
}
