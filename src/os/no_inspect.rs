//! Stands in for Linux's `inspect` where the foreground group is all that can be seen.

use engine::kernel::{Jobs, Probe, Program};

use super::Pty;

pub fn probe(pty: &Pty, is_relay: fn(&Program) -> bool) -> Probe {
    Probe::of(pty.foreground(), pty.line_mode(), is_relay)
}

pub fn jobs(_shell: u32) -> Jobs {
    Jobs::default()
}

pub fn is_left_raw(_pty: &Pty) -> bool {
    false
}

pub fn interrupt_stopped(_pid: u32) {}
