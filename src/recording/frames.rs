//! What a recording draws, and when.

use std::io;
use std::io::{BufReader, Read};
use std::path::Path;
use std::time::Duration;

use term::error::{Code, Error, Result};

use super::line::{Change, Line, parse_line};

/// Far past any real event, and keeps a file that is no recording from filling memory.
const MAX_LINE_BYTES: usize = 64 << 20;

pub fn check_speed(speed: f64) -> Result<()> {
    if speed > 0.0 { Ok(()) } else { Err(Error::invalid(format!("The speed must be above 0, not {speed}."))) }
}

/// When a recorded time comes at `speed`.
pub fn at_speed(at: Duration, speed: f64) -> Duration {
    Duration::try_from_secs_f64(at.as_secs_f64() / speed).unwrap_or(Duration::MAX)
}

pub fn unreadable(path: &Path, cause: io::Error) -> Error {
    let code = if cause.kind() == io::ErrorKind::NotFound { Code::NotFound } else { Code::Io };
    Error { code, ..Error::io(format_args!("read {}", path.display()), cause) }
}

/// A file's output and sizes, each with the time at which to show it.
pub struct Frames<'a> {
    path: &'a Path,
    bytes: io::Bytes<BufReader<Box<dyn Read + 'a>>>,
    after_cr: bool,
    number: u64,
    /// Set by the header.
    max_pause: Option<Duration>,
    has_intervals: bool,
    /// The recorded times of the last event, and of the last that changed the screen.
    last_event: Duration,
    recorded: Duration,
    shown: Duration,
}

impl<'a> Frames<'a> {
    pub fn new(path: &'a Path, reader: impl Read + 'a) -> Self {
        let text: Box<dyn Read> = Box::new(term::utf8::decode_stream(reader));
        Self {
            path,
            bytes: BufReader::new(text).bytes(),
            after_cr: false,
            number: 0,
            max_pause: None,
            has_intervals: false,
            last_event: Duration::ZERO,
            recorded: Duration::ZERO,
            shown: Duration::ZERO,
        }
    }

    pub fn next_frame(&mut self) -> Result<Option<(Duration, Change)>> {
        while let Some((line, has_end)) = self.next_line().map_err(|cause| unreadable(self.path, cause))? {
            self.number += 1;
            match (parse_line(&String::from_utf8_lossy(&line)), self.max_pause) {
                // A second header is that of another recording, joined on with `cat`.
                (Ok(Line::Header { idle_time_limit, has_intervals, size }), _) => {
                    self.has_intervals = has_intervals;
                    self.last_event = Duration::ZERO;
                    self.max_pause = Some(idle_time_limit.unwrap_or(Duration::MAX));
                    self.recorded = Duration::ZERO;
                    return Ok(Some((self.shown, Change::Size(size))));
                }
                (Ok(Line::Event { .. }), None) => {
                    return Err(self.line_error("the header must come before any event"));
                }
                (Ok(Line::Event { time, change }), Some(max_pause)) => {
                    let time = if self.has_intervals { self.last_event.saturating_add(time) } else { time };
                    self.last_event = time;
                    let Some(change) = change else { continue };
                    let pause = time.saturating_sub(self.recorded).min(max_pause);
                    self.recorded = self.recorded.max(time);
                    self.shown = self.shown.saturating_add(pause);
                    return Ok(Some((self.shown, change)));
                }
                (Ok(Line::Blank), _) => {}
                // Its writer was stopped in the middle of this line, or is still writing it.
                (Ok(Line::Truncated), Some(_)) if !has_end => {}
                (Ok(Line::Truncated), _) => return Err(self.line_error("its JSON is cut short")),
                (Err(cause), _) => return Err(self.line_error(&cause)),
            }
        }
        match self.max_pause {
            Some(_) => Ok(None),
            None => Err(Error::invalid(format!(
                "{} is empty. Give an asciicast v2 or v3 file.",
                self.path.display()
            ))),
        }
    }

    /// A line, and whether it has its LF, CRLF or CR.
    fn next_line(&mut self) -> io::Result<Option<(Vec<u8>, bool)>> {
        let mut line = Vec::new();
        while let Some(byte) = self.bytes.next().transpose()? {
            let after_cr = std::mem::replace(&mut self.after_cr, byte == b'\r');
            match byte {
                b'\n' if after_cr => {}
                b'\n' | b'\r' => return Ok(Some((line, true))),
                _ if line.len() == MAX_LINE_BYTES => {
                    return Err(io::Error::other(format!("a line is over {} MB", MAX_LINE_BYTES >> 20)));
                }
                _ => line.push(byte),
            }
        }
        Ok((!line.is_empty()).then_some((line, false)))
    }

