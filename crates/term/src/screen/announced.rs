//! What a program says about itself: its title, status reports, progress, notifications and the bell.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use serde::{Deserialize, Serialize};

/// A program may keep this many status records. Further ones are ignored.
const MAX_RECORDS: usize = 64;

/// Why a program wants a person. The last three mean that it is blocked until one answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attention {
    Bell,
    Notification,
    Question,
    Auth,
    Permission,
}

/// What a status report says. Of several records, the greatest stands for the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Doing {
    Nothing,
    Working,
    Blocked(Attention),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    pub doing: Doing,
    pub progress: Option<u8>,
    pub message: Option<String>,
}

/// Since the latest command began.
#[derive(Debug, Default)]
pub struct Announced {
    pub title: Option<String>,
    /// By OSC 9;4: whether a progress bar is moving, and how far it is.
    pub is_progressing: bool,
    pub progress: Option<u8>,
    /// The bell or notification since the last input, with its text.
    pub alert: Option<(Attention, Option<String>)>,
    /// How many alerts and changes of status there have been, in any command.
    pub count: u64,
    /// Something was typed since the last status report.
    pub is_outdated: bool,
    records: BTreeMap<String, Record>,
    /// The command has ended, so what follows is its shell's.
    is_over: bool,
}

impl Announced {
    pub fn record(&self) -> Option<&Record> {
        self.records.values().rev().max_by_key(|record| record.doing)
    }

    pub fn begin_command(&mut self) {
        *self = Self { count: self.count, ..Self::default() };
    }

    pub fn end_command(&mut self) {
        self.records.clear();
        (self.is_progressing, self.progress, self.is_over) = (false, None, true);
    }

    pub fn note_input(&mut self) {
        (self.alert, self.is_outdated) = (None, true);
    }

    pub(super) fn set_title(&mut self, title: Option<&str>) {
        if !self.is_over {
            self.title = title.and_then(plain);
        }
    }

    pub(super) fn ring(&mut self) {
        self.count += 1;
        self.alert.get_or_insert((Attention::Bell, None));
    }

    /// Returns false if the sequence is no announcement.
    pub(super) fn osc(&mut self, number: &str, arguments: &str) -> bool {
        match (number, arguments.split_once(';').unwrap_or((arguments, ""))) {
            ("7501", ("?", _)) => return false,
            ("7501", _) => self.report(arguments),
            ("9", ("4", bar)) => {
                let (state, percent) = bar.split_once(';').unwrap_or((bar, ""));
                self.progress = if matches!(state, "1" | "2" | "4") { percentage(percent) } else { None };
                self.is_progressing = state == "3" || (state == "1" && self.progress != Some(100));
            }
            // The other numbers are ConEmu's commands, such as 9 for the directory.
            ("9", (first, _)) if first.parse::<u8>().is_ok() => {}
            ("9", _) => self.notify(plain(arguments)),
            ("777", ("notify", text)) => {
                self.notify(plain(text.replacen(';', ": ", 1).trim_matches([':', ' '])))
            }
            ("99", (keys, text)) if matches!(value(keys, "p"), None | Some("title" | "body")) => {
                self.notify(if value(keys, "e") == Some("1") { decoded(text) } else { plain(text) });
            }
            _ => return false,
        }
        true
    }

    fn notify(&mut self, text: Option<String>) {
        if text.is_some() {
            self.count += 1;
            self.alert = Some((Attention::Notification, text));
        }
    }

    /// OSC 7501.
    fn report(&mut self, pairs: &str) {
        let (id, before) = (value(pairs, "id").unwrap_or_default(), self.record().map(|it| it.doing));
        let doing = match (value(pairs, "state"), value(pairs, "kind")) {
            (Some("idle" | "done" | "error"), _) => Some(Doing::Nothing),
            (Some("working"), _) => Some(Doing::Working),
            (Some("blocked"), Some("permission")) => Some(Doing::Blocked(Attention::Permission)),
            (Some("blocked"), Some("auth")) => Some(Doing::Blocked(Attention::Auth)),
            (Some("blocked"), _) => Some(Doing::Blocked(Attention::Question)),
            (Some("clear"), _) => None,
            _ => return,
        };
        match doing {
            None => {
                self.records.retain(|it, _| !(id.is_empty() || it == id || it.starts_with(&format!("{id}/"))))
            }
            Some(doing) if self.records.len() < MAX_RECORDS || self.records.contains_key(id) => {
                let progress = value(pairs, "progress").and_then(percentage);
                let message = value(pairs, "msg").or(value(pairs, "title")).and_then(decoded);
                self.records.insert(id.into(), Record { doing, progress, message });
            }
            Some(_) => {}
        }
        self.count += u64::from(before != self.record().map(|it| it.doing));
        self.is_outdated = false;
    }
}

/// The value of `key` in `key=value:key=value`.
fn value<'a>(pairs: &'a str, key: &str) -> Option<&'a str> {
    pairs.rsplit(':').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
}

fn percentage(text: &str) -> Option<u8> {
    text.parse().ok().filter(|percent| *percent <= 100)
}

fn decoded(base64: &str) -> Option<String> {
    plain(&String::from_utf8_lossy(&BASE64.decode(base64).ok()?))
}

/// One line with no controls, unless nothing is left.
fn plain(text: &str) -> Option<String> {
    Some(text.replace(char::is_control, " ").trim().to_owned()).filter(|text| !text.is_empty())
}
