//! The reports of `shell/hooks/monitor.sh`, which looks at /proc for us behind a relay.
//!
//! A report is `ESC ] 7332 ; TAG ; BODY BEL`. It can land anywhere in a program's output, even inside
//! a mark, so reports are taken out of the stream before anything else reads it. The body is one of:
//!
//! - `w`, from the hooks: a command begins, and the monitor is about to be woken.
//! - `R`: the job is on the CPU. This is also the monitor's first report after it is woken, so any
//!   other between `w` and `R` is about the time before the command.
//! - `r`: the job is a relay, or is too large to describe.
//! - The mode (`c`anonical, `e`cho, `s`ignals), and for each process ` pid,name,waits,files`.
//!
//! `waits` has a letter for each thread: a read of the `t`erminal, or of something `u`nknown; `p`oll;
//! `e`poll, or `E` with no timeout; `s`leep; a `c`hild or pipe; `o`ther; `h`idden; or `T` for stopped.
//! `files` has `<` and `>` for pipes, `f` for other output that misses the terminal, `t` for a terminal in
//! an epoll set, `a` for one that signals its input, `i`notify, and `n` for a socket.
//! A process behind a relay in a pipeline is `m`uted, and has its CPU time in place of `files`.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::kernel::{Activity, LineMode, Program};

/// The timer period that we assume, since a report does not give one.
const TICK: Duration = Duration::from_millis(40);

/// How long we wait for a monitor to wake, and for its next report, before we go by the screen.
const WAKE_TIMEOUT: Duration = Duration::from_millis(1500);
const REPORT_TIMEOUT: Duration = Duration::from_millis(400);

/// What the monitor has said of the running command.
#[derive(Debug, Default)]
pub enum Reports {
    #[default]
    None,
    Waking(Instant),
    /// With the session's revision when it came.
    Latest(Report, u64),
}

impl Reports {
    pub fn add(&mut self, body: &str, revision: u64, now: Instant) {
        match self {
            _ if body == "w" => *self = Self::Waking(now),
            Self::Waking(_) if body != "R" => {}
            _ => *self = Self::Latest(Report::parse(body), revision),
        }
    }

    /// The report to go by, if any, and whether a newer one is due. `quiet` is the time since the
    /// last input or output.
    pub fn current(&self, revision: u64, quiet: Duration, now: Instant) -> Option<(Report, bool)> {
        match self {
            Self::None => None,
            Self::Waking(since) => (now - *since < WAKE_TIMEOUT).then(|| (Report::parse("R"), false)),
            Self::Latest(report, _) if report.activity == Activity::Relaying => None,
            Self::Latest(report, at) if *at == revision || !report.is_perishable() => {
                Some((report.clone(), false))
            }
            Self::Latest(report, _) => (quiet < REPORT_TIMEOUT).then(|| (report.clone(), true)),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub activity: Activity,
    pub mode: LineMode,
    /// The reader, what is stopped, or else the innermost process.
    pub program: Option<Program>,
    pub output_piped: bool,
    /// It is asleep, and may be waiting for a process that the monitor does not see.
    pub may_await_other: bool,
}

struct Process<'a> {
    pid: u32,
    name: &'a str,
    waits: &'a str,
    files: &'a str,
}

impl Report {
    fn parse(body: &str) -> Self {
        let mut words = body.split(' ');
        let flags = words.next().unwrap_or_default();
        let job = Vec::from_iter(words.filter_map(Process::parse));
        if job.is_empty() {
            let activity = if flags == "R" { Activity::Working } else { Activity::Relaying };
            return Self {
                activity,
                mode: LineMode::RAW,
                program: None,
                output_piped: false,
                may_await_other: false,
            };
        }
        let mode = LineMode {
            canonical: flags.contains('c'),
            echo: flags.contains('e'),
            signals: flags.contains('s'),
        };
        let (activity, process) = classify(&job, mode);
        Self {
            activity,
            mode,
            program: process.map(|it| Program { pid: it.pid, name: it.name.into(), ..Program::default() }),
            output_piped: process.is_some_and(|it| it.files.contains(['>', 'f']) || it.waits == "m"),
            may_await_other: activity == Activity::Asleep && process.is_some_and(|it| it.waits == "o"),
        }
    }

