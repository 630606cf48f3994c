//! The clauses of a reply's last line.

use std::path::Path;
use std::time::Duration;

use engine::protocol::{CommandInfo, Outcome, ScreenFacts, State, Usage, quote};
use term::error::without_end;

use super::wording::{self, Face};
use crate::workspace::News;

/// A longer directory is shown by its end.
const MAX_DIR_BYTES: usize = 200;
/// How many failed stages or addresses are named.
const MAX_LISTED: usize = 4;
/// How much of a selected span is quoted.
const MAX_SELECTED_BYTES: usize = 48;
/// Less than this is a program's timers, not work.
const BUSY_PERCENT: u32 = 5;
/// A shorter silence is not worth telling.
const MIN_SILENCE: Duration = Duration::from_millis(200);

/// What the call did, which decides how the last line is worded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReplyKind {
    /// It ran, typed or waited, so the line suggests the next move.
    Waited,
    Read,
    OneShot,
}

/// `waited` is how long the call took, and `hint` is one more clause.
pub fn clauses(
    outcome: &Outcome,
    kind: ReplyKind,
    waited: Duration,
    hint: Option<String>,
    face: Face,
) -> Vec<String> {
    let status = &outcome.status;
    let (mut state, next) = describe(outcome, kind, waited, face);
    if status.guessed {
        state.insert_str(0, "probably ");
    }
    if let Some(login) = &status.login
        && outcome.new_login
    {
        state += &format!(", as {}", quote::name(login));
    }
    if let Some(dir) = &status.cwd
        && outcome.new_cwd
    {
        state += &format!(", in {}", quote::name(&shortened(dir)));
    }
    let mut clauses =
        Vec::from_iter(outcome.matched.map(|it| if it { "matched" } else { "no match" }.to_owned()));
    clauses.push(state);
    if outcome.command.is_none() {
        let stages = status.failed_stages().take(MAX_LISTED);
        clauses.extend(stages.map(|(stage, code)| format!("stage {stage} exited {code}")));
    }
    clauses.extend(usage(&outcome.usage));
    clauses.extend(outcome.screen.iter().flat_map(screen));
    clauses.extend(outcome.command.as_ref().map(command));
    clauses.extend(outcome.notices.iter().map(|it| wording::notice(it, face)).chain(hint));
    let is_changes = outcome.screen.as_ref().is_some_and(|facts| facts.is_changes);
    if kind != ReplyKind::Read && outcome.matched != Some(true) && !is_changes {
        clauses.extend(next.map(str::to_owned));
    }
    clauses
}

pub fn news(News { session_id, status }: &News) -> String {
    let what = match (status.state, status.exit_code) {
        (State::NeedsPassword, _) => "asks for a password".into(),
        (State::NeedsInput, _) => status.said.blocked_on().unwrap_or("is waiting for input").into(),
        (_, Some(code)) => match status.failed_stages().next() {
            Some((stage, failure)) => format!("exited {code}, but its stage {stage} exited {failure}"),
            None => format!("exited {code}"),
        },
        (_, None) => "ended".into(),
    };
    format!("meanwhile {} {what}", quote::name(session_id))
}

fn usage(usage: &Usage) -> impl Iterator<Item = String> {
    let all = usage.addresses();
    let addresses = all[..all.len().min(MAX_LISTED)].join(", ");
    let more = if all.len() > MAX_LISTED { " and more" } else { "" };
    let work = match (usage.cpu_percent, usage.idle_for.map(|idle| idle.min(usage.silent_for))) {
        (Some(percent @ BUSY_PERCENT..), _) => Some(format!("busy, {percent}% of a CPU")),
        (_, Some(time)) if time >= MIN_SILENCE => Some(format!("no CPU and no output for {}", seconds(time))),
        _ => (usage.silent_for >= 5 * MIN_SILENCE)
            .then(|| format!("no output for {}", seconds(usage.silent_for))),
    };
    (!addresses.is_empty()).then(|| format!("listening on {addresses}{more}")).into_iter().chain(work)
}

