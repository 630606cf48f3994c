//! The variables by which tmux, screen and zellij find their servers.

use std::sync::LazyLock;

use regex::Regex;

/// What says that a shell is inside one, with a value that leads to no server.
///
/// Start-up files that start a multiplexer first check that they are not in one, or they would never
/// stop. So an agent's shell has these while it reads them.
pub const MULTIPLEXER_SIGNS: &[(&str, &str)] = &[
    ("TMUX", "/dev/null/terminal-mcp,0,0"),
    ("TMUX_PANE", "%terminal-mcp"),
    ("TERM_PROGRAM", "tmux"),
    ("STY", "0.terminal-mcp"),
    ("ZELLIJ", "terminal-mcp"),
    ("ZELLIJ_SESSION_NAME", "terminal-mcp"),
];

/// Where each keeps its sockets, and the place for an agent's within our runtime folder.
pub const MULTIPLEXER_FOLDERS: &[(&str, &str)] =
    &[("TMUX_TMPDIR", ""), ("SCREENDIR", "screen"), ("ZELLIJ_SOCKET_DIR", "zellij")];

/// A test of `$TERM`, and a multiplexer that is started within a few lines of it.
static TERM_GUARD: LazyLock<Regex> = LazyLock::new(|| {
    let starts =
        r"(\bexec +(\S*/)?|(&&|\|\||\bthen|\band|\bor|\)|\n)\s*)(tmux|screen|zellij|byobu)([ ;\n]|$)";
    Regex::new(&format!(r"\$\{{?TERM\b(?<test>(.*\n){{0,4}}?.*?){starts}")).expect("the pattern is valid")
});

/// The `$TERM` that makes a start-up file believe that it is inside a multiplexer, if it goes by that.
pub fn term_inside(file: &str) -> Option<String> {
    let lines = file.lines().filter(|line| !line.trim_start().starts_with('#'));
    let code = String::from_iter(lines.flat_map(|line| [line, "\n"]));
    let guard = file.contains("TERM").then(|| TERM_GUARD.captures(&code))??;
    let words = guard["test"].split(|it: char| !it.is_alphanumeric() && it != '-');
    let named =
        words.filter(|it| it.starts_with("screen") || it.starts_with("tmux")).max_by_key(|it| it.len());
    Some(named.unwrap_or("screen").into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_guard_names_the_terminal_that_it_wants() {
        for (file, term) in [
            ("[ \"$TERM\" != screen ] && exec screen -RR", Some("screen")),
            (
                "if [[ ${TERM} != tmux-256color ]]; then\n  tmux attach || tmux new\n  exit\nfi",
                Some("tmux-256color"),
            ),
            ("case $TERM in\n screen*|tmux*) ;;\n *) exec /opt/bin/tmux ;;\nesac", Some("screen")),
            ("test $TERM = xterm-256color; and exec zellij", Some("screen")),
            ("case $TERM in\n xterm*) a=1 ;;\n screen*) a=2 ;;\nesac\nalias t=tmux", None),
            ("# [ $TERM = screen ] || exec tmux\n[ $TERM_PROGRAM = tmux ] || exec tmux", None),
        ] {
            assert_eq!(super::term_inside(file).as_deref(), term, "{file}");
        }
    }
}
