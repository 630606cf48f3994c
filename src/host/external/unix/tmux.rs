//! The panes of the tmux server that a plain `tmux` would reach.

use std::collections::HashSet;

use engine::protocol::{Info, Kind, State, Status};
use nix::sys::signal::Signal;
use term::error::{Code, Error, Result};
use term::screen::Size;

use super::backend::{Address, Backend, ListedPane, Snapshot, Text};
use super::program;

/// What tmux is asked about each pane.
const VARIABLES: [&str; 24] = [
    "pid",
    "session_name",
    "session_attached",
    "session_activity",
    "window_id",
    "window_index",
    "window_name",
    "window_active",
    "window_activity",
    "pane_id",
    "pane_active",
    "pane_pid",
    "pane_tty",
    "pane_width",
    "pane_height",
    "pane_current_path",
    "pane_current_command",
    "pane_dead_status",
    "pane_dead_signal",
    "pane_dead",
    "pane_input_off",
    "history_size",
    "alternate_on",
    "keypad_cursor_flag",
];

/// How tmux says that the server or the pane is not there.
const ABSENT: [&str; 7] = [
    "no server running",
    "(No such file or directory)",
    "(Connection refused)",
    "server exited",
    "no current target",
    "can't find pane",
    "couldn't create directory",
];

pub struct Tmux;

impl Backend for Tmux {
    fn kind(&self) -> Kind {
        Kind::Tmux
    }

    fn list(&self) -> Result<Vec<ListedPane>> {
        let mark = mark()?;
        let printed = tmux(&["list-panes", "-a", "-F", &format(&mark)], "")?.unwrap_or_default();
        let values: Vec<&str> = printed.split(&mark).collect();
        let rows: Vec<Row> = values.chunks_exact(VARIABLES.len() + 1).map(|row| Row(&row[1..])).collect();
        let shown =
            |row: &&Row| ["session_attached", "window_active", "pane_active"].iter().all(|v| row.is(v));
        let front = rows.iter().filter(shown).max_by_key(|row| row.number::<u64>("session_activity"));
        let front = front.map(Row::address);
        // A window that is linked into several sessions is listed under each.
        let mut seen = HashSet::new();
        let panes = rows.iter().filter(|row| seen.insert(row.address())).map(|row| ListedPane {
            address: row.address(),
            info: row.info(),
            frontmost: front == Some(row.address()),
        });
        Ok(panes.collect())
    }

    fn read(&self, address: &Address, history: Option<usize>) -> Result<Option<Snapshot>> {
        let (mark, pane) = (mark()?, address.name.as_str());
        let start = history.map_or("-".into(), |rows| format!("-{rows}"));
        let variables = format(&mark);
        // One run, so that nothing is printed between the parts.
        let commands = [
            &["display-message", "-p", "-t", pane, &variables][..],
            &["capture-pane", "-p", "-J", "-t", pane],
            &["display-message", "-p", "-t", pane, &mark],
            &["capture-pane", "-p", "-J", "-t", pane, "-S", &start],
        ];
        let Some(printed) = tmux(&commands.join(&";"), "")? else { return Ok(None) };
        let parts: Vec<&str> = printed.split(&mark).collect();
        let (row, screen, all) = match &parts[..] {
            [_, values @ .., screen, all] if values.len() == VARIABLES.len() => (Row(values), screen, all),
            _ => return Err(Error::io("read the pane", "tmux's answer is incomplete")),
        };
        let cut = history.is_some_and(|rows| row.number("history_size") > Some(rows));
        // Each part begins with the end of the mark's line. A cut may fall inside a wrapped line.
        let lines = all.lines().skip(1 + usize::from(cut && history > Some(0)));
        Ok((row.address() == *address).then(|| Snapshot {
            info: row.info(),
            text: Text::new(lines, screen.lines().skip(1).count(), cut),
            full_screen: row.is("alternate_on"),
            application_cursor: row.is("keypad_cursor_flag"),
            input_off: row.is("pane_input_off"),
        }))
    }