fn screen(facts: &ScreenFacts) -> impl Iterator<Item = String> {
    let quoted = |text: &str| {
        quote::text(&without_end(&Vec::from_iter(text.split_whitespace()).join(" "), MAX_SELECTED_BYTES))
    };
    let selected = Vec::from_iter(facts.highlighted.iter().map(|span| quoted(&span.text))).join(", ");
    let cursor = format!("cursor x {}, y {}", facts.cursor.x, facts.cursor.y);
    let changes = facts.is_changes.then(|| "changed rows".to_owned());
    changes.into_iter().chain([cursor]).chain((!selected.is_empty()).then(|| format!("selected {selected}")))
}

fn command(command: &CommandInfo) -> String {
    let ending = match command.exit_code {
        Some(code) => format!("exited {code}"),
        None => if command.has_ended { "ended" } else { "is running" }.into(),
    };
    format!("command {} {ending} and has {}", command.id, lines(command.lines))
}

pub fn lines(count: u64) -> String {
    format!("{count} {}", if count == 1 { "line" } else { "lines" })
}

/// The state in words, and the next move.
fn describe(
    outcome: &Outcome,
    kind: ReplyKind,
    waited: Duration,
    face: Face,
) -> (String, Option<&'static str>) {
    let wait = Some(face.pick("wait_for, read_output or sendKey Ctrl+C", "`wait`, `read` or `keys Ctrl+C`"));
    let Outcome { status, timed_out, .. } = outcome;
    let took = outcome.elapsed.unwrap_or(waited);
    match (status.state, status.exit_code) {
        (State::Running, _) if kind == ReplyKind::OneShot => {
            (format!("still running after {}", seconds(took)), Some("wait_for with this session_id"))
        }
        (_, code) if kind == ReplyKind::OneShot && (*timed_out || code.is_none()) => (
            format!("timed out after {} and was killed", seconds(took)),
            Some("raise timeout, or use persistent_shell"),
        ),
        (state, Some(code))
            if kind == ReplyKind::OneShot || (state == State::Idle && outcome.elapsed.is_some()) =>
        {
            (format!("exit {code}, {}", seconds(took)), None)
        }
        (State::Idle, Some(code)) => (format!("idle, last exit {code}"), None),
        (State::Idle, None) => ("idle".into(), None),
        (State::NeedsInput, _) if status.nested_shell => (
            "waiting for input at a nested shell's prompt".into(),
            Some(face.pick("persistent_shell runs commands in it", "`run` runs commands in it")),
        ),
        (State::NeedsInput, _) if outcome.screen.is_some() => (
            "waiting for input".into(),
            Some(face.pick(
                "this is its screen; use sendKey, type or send_input",
                "this is its screen; use `keys` or `send`",
            )),
        ),
        (State::NeedsInput, _) => {
            ("waiting for input".into(), Some(face.pick("answer with send_input", "answer with `send`")))
        }
        (State::NeedsPassword, _) => ("waiting for a password".into(), None),
        (State::Running, _) if status.stopped.is_some() => ("running".into(), None),
        (State::Running, _) if status.gone_quiet => (
            "running".into(),
            Some(face.pick("wait_for waits for its next run", "`wait` waits for its next run")),
        ),
        (State::Running, _) if *timed_out && took.as_millis() >= 50 => {
            (format!("still running after {}", seconds(took)), wait)
        }
        (State::Running, _) => ("running".into(), wait),
        (State::Ended, code) => {
            let code = code.map(|code| format!(", exit {code}")).unwrap_or_default();
            (format!("ended{code}"), None)
        }
        (State::Unknown, _) => ("state unknown".into(), None),
    }
}

pub fn seconds(time: Duration) -> String {
    match time.as_secs_f64() {
        long @ 10.0.. => format!("{long:.0}s"),
        short => format!("{short:.1}s").replace(".0s", "s"),
    }
}

fn shortened(dir: &Path) -> String {
    let dir = dir.to_string_lossy();
    match dir.len().checked_sub(MAX_DIR_BYTES) {
        Some(excess @ 1..) => format!("…{}", &dir[dir.ceil_char_boundary(excess)..]),
        _ => dir.into_owned(),
    }
}
