//! Sessions as asciicast v2 files.
//!
//! A [`Recording`] follows a session's events and appends each to its file as one whole line, so the
//! file plays whenever and however the writing stops. [`play`] and [`render`] read it a line at a time.

mod drawing;
mod file;
mod frames;
mod line;
mod player;
mod recorder;
mod render;

use std::time::Duration;

pub use engine::protocol::recording::{Mode, Options, Started, StopReason, Summary};
pub use line::{Line, parse_line};
pub use player::play;
pub use recorder::Recording;
pub use render::render;
use term::screen::Size;

pub fn default_options() -> Options {
    // The XDG specification has a relative or empty value ignored.
    let env = crate::process::own_environment();
    let in_home = || env.home_dir().unwrap_or_default().join(".local").join("state");
    let state = env.path("XDG_STATE_HOME").unwrap_or_else(in_home);
    Options {
        mode: Mode::Always,
        commands_count: true,
        dir: state.join("terminal-mcp").join("recordings"),
        idle_time_limit: Duration::from_secs(2),
        max_duration: Duration::from_secs(3600),
        inactivity_timeout: Duration::from_secs(600),
    }
}

/// The session's screen at the moment a recording begins.
#[derive(Debug, Clone)]
pub struct Opening {
    pub size: Size,
    pub title: String,
    pub shell: String,
    /// Bytes that draw the screen as it stands. It may be empty.
    pub repaint: Vec<u8>,
}
