//! The variables by which tmux, screen and zellij find their servers.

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

/// What a shell is started with, in turn, for as long as its start-up files end it. A multiplexer that they
/// start fails on the signs above, and would have started the shell again with one of these.
pub const START_TRIES: &[&[(&str, &str)]] = &[
    &[],
    &[("SHLVL", "1"), ("TERM", "screen")],
    &[("SHLVL", "2"), ("TERM", "tmux-256color")],
    &[("SHLVL", "3"), ("TERM", "screen-256color")],
];

/// Whether `text` has a multiplexer's complaint about one of the signs.
pub fn names_a_sign(text: &str) -> bool {
    text.contains("/dev/null/terminal-mcp") || text.contains("0.terminal-mcp")
}
