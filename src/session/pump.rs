//! A session's own thread. It moves output into the core, and does all that may block with no lock
//! held: calling observers, sampling the kernel, and looking at files.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use engine::protocol::Notice;
use engine::shell::Dialect;
use engine::stream::{Event, Interest, Observer};

use super::driver::{Process, ShellDriver};
use super::masking::VariableReports;
use super::observe::Sample;
use super::{Session, guarded, observe};
use crate::os;
use crate::os::{Pty, Report};

/// The most that is handled at once. Meanwhile the program waits, so nothing piles up.
const CHUNK_BYTES: usize = 16 << 10;
/// A synchronized frame that stays open this long belongs to a program that died or forgot it.
const FRAME_TIMEOUT: Duration = Duration::from_secs(2);
/// What a session that we had to kill reports.
const KILLED: i32 = 128 + 9;

/// Work that was queued under the lock, in order.
pub enum Task {
    Publish(Event),
    /// Makes an observer, which gets every later event.
    Attach(Box<dyn FnOnce() -> Option<Observer> + Send>),
}

pub struct Pump<'a> {
    session: &'a Session,
    observers: Vec<Observer>,
    /// The open frame, and when we stop waiting for its end.
    frame: Option<(u64, Instant)>,
    reports: Option<VariableReports>,
}

impl<'a> Pump<'a> {
    pub fn new(session: &'a Session, observers: Vec<Observer>, reports: Option<VariableReports>) -> Self {
        Self { session, observers, frame: None, reports }
    }

    /// Returns the exit code, once observers have had all the output.
    pub fn run(&mut self, pty: &Pty) -> i32 {
        // A panic must end the session, or every call on it would wait for nothing.
        catch_unwind(AssertUnwindSafe(|| self.run_until_exit(pty))).unwrap_or_else(|_| {
            os::end_processes(&self.session.owner);
            self.session.lock().notify(Notice::Crashed);
            KILLED
        })
    }

    pub fn finish(mut self, code: i32) {
        let session = self.session;
        // Files and observers first, so that whoever learns of the end finds the files gone and its
        // recording complete.
        session.lock().drive(|driver| driver.withdraw());
        session.folder.lock().take();
        session.lock().release(true);
        let tasks = session.lock().take_tasks();
        self.perform(tasks.into_iter().chain([Task::Publish(Event::Exit(code))]));
        self.observers.clear();
        let tasks = {
            let mut core = session.lock();
            core.finish(code);
            core.take_tasks()
        };
        self.perform(tasks.into_iter().chain([Task::Publish(Event::Exit(code))]));
        session.changed.send_replace(());
        session.printed.send_replace(());
    }

    fn run_until_exit(&mut self, pty: &Pty) -> i32 {
        let session = self.session;
        let mut buffer = vec![0; CHUNK_BYTES];
        let mut wake_at: Option<Instant> = None;
        loop {
            let timeout = wake_at.map(|at| at.saturating_duration_since(Instant::now()));
            let output = match pty.next(&mut buffer, timeout) {
                Report::Output(count) | Report::Errors(count) => &buffer[..count],
                Report::Timeout => &[],
                Report::Exited(code) => return code,
                Report::Closed => return KILLED,
            };
            let (output, secrets) = match &mut self.reports {
                Some(reports) => reports.take(output),
                None => (output, Vec::new()),
            };
            let has_output = !output.is_empty();
            let now = Instant::now();
            // Not `Session::lock`: the screen may lag behind a flood until someone else looks at it.
            let mut core = session.core.lock();
            let has_learnt = core.learn(secrets);
            let marked = has_output && core.feed(output, now);
            if has_learnt {
                core.mask_screen();
            }
            let released = core.release_due().is_some_and(|due| due <= now);
            if released {
                core.release(false);
            }
            let frame_ended = self
                .frame
                .is_some_and(|(number, limit)| core.screen.open_frame() == Some(number) && limit <= now);
            if frame_ended {
                core.screen.end_frame();
            }
            let open_frame = core.screen.open_frame();
            self.frame = open_frame.map(|number| {
                self.frame.filter(|it| it.0 == number).unwrap_or((number, now + FRAME_TIMEOUT))
            });
            let request = core.begin_sample(now);
            let tasks = core.take_tasks();
            let checks_due = core.checks_due;
            wake_at = core
                .monitor
                .due()
                .into_iter()
                .chain(self.frame.map(|it| it.1))
                .chain(core.release_due())
                .min();
            drop(core);

            self.perform(tasks);
            if checks_due {
                self.check_shell(pty);
            }
            let sampled = request.map(|request| self.publish(Sample::take(pty, request))).is_some();
            if marked || sampled || checks_due {
                session.changed.send_replace(());
            }
            if has_output || frame_ended || released {
                session.printed.send_replace(());
            }
        }
    }

    fn perform(&mut self, tasks: impl IntoIterator<Item = Task>) {
        for task in tasks {
            match task {
                Task::Publish(event) => {
                    self.observers.retain_mut(|observer| observer(&event) == Interest::More)
                }
                Task::Attach(make) => self.observers.extend(make()),
            }
        }
    }

    fn publish(&mut self, sample: Sample) {
        let session = self.session;
        let own_shell = if session.has_no_hooks() { session.shell.name() } else { String::new() };
        let mut core = session.lock();
        let observation = observe::from_sample(&mut core, sample, &own_shell, Instant::now());
        core.publish(observation);
        let tasks = core.take_tasks();
        drop(core);
        self.perform(tasks);
    }

    /// Looks up a newly hooked shell's process, and whether the shell's directory still exists.
    fn check_shell(&self, pty: &Pty) {
        let (is_new, dir) = {
            let core = self.session.core.lock();
            let shell = core.driver.top();
            // A remote or sandboxed shell may see folders that we do not.
            let local = shell.filter(|shell| shell.near && self.session.spec.sandbox.is_none());
            (shell.is_some_and(|shell| shell.process.is_none()), local.and_then(|shell| shell.cwd.clone()))
        };
        let process = is_new.then(|| pty.leader()).map(|leader| {
            // PowerShell's `cd` does not move its process.
            let is_shell = |name| Dialect::of(name).is_some_and(|dialect| dialect != Dialect::PowerShell);
            let pid = leader.as_ref().filter(|leader| is_shell(&leader.name)).map(|leader| leader.pid);
            Process { image: leader.as_ref().map(|leader| leader.image), pid }
        });
        // A name that is not UTF-8 reaches us altered, so its absence says nothing.
        let is_deleted = |dir: &Path| !dir.exists() && !dir.to_string_lossy().contains('\u{FFFD}');
        let dir_deleted = dir.as_deref().is_some_and(is_deleted);

        guarded::check_process_limit(self.session);
        let is_raw = os::is_left_raw(pty);

        let mut core = self.session.core.lock();
        if let Some(process) = process {
            core.shell_pids.extend(process.pid);
            core.drive(|driver| driver.identify(process));
        }
        if is_raw {
            core.drive(ShellDriver::found_raw);
        }
        core.dir_deleted = dir_deleted;
        core.checks_due = false;
    }
}