    /// Through a buffer, because `send-keys` would steer copy mode if the person has scrolled back, would
    /// reach every synchronized pane, and would show the text in the process list.
    fn write(&self, address: &Address, text: &str, is_paste: bool) -> Result<()> {
        let (buffer, pane) = (mark()?, address.name.as_str());
        let paste = |flags: &str| {
            let paste = format!("paste-buffer -d {flags} -b {buffer} -t {pane}");
            let discard = format!("delete-buffer -b {buffer}");
            // Pasting into a dead pane crashes the server of tmux 3.3, and every pane with it.
            let commands = [
                &["load-buffer", "-b", &buffer, "-"][..],
                &["if-shell", "-F", "-t", pane, "#{pane_dead}", &discard, &paste],
            ];
            tmux(&commands.join(&";"), text)
        };
        let pasted = if is_paste {
            paste("-r -p")
        } else if text.contains(|c: char| c.is_control() && c != '\r') {
            // From 3.7 on, tmux spells out control characters unless given -S, which older ones refuse.
            match paste("-r -S") {
                Err(error) if error.code == Code::Unsupported => paste("-r"),
                other => other,
            }
        } else {
            paste("-r")
        };
        if pasted?.is_none() {
            // Left behind, the text would be what the person pastes next.
            let _ = tmux(&["delete-buffer", "-b", &buffer], "");
            return Err(Error::io("type into the pane", "it has been closed"));
        }
        Ok(())
    }
}

/// `None` when tmux, its server or the pane is not there.
fn tmux(args: &[&str], input: &str) -> Result<Option<String>> {
    let Some(tmux) = program::find("tmux") else { return Ok(None) };
    // Without -u and a UTF-8 locale, which clients seldom pass, tmux prints `_` for all but ASCII.
    let args = [&["-u"], args].concat();
    match program::run(&tmux, &args, input, "Check that its server is not stopped, or use --external off.")? {
        Ok(printed) => Ok(Some(printed)),
        Err(complaint) if ABSENT.iter().any(|absent| complaint.contains(absent)) => Ok(None),
        Err(complaint) => {
            let is_too_old = complaint.contains("unknown") || complaint.contains("usage");
            Err(Error {
                code: if is_too_old { Code::Unsupported } else { Code::Io },
                ..Error::io("use tmux", complaint)
            })
        }
    }
}

/// A word that no name, path or screen holds. Some versions of tmux escape a control character.
fn mark() -> Result<String> {
    let random = getrandom::u64().map_err(|cause| Error::io("get a random number", cause))?;
    Ok(format!("terminal-mcp-{random:016x}"))
}

/// Every variable, between marks.
fn format(mark: &str) -> String {
    VARIABLES.iter().map(|name| format!("{mark}#{{{name}}}")).chain([mark.to_owned()]).collect()
}

/// The values of [`VARIABLES`].
struct Row<'a>(&'a [&'a str]);

impl Row<'_> {
    fn text(&self, variable: &str) -> Option<String> {
        let (_, value) = VARIABLES.iter().zip(self.0).find(|(name, _)| **name == variable)?;
        (!value.is_empty()).then(|| value.to_string())
    }

    fn number<T: std::str::FromStr>(&self, variable: &str) -> Option<T> {
        self.text(variable)?.parse().ok()
    }

    fn is(&self, variable: &str) -> bool {
        self.number::<u32>(variable) > Some(0)
    }

    fn address(&self) -> Address {
        Address { name: self.text("pane_id").unwrap_or_default(), server: self.number("pid") }
    }

    fn info(&self) -> Info {
        let status = if self.is("pane_dead") {
            let signal = self
                .text("pane_dead_signal")
                .and_then(|text| signal_number(&text))
                .map(|signal| 128 + signal);
            Status {
                state: State::Ended,
                exit_code: self.number("pane_dead_status").or(signal),
                ..Status::default()
            }
        } else {
            let cwd = self.text("pane_current_path").map(Into::into);
            Status { cwd, foreground: self.text("pane_current_command"), ..Status::default() }
        };
        let [session, index, window] =
            ["session_name", "window_index", "window_name"].map(|name| self.text(name).unwrap_or_default());
        let [cols, rows] = ["pane_width", "pane_height"].map(|name| self.number(name).unwrap_or(0));
        Info {
            kind: Kind::Tmux,
            name: format!("{session}:{index} {window}"),
            status,
            pid: self.number("pane_pid"),
            shell: None,
            size: Size { cols, rows },
            tty_device: self.text("pane_tty"),
            last_activity: self.number("window_activity").unwrap_or(0.0),
            window_id: Some(session),
            tab_id: self.text("window_id"),
            kept: None,
        }
    }
}

/// tmux gives a number on Linux, and a name such as `term` on macOS.
fn signal_number(text: &str) -> Option<i32> {
    let by_name =
        || format!("SIG{}", text.to_ascii_uppercase()).parse().ok().map(|signal: Signal| signal as i32);
    text.parse().ok().or_else(by_name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_signal_is_a_number_or_a_name() {
        assert_eq!(["9", "term", "HUP", ""].map(super::signal_number), [Some(9), Some(15), Some(1), None]);
    }
}
