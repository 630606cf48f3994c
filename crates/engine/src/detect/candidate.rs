//! Telling a shell's prompt from anything else that waits for a line.
//!
//! A command must never be typed into a REPL or an editor, so this only picks candidates: the
//! command itself is sent once the candidate has run our hooks and answered with a mark.

use super::Facts;
use crate::kernel::{Activity, LineMode, Probe, Program};
use crate::prompt::{PromptKind, is_far_shell, left_prompt, prompt_kind};
use crate::shell::{self, Dialect};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Candidate {
    Known(Dialect),
    /// Behind a relay, so it must be asked what it is.
    Remote,
    /// Commands can only be typed into it, and have no exit code.
    Foreign,
    /// The same, but it is the shell that the session was started with.
    OwnShell,
}

impl Candidate {
    pub fn dialect(self) -> Option<Dialect> {
        if let Self::Known(dialect) = self { Some(dialect) } else { None }
    }
}

pub fn is_relay(program: &Program) -> bool {
    shell::is_relay(&program.name)
}

/// Whether the cursor is at what may be the prompt of a shell behind a relay.
fn shows_far_prompt(Facts { scene, screen, .. }: &Facts) -> bool {
    let lines = scene.text.lines().rev().filter(|line| !line.trim().is_empty());
    !screen.alternate && is_far_shell(&scene.line, &Vec::from_iter(lines.skip(1).take(4)))
}

/// Knows by its conduct a relay that is not known by name, such as a cloud's own client.
#[derive(Debug, Default)]
pub struct UnnamedRelay {
    image: Option<u64>,
}

impl UnnamedRelay {
    /// Whether one is in front. It takes every key and shows a shell's prompt. Unlike a line editor, it
    /// also leaves its output to another terminal to format, or else watches more than the terminal while
    /// bracketed paste is on, as it is at most shells' prompts.
    pub fn is_in_front(&mut self, facts: &Facts) -> bool {
        let probe = &facts.kernel.probe;
        let Some(front) = probe.front.as_ref().filter(|it| !shell::is_shell(&it.name)) else { return false };
        if probe.relays || probe.mode != LineMode::RAW {
            return false;
        }
        let is_connected =
            facts.scene.editing && matches!(probe.activity, Activity::Listening { occupied: true, .. });
        if (facts.kernel.raw_output || is_connected) && shows_far_prompt(facts) {
            self.image = Some(front.image);
        }
        self.image == Some(front.image)
    }
}

/// Words besides the names of shells and relays that bring up a shell, or change its prompt.
const PROMPTING: &[&str] = &[
    "shell", "SHELL", "exec", "login", "chroot", "nsenter", "newgrp", "develop", "source", ".", "PS1",
    "PROMPT", "prompt",
];

/// Whether a command could bring up a prompt that has no marks.
///
/// The kernel cannot tell a shell's `read -p '$ '` from its prompt, and behind a relay it can tell
/// nothing at all. In those cases a prompt counts only after such a command.
pub fn may_prompt(command: &str) -> bool {
    // The dots of a relative path are not the `.` builtin.
    let head = command.replace("../", "/").replace("./", "/");
    let words = || head.split(|it: char| !it.is_ascii_alphanumeric() && it != '.');
    let is_shell = |word: &str| !word.contains('.') && shell::is_shell(word);
    let reads = command
        .split(|it: char| it.is_whitespace() || ";&|(){}'\"`\\".contains(it))
        .any(|word| word == "read");
    !reads && words().any(|word| is_shell(word) || shell::is_relay(word) || PROMPTING.contains(&word))
}

/// The shell that a program which waits for a line may be. `seen` is that program, if the kernel shows
/// it behind a relay.
pub fn identify(facts: &Facts, probe: &Probe, seen: Option<&Program>) -> Option<Candidate> {
    let (program, line) = (seen.or(probe.front.as_ref())?, &facts.scene.line);
    let prompting = prompt_kind(line) == PromptKind::Shell;
    if probe.relays && seen.is_none() {
        return match facts.shell.is_foreign {
            true => prompting.then_some(Candidate::Foreign),
            // On Windows there is no printf to answer the probe with.
            false if prompting && line.starts_with("PS ") => Some(Candidate::Known(Dialect::PowerShell)),
            false => shows_far_prompt(facts).then_some(Candidate::Remote),
        };
    }
    // fish's `read` and bash's `read -e` use the line editor too.
    let editing = facts.scene.editing && !line.trim_end().ends_with(['?', ':', ']']);
    match Dialect::of(&program.name) {
        _ if !is_interactive(program) => None,
        Some(Dialect::Posix) => prompting.then_some(Candidate::Known(Dialect::Posix)),
        // The others prompt through a line editor, so this is their `read`.
        Some(_) if probe.mode.canonical || line.starts_with("read>") => None,
        Some(dialect) => (editing || prompting).then_some(Candidate::Known(dialect)),
        None if !prompting && !left_prompt(line).ends_with('>') => None,
        None if seen.is_none() && program.name == facts.shell.unhooked => Some(Candidate::OwnShell),
        None => shell::is_shell(&program.name).then_some(Candidate::Foreign),
    }
}

/// Whether a shell's arguments name no script and no command.
fn is_interactive(program: &Program) -> bool {
    let mut args = program.args.iter().skip(1).map(String::as_str).peekable();
    if program.name == "busybox" && program.args.first().is_some_and(|name| name.ends_with("busybox")) {
        args.next_if(|applet| Dialect::of(applet).is_some());
    }
    if Dialect::of(&program.name) == Some(Dialect::PowerShell) {
        let args: Vec<_> = args.map(str::to_ascii_lowercase).collect();
        let is_flag = |arg: &String| arg.starts_with("-no") || arg.starts_with("-l") || arg.starts_with("-i");
        return args.iter().any(|arg| arg.starts_with("-noe")) || args.iter().all(is_flag);
    }
    while let Some(arg) = args.next() {
        match arg {
            "--rcfile" | "--init-file" | "--init-command" | "-C" | "-o" | "+o" | "-O" | "+O" => {
                args.next();
            }
            "--command" => return false,
            _ if arg.starts_with("--") => {}
            _ if arg.starts_with(['-', '+']) && !arg.contains('c') => {}
            _ => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_some_commands_can_bring_up_a_prompt() {
        for command in [
            "bash",
            "/bin/zsh -l",
            "sudo -i",
            "nix-shell -p jq",
            "exec $SHELL",
            "PS1='$ '",
            ". env",
            "HOST=db-read-1 bash",
        ] {
            assert!(may_prompt(command), "{command}");
        }
        for command in ["cat >notes", "./install.sh", "../a/run", "python3", "bash -c 'read -p $ x'"] {
            assert!(!may_prompt(command), "{command}");
        }
    }

    #[test]
    fn a_shell_that_runs_a_script_is_no_candidate() {
        let is = |args: &str| {
            is_interactive(&Program { args: args.split(' ').map(Into::into).collect(), ..Program::default() })
        };
        assert!(is("-bash") && is("bash --norc -i") && is("bash --rcfile /a/rc") && is("zsh -o vi"));
        assert!(!is("bash install.sh") && !is("sh -c read") && !is("bash -lc x"));
    }
}