    /// Whether it stops being true when the job prints or is typed to.
    fn is_perishable(&self) -> bool {
        !matches!(
            self.activity,
            Activity::Working | Activity::Asleep | Activity::Relaying | Activity::Stalled
        )
    }
}

fn classify<'a>(job: &'a [Process<'a>], mode: LineMode) -> (Activity, Option<&'a Process<'a>>) {
    let muted = || job.iter().filter(|it| it.waits == "m");
    if let Some(innermost) = muted().next_back() {
        let cpu = muted().filter_map(|it| it.files.parse().ok()).fold(0, u64::wrapping_add);
        return (if mode.canonical { Activity::Relaying } else { Activity::Muted { cpu } }, Some(innermost));
    }
    let readers = || job.iter().enumerate().filter_map(|(index, it)| Some((index, it.reading(mode)?)));
    let Some((index, activity)) = readers().rfind(|it| it.1 != Activity::Opaque).or(readers().next_back())
    else {
        return match job.iter().rfind(|it| it.waits == "T") {
            Some(stopped) if !job.iter().any(|it| it.waits.starts_with('s')) => {
                (Activity::Stalled, Some(stopped))
            }
            _ => (Activity::Asleep, job.last()),
        };
    };
    // Parents come before their children.
    let reader = &job[index];
    let sleeps = |it: &Process| it.waits.starts_with('s');
    let activity = match activity {
        Activity::Opaque if job[index + 1..].iter().any(sleeps) => Activity::Asleep,
        _ if mode.hides_a_line() || activity == Activity::Opaque => activity,
        _ if reader.files.contains(['<', '>']) && job.iter().any(|it| it.pid != reader.pid && sleeps(it)) => {
            Activity::Piped
        }
        _ if reader.waits == "t" => activity,
        _ if job[index + 1..].iter().any(sleeps) => Activity::Supervising,
        Activity::Reading | Activity::Polling { .. } if job[index + 1..].iter().any(|it| it.waits != "c") => {
            Activity::Listening { tick: Some(TICK), occupied: true }
        }
        _ => activity,
    };
    (activity, Some(reader))
}

impl<'a> Process<'a> {
    fn parse(entry: &'a str) -> Option<Self> {
        let mut fields = entry.split(',');
        Some(Self {
            pid: fields.next()?.parse().ok()?,
            name: fields.next()?,
            waits: fields.next()?,
            files: fields.next()?,
        })
    }

    /// How it reads the terminal. `Opaque` if it may.
    fn reading(&self, mode: LineMode) -> Option<Activity> {
        let has = |letter| self.files.contains(letter);
        let reads = self.waits.contains('t') || (self.waits.contains('u') && !has('n'));
        let listening = Activity::Listening { tick: Some(TICK), occupied: true };
        if reads || has('t') {
            let main_waits = self.waits.starts_with(if reads { &['t', 'u'][..] } else { &['E'] });
            let has_other_work = has('n') || (reads && self.waits.contains('s')) || !main_waits;
            return Some(match self.waits.len() {
                1 if reads => Activity::Reading,
                _ if has('i') => Activity::Watching { tick: Some(TICK) },
                _ if has_other_work => listening,
                _ => Activity::Reading,
            });
        }
        if has('a') && !mode.canonical {
            return Some(listening);
        }
        // What a poll is on cannot be seen, but a program that has left line mode wants keys.
        match (self.waits.contains(['p', 'u']), mode.canonical) {
            (true, false) if has('n') || (self.waits.len() > 1 && !has('>') && !has('f')) => Some(listening),
            (true, false) => Some(Activity::Polling { tick: TICK }),
            (true, true) if has('i') => None,
            (true, true) => Some(Activity::Opaque),
            (false, _) => self.waits.contains('h').then_some(Activity::Opaque),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_the_monitor_says() {
        for (body, activity) in [
            ("R", Activity::Working),
            ("ces 7,cat,t,", Activity::Reading),
            ("ces 7,cat,u,", Activity::Reading),
            ("ces 7,client,u,n", Activity::Opaque),
            ("ces 7,sh,c, 8,sleep,s,", Activity::Asleep),
            ("ces 7,sh,c, 9,python3,T,", Activity::Stalled),
            ("s 7,python3,p,", Activity::Polling { tick: TICK }),
            ("s 7,node,EEoo,t", Activity::Reading),
            ("ces 7,node,eEoo,n", Activity::Asleep),
            ("ces 7,node,eEoo,tni", Activity::Watching { tick: Some(TICK) }),
            (" 7,sleep,s, 8,fzf,opo,<", Activity::Piped),
            ("s 8,filter,ooo,a", Activity::Listening { tick: Some(TICK), occupied: true }),
            (" 7,sudo,h, 8,grep,c, 9,sudo,m,5 10,cp,m,2", Activity::Muted { cpu: 7 }),
            ("not a report,,", Activity::Relaying),
        ] {
            assert_eq!(Report::parse(body).activity, activity, "{body}");
        }
    }
}
