//! A picture of a terminal's screen.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use term::error::{Code, Error, Result};
use term::screen::{Highlight, Point, Size, Snapshot};

use super::{Format, Status};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Screenshot {
    /// Text, text with colours, an SVG document, or a PNG in base64.
    pub content: String,
    pub cursor: Point,
    pub size: Size,
    pub title: String,
    pub highlighted: Vec<Highlight>,
    pub status: Status,
}

impl Screenshot {
    /// A run takes up to 200 bytes of SVG, or 50 of ANSI. A full screen of 400 by 125 has no more.
    const MAX_RUNS: usize = 50_000;

    /// Drawing a PNG is slow, so call it where it may block.
    pub fn render(snapshot: &Snapshot, format: Format, status: Status) -> Result<Self> {
        let is_too_large = match format {
            Format::Text => false,
            Format::Ansi => snapshot.count_runs(false) > 4 * Self::MAX_RUNS,
            Format::Svg | Format::Png => snapshot.count_runs(true) > Self::MAX_RUNS,
        };
        if is_too_large {
            let message =
                "The screen has too many colours and symbols for that format. Use text, or resize it.";
            return Err(Error::new(Code::Limit, message));
        }
        let content = match format {
            Format::Text => snapshot.text(),
            Format::Ansi => snapshot.ansi(),
            Format::Svg => snapshot.svg(),
            Format::Png => STANDARD.encode(snapshot.png()?),
        };
        Ok(Self {
            content,
            cursor: snapshot.cursor(),
            size: snapshot.size(),
            title: snapshot.title().to_owned(),
            highlighted: snapshot.highlighted(),
            status,
        })
    }
}
