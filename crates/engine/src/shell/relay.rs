//! Programs that stand between us and another terminal.

/// Programs whose job is to pass keys on to a terminal somewhere else.
const RELAYS: &[&str] = &[
    "ssh",
    "autossh",
    "mosh-client",
    "telnet",
    "docker",
    "docker-compose",
    "podman",
    "nerdctl",
    "kubectl",
    "oc",
    "lxc",
    "incus",
    "machinectl",
    "adb",
    "wsl",
    "session-manager",
    "sudo",
    "su",
    "doas",
    "script",
    "tmux",
    "screen",
    "zellij",
];

/// Their names, each between spaces.
pub fn names() -> String {
    format!(" {} ", RELAYS.join(" "))
}

pub fn is_relay(program: &str) -> bool {
    // tmux calls itself "tmux: client".
    RELAYS.contains(&program.split(':').next().unwrap_or_default())
}
