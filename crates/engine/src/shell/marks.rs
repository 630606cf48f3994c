//! The marks that hooks print: `ESC ] 7331 ; KEY ; KIND [; FIELDS] BEL`.
//!
//! KEY is random and known to one shell, so text that imitates a mark is only text. Real marks are
//! taken out before the screen, recordings or watchers see the stream, so replaying those forges
//! nothing either.

use std::path::PathBuf;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::transfer::Report;

const OPENING: &[u8] = b"\x1b]7331;";
/// The same for a report of `hooks/monitor.sh`.
const REPORT_OPENING: &[u8] = b"\x1b]7332;";
/// A key, a kind, an exit code and the longest path.
const MAX_MARK_BYTES: usize = 4200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mark {
    /// The answer to a probe: what the shell calls itself.
    Name(String),
    /// The shell is reading a script from the terminal.
    Send,
    /// The shell is about to read the command file.
    Fetch,
    /// A trigger found no command for this shell.
    Skip,
    /// A trigger found a command, and passed it over since the shell's directory is gone.
    Lost,
    /// What our command has left amiss, just before its end.
    Amiss { what: String, detail: String },
    /// A nested shell's `user@host`, and its `$SSH_CONNECTION`.
    Login { name: String, connection: String },
    /// The hooks are in. `announces`: they will send `Typed`. `near`: they read commands from our file.
    Hello { announces: bool, near: bool },
    /// Our command begins.
    Begin,
    /// A command that was typed at the prompt begins.
    Typed,
    /// The exit code of each stage of the last pipeline, just before the end.
    Pipes(Vec<i32>),
    /// A command has ended. More than one of these may follow it.
    End { code: i32, cwd: Option<PathBuf> },
    /// The prompt is about to be drawn, or redrawn. It is the only sign of an end in some shells.
    Prompt { code: i32, cwd: Option<PathBuf> },
    /// The prompt was expanded before our command ended: by that command, or after an interrupt.
    Shown { code: i32 },
    /// The prompt is drawn.
    Ready,
    /// The typed line is unfinished, and the shell wants more.
    More,
    /// The shell is exiting, from this directory.
    Leaving(PathBuf),
    /// From the far end of a transfer.
    Copy(Report),
}

impl Mark {
    fn parse(text: &str) -> Option<Self> {
        let (kind, fields) = text.split_once(';').unwrap_or((text, ""));
        // The directory comes last, so it needs no escaping.
        let (first, second) = fields.split_once(';').unwrap_or((fields, ""));
        let cwd = parse_dir(second);
        Some(match kind {
            "name" => Self::Name(fields.to_owned()),
            "send" => Self::Send,
            "fetch" => Self::Fetch,
            "skip" => Self::Skip,
            "lost" => Self::Lost,
            "amiss" => Self::Amiss { what: first.to_owned(), detail: second.to_owned() },
            "login" => Self::Login { name: second.to_owned(), connection: first.to_owned() },
            "hello" => Self::Hello { announces: first == "1", near: second == "1" },
            "begin" => Self::Begin,
            "typed" => Self::Typed,
            "pipes" => Self::Pipes(fields.split(' ').map(|code| code.parse().ok()).collect::<Option<_>>()?),
            "end" => Self::End { code: first.parse().ok()?, cwd },
            "prompt" => Self::Prompt { code: first.parse().ok()?, cwd },
            "shown" => Self::Shown { code: first.parse().ok()? },
            "ready" => Self::Ready,
            "leaving" => Self::Leaving(fields.into()),
            "more" => Self::More,
            "copy" => Self::Copy(Report::parse(first, second)?),
            _ => return None,
        })
    }
}

/// Hooks give a directory that has a control character in its name as `hex` and od's listing of it.
fn parse_dir(field: &str) -> Option<PathBuf> {
    let Some(listing) = field.strip_prefix("hex ") else { return (!field.is_empty()).then(|| field.into()) };
    let bytes: Option<Vec<u8>> =
        listing.split_whitespace().map(|it| u8::from_str_radix(it, 16).ok()).collect();
    Some(String::from_utf8_lossy(&bytes.filter(|it| !it.is_empty())?).into_owned().into())
}

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a [u8]),
    /// Whether `key` is one of ours is for the caller to say. If not, `raw` is text.
    Mark {
        key: &'a str,
        mark: Option<Mark>,
        raw: &'a [u8],
    },
}

/// Splits a stream into text and marks, wherever reads happen to cut it.
#[derive(Debug, Default)]
pub struct Scanner {
    /// It finds a monitor's reports, and not marks.
    of_reports: bool,
    /// What may be the start of a mark.
    held: Vec<u8>,
}

impl Scanner {
    pub fn of_reports() -> Self {
        Self { of_reports: true, held: Vec::new() }
    }

    pub fn scan(&mut self, bytes: &[u8], mut each: impl FnMut(Piece<'_>)) {
        static FINDERS: LazyLock<[Finder; 2]> = LazyLock::new(|| [OPENING, REPORT_OPENING].map(Finder::new));
        let finder = &FINDERS[usize::from(self.of_reports)];
        let joined;
        let mut rest = bytes;
        if !self.held.is_empty() {
            joined = [&std::mem::take(&mut self.held), bytes].concat();
            rest = &joined;
        }
        let mut emit = |piece| {
            if piece != Piece::Text(&[]) {
                each(piece);
            }
        };
        while let Some(start) = finder.find(rest) {
            emit(Piece::Text(&rest[..start]));
            rest = &rest[start..];
            let body = &rest[OPENING.len()..rest.len().min(MAX_MARK_BYTES)];
            let Some(length) =
                body.iter().position(u8::is_ascii_control).or((rest.len() > MAX_MARK_BYTES).then_some(0))
            else {
                self.held = rest.to_vec();
                return;
            };
            let is_closed = body[length] == 0x07;
            let (raw, after) = rest.split_at(OPENING.len() + length + usize::from(is_closed));
            let (key, fields) = body[..length].split_at(memchr::memchr(b';', &body[..length]).unwrap_or(0));
            emit(match str::from_utf8(key) {
                Ok(key) if is_closed && !key.is_empty() => {
                    Piece::Mark { key, mark: Mark::parse(&String::from_utf8_lossy(&fields[1..])), raw }
                }
                // Ctrl+C has discarded its end. Left open, it would swallow what follows.
                _ if self.of_reports => Piece::Text(&[]),
                _ => Piece::Text(raw),
            });
            rest = after;
        }
        let partial =
            (1..OPENING.len()).rfind(|&length| rest.ends_with(&finder.needle()[..length])).unwrap_or(0);
        let (text, held) = rest.split_at(rest.len() - partial);
        emit(Piece::Text(text));
        self.held = held.to_vec();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_same_marks_wherever_the_stream_is_cut() {
        let stream = b"a\x1b]7331;k;end;2;/a;b\x07b\x1b]7331;k;broken\x1b]7331;k;ready\x07\x1b[mc";
        for size in 1..=stream.len() {
            let (mut scanner, mut text, mut marks) = (Scanner::default(), Vec::new(), Vec::new());
            for chunk in stream.chunks(size) {
                scanner.scan(chunk, |piece| match piece {
                    Piece::Text(bytes) => text.extend_from_slice(bytes),
                    Piece::Mark { mark, .. } => marks.extend(mark),
                });
            }
            assert_eq!(text, b"ab\x1b]7331;k;broken\x1b[mc");
            assert_eq!(marks, [Mark::End { code: 2, cwd: Some("/a;b".into()) }, Mark::Ready]);
        }
    }
}