    pub fn line_error(&self, cause: &str) -> Error {
        let hint = match self.max_pause {
            Some(_) => "Mend or remove that line.",
            None => "Give an asciicast v2 or v3 file, which has one JSON value on each line.",
        };
        Error::invalid(format!("{}, line {}: {cause}. {hint}", self.path.display(), self.number))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = r#"{"version":2,"width":80,"height":24}"#;

    fn frames(file: &[u8]) -> Result<Vec<(f64, String)>> {
        let mut frames = Frames::new(Path::new("a.cast"), file);
        let all = std::iter::from_fn(|| frames.next_frame().transpose());
        let output = |(at, change): (Duration, _)| match change {
            Change::Output(text) => Some((at.as_secs_f64(), text)),
            Change::Size(_) => None,
        };
        all.filter_map(|frame| frame.map(output).transpose()).collect()
    }

    #[test]
    fn the_idle_time_limit_caps_each_pause() {
        let times = |header: &str| {
            let file = format!(
                "{header}\n[1,\"o\",\"\"]\n[5,\"m\",\"\"]\n[9,\"o\",\"\"]\n[8,\"o\",\"\"]\n[10,\"o\",\"\"]"
            );
            frames(file.as_bytes()).unwrap().into_iter().map(|(at, _)| at).collect::<Vec<_>>()
        };
        assert_eq!(times(r#"{"version":2,"idle_time_limit":2}"#), [1.0, 3.0, 3.0, 4.0]);
        assert_eq!(times(HEADER), [1.0, 9.0, 9.0, 10.0]);
    }

    #[test]
    fn version_3_counts_each_time_from_the_event_before() {
        let file = [
            r#"{"version":3,"term":{"cols":80,"rows":24},"idle_time_limit":4}"#,
            "# a comment",
            r#"[1,"o","a"]"#,
            r#"[2,"r","90x30"]"#,
            r#"[0.5,"o","b"]"#,
            r#"[60,"o","c"]"#,
            r#"[1,"x","0"]"#,
            HEADER,
            r#"[1,"o","d"]"#,
            r#"[2,"o","e"]"#,
        ];
        let expected = [(1.0, "a"), (3.5, "b"), (7.5, "c"), (8.5, "d"), (9.5, "e")];
        assert_eq!(frames(file.join("\n").as_bytes()).unwrap(), expected.map(|(at, text)| (at, text.into())));
    }

    #[test]
    fn a_file_plays_the_same_however_it_was_saved() {
        for ending in ["\n", "\r\n", "\r"] {
            for mark in ["", "\u{feff}"] {
                let text = [&format!("{mark}{HEADER}"), "", " [1, \"o\", \"é上🙂\"] ", ""].join(ending);
                let wide =
                    |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
                assert_eq!(frames(text.as_bytes()).unwrap(), [(1.0, "é上🙂".into())]);
                for file in [wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
                    if mark.is_empty() {
                        assert!(frames(&file).unwrap_err().message.contains("save it as UTF-8"));
                    } else {
                        assert_eq!(frames(&file).unwrap(), [(1.0, "é上🙂".into())]);
                    }
                }
            }
        }
    }

    #[test]
    fn a_file_cut_anywhere_plays_its_whole_lines() {
        let file = format!("{HEADER}\n[1,\"o\",\"a\"]\n[2,\"o\",\"日\\u001b\"]");
        for length in file.rfind('[').unwrap()..file.len() {
            assert_eq!(frames(&file.as_bytes()[..length]).unwrap(), [(1.0, "a".into())]);
        }
    }

    #[test]
    fn an_error_names_the_line_and_the_cause() {
        for (file, message) in [
            (format!("{HEADER}\r\n\r\n[1,\"o\",x]\r\n"), "a.cast, line 3: it is not valid JSON at column 8."),
            (format!("{HEADER}\n[-1,\"o\",\"\"]\n"), "a.cast, line 2: the time must be a number"),
            (format!("{HEADER}\n[1,\"o\"]"), "a.cast, line 2: an event has the form"),
            ("[1,\"o\",\"\"]\n".into(), "a.cast, line 1: the header must come before"),
            ("{\"version\":1}".into(), "a.cast, line 1: this is asciicast version 1"),
            ("\n".into(), "a.cast is empty."),
        ] {
            let error = frames(file.as_bytes()).unwrap_err().message;
            assert!(error.starts_with(message), "{error}");
        }
    }
}
