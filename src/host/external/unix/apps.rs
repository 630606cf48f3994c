//! Terminal.app and iTerm2, through `osascript` and the script in `apps.js`.

use engine::protocol::{Info, Kind, State, Status};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use term::error::{Code, Error, Result};
use term::screen::Size;

use super::backend::{Address, Backend, ListedPane, Snapshot, Text};
use super::program;

/// Apple's codes for an Automation permission that was refused, or that could not be asked for.
const NOT_PERMITTED: [&str; 2] = ["(-1743)", "(-1744)"];

pub const TERMINAL_APP: App = App { kind: Kind::TerminalApp, name: "Terminal" };
pub const ITERM2: App = App { kind: Kind::Iterm2, name: "iTerm" };

pub struct App {
    kind: Kind,
    /// As System Settings shows it.
    name: &'static str,
}

/// A tab or split pane, as the script describes it. The last three come only with a read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Described {
    name: String,
    title: Option<String>,
    window: i64,
    tab: u32,
    tty: Option<String>,
    cols: u16,
    rows: u16,
    cwd: Option<String>,
    foreground: Option<String>,
    at_prompt: bool,
    frontmost: bool,
    lines: Vec<String>,
    on_screen: usize,
    cut: bool,
}

impl Backend for App {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn list(&self) -> Result<Vec<ListedPane>> {
        let panes: Vec<Described> = self.ask(json!({ "action": "list" }))?.unwrap_or_default();
        let listed = panes.into_iter().map(|pane| ListedPane {
            info: self.info(&pane),
            frontmost: pane.frontmost,
            address: Address { name: pane.name, server: None },
        });
        Ok(listed.collect())
    }

    fn read(&self, address: &Address, history: Option<usize>) -> Result<Option<Snapshot>> {
        let pane = self.ask(json!({ "action": "read", "name": address.name, "history": history }))?;
        Ok(pane.map(|pane: Described| Snapshot {
            info: self.info(&pane),
            text: Text::new(pane.lines.iter().map(String::as_str), pane.on_screen, pane.cut),
            full_screen: false,
            application_cursor: false,
            input_off: false,
        }))
    }

    fn write(&self, address: &Address, text: &str, _is_paste: bool) -> Result<()> {
        let written = self.ask::<bool>(json!({ "action": "write", "name": address.name, "text": text }))?;
        written.map(drop).ok_or_else(|| Error::io("type into the tab", "it has been closed"))
    }
}

impl App {
    /// `None` when there is no osascript, or no such pane.
    fn ask<T: DeserializeOwned>(&self, mut request: Value) -> Result<Option<T>> {
        let Some(osascript) = program::find("osascript") else { return Ok(None) };
        let name = self.name;
        request["app"] = self.kind.name().into();
        // Every user can see an argument, and text may be a password. Escaped, it is the same in any encoding.
        let request = utf8_percent_encode(&request.to_string(), NON_ALPHANUMERIC).to_string();
        let script = format!("{}var REQUEST = '{request}';\n", include_str!("apps.js"));
        let if_stuck = format!("Look for a dialog that asks for permission to control {name}.");
        let failure = |cause: &dyn std::fmt::Display| Error::io(format_args!("control {name}"), cause);
        match program::run(&osascript, &["-l", "JavaScript", "-"], &script, &if_stuck)? {
            Ok(answer) => serde_json::from_str(&answer).map_err(|cause| failure(&cause)),
            Err(complaint) if NOT_PERMITTED.iter().any(|code| complaint.contains(code)) => Err(Error::new(
                Code::Denied,
                format!(
                    "macOS does not let this program control {name}. In System Settings > Privacy & Security > \
                     Automation, turn on {name} under the app that started terminal-mcp."
                ),
            )),
            Err(complaint) => Err(failure(&complaint)),
        }
    }

    fn info(&self, pane: &Described) -> Info {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        Info {
            kind: self.kind,
            name: given(&pane.title).unwrap_or_else(|| self.name.into()),
            status: Status {
                // Not being at a prompt also means that iTerm2's shell integration is not installed.
                state: if pane.at_prompt { State::Idle } else { State::Unknown },
                cwd: given(&pane.cwd).map(Into::into),
                // A login shell's name starts with a dash.
                foreground: given(&pane.foreground).map(|name| name.trim_start_matches('-').into()),
                ..Status::default()
            },
            pid: None,
            shell: None,
            size: Size { cols: pane.cols, rows: pane.rows },
            tty_device: given(&pane.tty),
            last_activity: 0.0,
            window_id: Some(pane.window.to_string()),
            tab_id: Some(pane.tab.to_string()),
            kept: None,
        }
    }
}
