//! A session's own thread. It gives the state its output, and does all that may block with no lock
//! held: calling observers, sampling the kernel, and looking at files.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use engine::protocol::Notice;
use engine::state::{Event, SessionState};
use engine::stream::{self, Interest, Observer};

use super::link::Task;
use super::{Session, guarded, kernel};
use crate::os::{self, Pty, Report};

/// The most that is handled at once. Meanwhile the program waits, so nothing piles up.
const CHUNK_BYTES: usize = 16 << 10;
/// What a session that we had to kill reports.
const KILLED: i32 = 128 + 9;

pub struct Pump<'a> {
    pub session: &'a Session,
    pub observers: Vec<Observer>,
}

impl Pump<'_> {
    /// Returns the exit code, once observers have had all the output.
    pub fn run(&mut self, pty: &Pty) -> i32 {
        // A panic must end the session, or every call on it would wait for nothing.
        catch_unwind(AssertUnwindSafe(|| self.run_until_exit(pty))).unwrap_or_else(|_| {
            os::end_processes(&self.session.owner);
            self.session.link.handle(Event::Notice(Notice::Crashed));
            KILLED
        })
    }

    /// Files and observers come first, so that whoever learns of the end finds the files gone and the
    /// recording complete.
    pub fn finish(mut self, code: i32) {
        self.session.link.remove_folder();
        for event in [Event::OutputEnded, Event::Exited(code)] {
            self.step(None, |state| state.handle(event, Instant::now()));
            self.perform(Task::Publish(stream::Event::Exit(code)), None);
            self.observers.clear();
        }
    }

    fn run_until_exit(&mut self, pty: &Pty) -> i32 {
        let mut buffer = vec![0; CHUNK_BYTES];
        let mut deadline: Option<Instant> = None;
        loop {
            let timeout = deadline.map(|at| at.saturating_duration_since(Instant::now()));
            let output = match pty.next(&mut buffer, timeout) {
                Report::Output(count) | Report::Errors(count) => Some(Event::Output(&buffer[..count])),
                Report::Timeout => None,
                Report::Exited(code) => return code,
                Report::Closed => return KILLED,
            };
            let now = Instant::now();
            deadline = self.step(Some(pty), |state| {
                output.into_iter().chain([Event::Tick]).for_each(|event| state.handle(event, now))
            });
        }
    }

    /// Changes the state, does all the work that follows, and only then wakes the calls. Returns the next deadline.
    fn step(&mut self, pty: Option<&Pty>, change: impl FnOnce(&mut SessionState)) -> Option<Instant> {
        let link = &self.session.link;
        link.lock(|state, _| change(state));
        loop {
            let (tasks, counters, deadline) =
                link.lock(|state, tasks| (std::mem::take(tasks), state.counters(), state.next_deadline()));
            let mut is_settled = true;
            for answer in tasks.into_iter().filter_map(|task| self.perform(task, pty)) {
                link.lock(|state, _| state.handle(answer, Instant::now()));
                is_settled = false;
            }
            if is_settled {
                link.announce(counters);
                return deadline;
            }
        }
    }

    fn perform(&mut self, task: Task, pty: Option<&Pty>) -> Option<Event<'static>> {
        match task {
            Task::Publish(event) => self.observers.retain_mut(|observer| observer(&event) == Interest::More),
            Task::Attach(make) => self.observers.extend(make()),
            Task::CheckShell(check) => {
                if check.asks_for_modes {
                    self.session.link.tell_modes();
                }
                guarded::check_process_limit(self.session, check.duration);
                return Some(Event::ShellChecked(kernel::check_shell(pty?, &check)));
            }
            Task::Sample(request) => {
                let sample = kernel::sample(pty?, &request);
                return Some(Event::Sampled(request, sample.into()));
            }
        }
        None
    }
}
