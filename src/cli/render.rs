//! `terminal-mcp render`.

use std::io::{IsTerminal, Write};
use std::path::Path;

use term::error::Result;
use tokio_util::sync::CancellationToken;

pub fn run(cast: &Path, gif: &Path, speed: f64, stop: &CancellationToken) -> Result<i32> {
    let show = |text: &str| {
        if std::io::stderr().is_terminal() {
            let _ = write!(std::io::stderr(), "\r{text}\x1b[K");
        }
    };
    let result =
        crate::recording::render(cast, gif, speed, stop, |percent| show(&format!("Rendering: {percent}%")));
    show("");
    result.map(|()| 0)
}
