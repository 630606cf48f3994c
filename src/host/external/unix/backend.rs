//! The little that a terminal program does for us. Every call here blocks.

use std::sync::Arc;

use engine::kernel::LineMode;
use engine::protocol::{Info, Kind, hides_input};
use term::error::{Code, Error, Hint, Result};

use super::tty::Tty;
use crate::task::blocking;

/// Rows of history in each copy that a wait compares. What scrolls further between two is not seen.
pub const RECENT_ROWS: usize = 2000;

pub trait Backend: Send + Sync {
    fn kind(&self) -> Kind;

    /// Nothing, and no error, when the program is not installed or not running.
    fn list(&self) -> Result<Vec<ListedPane>>;

    /// The screen with `history` rows from above it, or with all of them. `None` if the pane is gone.
    fn read(&self, address: &Address, history: Option<usize>) -> Result<Option<Snapshot>>;

    /// Delivers `text` in one piece. A paste is bracketed, if the backend can and the program has asked for that.
    fn write(&self, address: &Address, text: &str, is_paste: bool) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Address {
    /// What follows the colon in the session's id.
    pub name: String,
    /// The tmux server's process. The next server gives the same names to other panes.
    pub server: Option<u32>,
}

pub struct ListedPane {
    pub address: Address,
    pub info: Info,
    pub frontmost: bool,
}

#[derive(Clone)]
pub struct Snapshot {
    pub info: Info,
    pub text: Text,
    pub full_screen: bool,
    pub application_cursor: bool,
    /// The person has turned the pane's input off.
    pub input_off: bool,
}

/// History and then the screen, with wrapped lines joined and no blanks at any end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Text {
    pub lines: Vec<String>,
    pub screen_start: usize,
    /// There is more history above.
    pub cut: bool,
}

impl Text {
    /// The last `on_screen` of `lines` are the screen.
    pub fn new<'a>(lines: impl Iterator<Item = &'a str>, on_screen: usize, cut: bool) -> Self {
        let mut lines: Vec<String> = lines.map(|line| line.trim_end().to_owned()).collect();
        let screen_start = lines.len().saturating_sub(on_screen);
        lines.truncate(lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1));
        Self { screen_start: screen_start.min(lines.len()), lines, cut }
    }
}

/// One pane of one backend.
#[derive(Clone)]
pub struct Target {
    pub backend: Arc<dyn Backend>,
    pub address: Address,
}

impl Target {
    pub fn id(&self) -> String {
        format!("{}:{}", self.backend.kind().name(), self.address.name)
    }

    /// A copy of a pane that must still exist.
    pub async fn read(&self, history: Option<usize>) -> Result<Snapshot> {
        let gone = || {
            Error::new(Code::NotFound, format!("{} has been closed.", self.id()))
                .with_hint(Hint::ListSessions)
        };
        self.try_read(history).await?.ok_or_else(gone)
    }

    pub async fn try_read(&self, history: Option<usize>) -> Result<Option<Snapshot>> {
        let Self { backend, address } = self.clone();
        let read = move || {
            let mut pane = backend.read(&address, history)?;
            if let Some(pane) = &mut pane {
                pane.info.status.secret_prompt = is_secret(pane);
            }
            Ok(pane)
        };
        blocking(read).await?
    }
}

/// Whether what is typed now must be kept out of logs.
fn is_secret(pane: &Snapshot) -> bool {
    let mode = Tty::of(&pane.info).map_or(LineMode::RAW, |tty| tty.mode);
    hides_input(mode, pane.text.lines.last().map_or("", String::as_str))
}
