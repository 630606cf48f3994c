//! What the counters of a foreground group say that it is doing. Pure, so it is tested on every platform.
//!
//! macOS does not show what a thread sleeps on. But opening a terminal wakes every thread that is in `read`
//! or `select` on it, and such a thread goes back to sleep without leaving the kernel. So a process that
//! is switched in across an open, and makes no system call, is waiting for that terminal.

use engine::kernel::{Activity, LineMode};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Counters {
    pub switches: i32,
    pub system_calls: i32,
    pub is_running: bool,
}

/// What became of a process when the terminal was opened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reaction {
    Woke,
    Slept,
    /// It was at work, so its counters say nothing.
    Ran,
}

impl Reaction {
    pub fn between(before: Counters, after: Counters) -> Self {
        if before.is_running || after.is_running || before.system_calls != after.system_calls {
            Self::Ran
        } else if before.switches != after.switches {
            Self::Woke
        } else {
            Self::Slept
        }
    }
}

/// One process of the group.
#[derive(Debug, Clone, Copy)]
pub struct Member {
    pub reaction: Reaction,
    /// Opening the terminal does not wake a kqueue, but its events can be listed.
    pub in_kqueue: bool,
    pub has_socket: bool,
    pub has_child: bool,
}

/// Returns the activity, and the index of the member that waits for the terminal.
pub fn judge(members: &[Member], mode: LineMode) -> (Activity, Option<usize>) {
    if members.iter().any(|it| it.reaction == Reaction::Ran) {
        return (Activity::Working, None);
    }
    let Some(index) = members.iter().position(|it| it.reaction == Reaction::Woke || it.in_kqueue) else {
        // `poll` cannot be seen, and a program that has changed the mode may well be in it.
        return (if mode.canonical && mode.echo { Activity::Asleep } else { Activity::Opaque }, None);
    };
    let reader = members[index];
    // As `script` does, it may be passing keys on to a child with a terminal of its own.
    if reader.has_child && !mode.signals {
        return (Activity::Opaque, Some(index));
    }
    // `read` and `select` look alike, and no timer shows. An event loop or a pipeline may have other work.
    let occupied = reader.has_socket || reader.has_child || reader.in_kqueue;
    let is_alone = members.len() == 1 || mode.canonical;
    let activity = match occupied || !is_alone {
        true => Activity::Listening { tick: None, occupied: true },
        false => Activity::Reading,
    };
    (activity, Some(index))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINES: LineMode = LineMode { canonical: true, echo: true, signals: true };

    fn member(reaction: Reaction) -> Member {
        Member { reaction, in_kqueue: false, has_socket: false, has_child: false }
    }

    #[test]
    fn only_a_switch_with_no_system_call_is_a_wake() {
        let before = Counters { switches: 5, system_calls: 9, is_running: false };
        let reaction = |after| Reaction::between(before, after);
        assert_eq!(reaction(before), Reaction::Slept);
        assert_eq!(reaction(Counters { switches: 6, ..before }), Reaction::Woke);
        assert_eq!(reaction(Counters { switches: 6, system_calls: 10, ..before }), Reaction::Ran);
        assert_eq!(reaction(Counters { is_running: true, ..before }), Reaction::Ran);
    }

    #[test]
    fn a_group_reads_if_one_member_does_and_none_works() {
        let [woke, slept, ran] = [Reaction::Woke, Reaction::Slept, Reaction::Ran].map(member);
        assert_eq!(judge(&[slept, woke], LINES), (Activity::Reading, Some(1)));
        assert_eq!(judge(&[ran, woke], LINES), (Activity::Working, None));
        assert_eq!(judge(&[slept, slept], LINES), (Activity::Asleep, None));
    }

    #[test]
    fn what_cannot_be_seen_is_not_claimed() {
        let [woke, slept] = [Reaction::Woke, Reaction::Slept].map(member);
        assert_eq!(judge(&[slept], LineMode::RAW).0, Activity::Opaque);
        assert_eq!(judge(&[Member { has_child: true, ..woke }], LineMode::RAW).0, Activity::Opaque);
        for server in [Member { has_socket: true, ..woke }, Member { in_kqueue: true, ..slept }] {
            assert!(matches!(judge(&[server], LINES).0, Activity::Listening { occupied: true, .. }));
        }
    }
}
