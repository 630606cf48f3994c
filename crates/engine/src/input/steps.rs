//! Splitting input at each Enter, so that the rules can judge a line before it is entered.

use std::sync::LazyLock;

use regex::Regex;
use term::error::Result;
use term::screen::{Key, Modes};

use super::stroke::check_key_count;
use crate::protocol::Action;

/// Enter, and what else runs the line in a shell: Ctrl+J, Ctrl+O, and Ctrl+E after Ctrl+X.
const ENTER_KEYS: [char; 3] = ['\r', '\n', '\x0f'];
const EDIT_AND_RUN: &str = "\x18\x05";
/// All of those in text, and Enter, the keypad's Enter, J, M and O as kitty's protocol or xterm spells them.
static ENTER: LazyLock<Regex> = LazyLock::new(|| {
    let codes = "0*(13|57414|106|109|111)";
    let pattern = format!(r"[\r\n\x0f]|{EDIT_AND_RUN}|\x1b\[({codes}([:;][0-9:;]*)?u|27;[0-9]+;{codes}~)");
    Regex::new(&pattern).expect("the pattern is valid")
});

#[derive(Debug)]
pub enum Step {
    Type(Action),
    Enter(Action),
}

/// The text of input that has no key in it but Enter, with a newline for each Enter.
pub fn plain_text(action: &Action) -> Option<String> {
    lines_of(action).filter(|text| !text.contains(|it: char| it.is_control() && it != '\n'))
}

/// What `action` types, with a newline for each Enter, and an escape for keys that are given by name.
pub fn text_of(action: &Action) -> Result<String> {
    let sign = |step| if matches!(step, Step::Enter(_)) { '\n' } else { '\x1b' };
    Ok(match lines_of(action) {
        // A tab in a paste completes nothing.
        Some(text) if matches!(action, Action::Send { .. }) => text.replace('\t', " "),
        Some(text) => text,
        None => steps(action, false)?.into_iter().map(sign).collect(),
    })
}

fn lines_of(action: &Action) -> Option<String> {
    let (Action::Send { text, .. } | Action::Type(text)) = action else { return None };
    let enter = if matches!(action, Action::Send { enter: true, .. }) { "\n" } else { "" };
    Some(text.replace("\r\n", "\n").replace('\r', "\n") + enter)
}

pub fn has_enter(action: &Action) -> Result<bool> {
    Ok(match action {
        Action::Send { enter: true, .. } => true,
        Action::Send { text, .. } | Action::Type(text) => ENTER.is_match(text),
        _ => !steps(action, false)?.is_empty(),
    })
}

/// `action` in steps, with each Enter apart. With `takes_paste`, pasted lines are not entered.
pub fn steps(action: &Action, takes_paste: bool) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    match action {
        Action::Send { text, enter } => {
            let text =
                if *enter && text.lines().count() == 1 { text.trim_end_matches(['\r', '\n']) } else { text };
            if takes_paste && text.contains(['\r', '\n']) {
                steps.push(Step::Type(Action::Send { text: text.into(), enter: false }));
            } else {
                split_text(&text.replace("\r\n", "\r").replace('\n', "\r"), &mut steps);
            }
            steps.extend(enter.then(|| Step::Enter(Action::Type("\r".into()))));
        }
        Action::Type(text) => split_text(text, &mut steps),
        Action::Keys { names, repeat } => split_keys(names, *repeat, &mut steps)?,
        Action::Mouse { .. } | Action::Signal(_) | Action::Resize { .. } => {}
    }
    Ok(steps)
}

fn split_text(text: &str, steps: &mut Vec<Step>) {
    let mut enters = ENTER.find_iter(text);
    for before in ENTER.split(text) {
        steps.extend((!before.is_empty()).then(|| Step::Type(Action::Type(before.into()))));
        steps.extend(enters.next().map(|enter| Step::Enter(Action::Type(enter.as_str().into()))));
    }
}

fn split_keys(names: &str, repeat: u32, steps: &mut Vec<Step>) -> Result<()> {
    check_key_count(names, repeat)?;
    // A line end on its own is that key, and no separator.
    let names = if names.len() == 1 { vec![names] } else { Vec::from_iter(names.split_ascii_whitespace()) };
    let mut enters = Vec::new();
    let mut previous = Vec::new();
    for name in &names {
        // The session says what is wrong with a name.
        let keys = Key::parse_all(name).unwrap_or_default();
        let bytes: Vec<u8> = keys.iter().flat_map(|key| key.encode(&Modes::default())).collect();
        let is_enter = bytes.last().is_some_and(|last| ENTER_KEYS.contains(&char::from(*last)));
        enters.push(is_enter || [&previous[..], &bytes].concat() == EDIT_AND_RUN.as_bytes());
        previous = bytes;
    }
    if !enters.contains(&true) {
        return Ok(());
    }
    Key::parse_all(&names.join(" "))?;
    let all =
        Vec::from_iter(std::iter::repeat_n(names.iter().copied().zip(enters), repeat as usize).flatten());
    let press = |keys: &[(&str, bool)]| Action::Keys {
        names: Vec::from_iter(keys.iter().map(|it| it.0)).join(" "),
        repeat: 1,
    };
    for run in all.chunk_by(|one, next| !one.1 && !next.1) {
        steps.push(if run[0].1 { Step::Enter(press(run)) } else { Step::Type(press(run)) });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step's text or key names, with an Enter's in brackets.
    fn split(action: Action, takes_paste: bool) -> Vec<String> {
        let text = |action: Action| match action {
            Action::Send { text, .. } | Action::Type(text) | Action::Keys { names: text, .. } => text,
            other => panic!("{other:?}"),
        };
        let show = |step| match step {
            Step::Type(action) => text(action),
            Step::Enter(action) => format!("[{}]", text(action)),
        };
        steps(&action, takes_paste).unwrap().into_iter().map(show).collect()
    }

    #[test]
    fn whatever_runs_a_line_is_a_step_of_its_own() {
        let send = |text: &str| Action::Send { text: text.into(), enter: true };
        assert_eq!(split(send("a\r\nb"), false), ["a", "[\r]", "b", "[\r]"]);
        assert_eq!(split(send("a\nb"), true), ["a\nb", "[\r]"]);
        assert_eq!(split(send("a\n"), true), ["a", "[\r]"]);
        assert_eq!(split(Action::Type("a\x0fb\x18\x05".into()), true), ["a", "[\x0f]", "b", "[\x18\x05]"]);
        assert_eq!(
            split(Action::Type("a\x1b[13;1u\x1b[130u".into()), true),
            ["a", "[\x1b[13;1u]", "\x1b[130u"]
        );
        let keys = |names: &str, repeat| Action::Keys { names: names.into(), repeat };
        assert_eq!(split(keys("Up Up Ctrl+J", 2), false), ["Up Up", "[Ctrl+J]", "Up Up", "[Ctrl+J]"]);
        assert_eq!(split(keys("Ctrl+X Ctrl+E", 1), false), ["Ctrl+X", "[Ctrl+E]"]);
        assert!(!has_enter(&keys("Up Ctrl+E", 1)).unwrap());
    }
}
