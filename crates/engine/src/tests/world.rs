//! The model as a session's [`Io`], and the client's side of a call.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use term::error::Result;
use term::output::Budget;
use term::screen::Size;

use super::machine::Machine;
use crate::call::{self, Io, Wake};
use crate::kernel::LineMode;
use crate::protocol::{Action, Behavior, ClientView, Input, Op, Outcome, Run};
use crate::shell::{Dialect, Hooks};
use crate::state::{Counters, DriverConfig, Effect, Event, Process, SessionState, Setup, ShellReport};

const BUDGET: Budget = Budget::Bytes(4000);

pub struct World {
    state: Mutex<SessionState>,
    machine: Mutex<Machine>,
    now: Mutex<Instant>,
    /// What the pump has yet to do.
    tasks: Mutex<Vec<Effect>>,
}

pub type Call<'a> = Pin<Box<dyn Future<Output = Result<Outcome>> + 'a>>;

pub fn run(command: &str, timeout: Duration) -> Op {
    Op::Run(Run::new(command.into(), timeout, BUDGET))
}

pub fn input(action: Action, timeout: Duration) -> Input {
    Input::new(action, timeout, BUDGET)
}

pub fn poll(call: &mut Call<'_>) -> Poll<Result<Outcome>> {
    call.as_mut().poll(&mut Context::from_waker(Waker::noop()))
}

impl World {
    pub fn new(behavior: Behavior) -> Self {
        let now = super::start_of_time();
        let setup = Setup {
            size: Size { cols: 40, rows: 4 },
            scrollback: 0,
            behavior,
            start_dir: "/".into(),
            shell_name: "bash".into(),
            root: Some((Hooks::new("root".into(), true), Dialect::Bash)),
            has_no_hooks: false,
            is_sandboxed: false,
            driver: DriverConfig {
                folder: "/none".into(),
                private: true,
                discard_typed_line: behavior.discard_typed_line,
                new_secret: || format!("{:08x}", fastrand::u32(..)),
                own_login: Box::new(Default::default),
                command: None,
            },
            masking: None,
            variable_reports: None,
            open_spill: || Err(std::io::ErrorKind::Unsupported.into()),
            on_facts: |_| {},
        };
        let (state, machine) = (SessionState::new(setup, now), Machine::new("root.0".into()));
        Self { state: state.into(), machine: machine.into(), now: now.into(), tasks: Mutex::default() }
    }

    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        self.machine.lock().unwrap()
    }

    pub fn pass(&self, time: Duration) {
        *self.now.lock().unwrap() += time;
    }

    /// One turn of the pump, which reads up to `count` bytes.
    pub fn pump(&self, count: usize) {
        let bytes = {
            let output = &mut self.machine().output;
            Vec::from_iter(output.drain(..count.min(output.len())))
        };
        let handle = |event| self.with_state(|state| state.handle(event, self.now()));
        if !bytes.is_empty() {
            handle(Event::Output(&bytes));
        }
        handle(Event::Tick);
        let tasks = std::mem::take(&mut *self.tasks.lock().unwrap());
        for task in tasks {
            let (sample, image) = {
                let machine = self.machine();
                (machine.sample(), Some(machine.front().image))
            };
            match task {
                Effect::Sample(request) => handle(Event::Sampled(request, sample.into())),
                Effect::CheckShell(check) => {
                    let process = check.is_new.then_some(Process { image, pid: None });
                    handle(Event::ShellChecked(ShellReport { process, ..ShellReport::default() }))
                }
                _ => {}
            }
        }
    }

    /// Everything takes a step.
    pub fn step(&self) {
        self.machine().step();
        self.pump(usize::MAX);
        self.pass(Duration::from_millis(5));
    }

    pub fn start(&self, op: Op, client: ClientView) -> Call<'_> {
        Box::pin(async move {
            let local = op.local();
            let mut outcome = match op {
                Op::Run(request) => call::run(self, request, &client, None).await?,
                Op::Input(request) => call::send(self, request, &client, None).await?,
                Op::Wait(request) => call::wait(self, request, &client, None).await?,
                _ => Outcome::of(call::status(self).await),
            };
            self.with_state(|state| state.add_notices(&mut outcome, &client, local));
            Ok(outcome)
        })
    }

    /// Makes a call to its end, with `meanwhile` between any two of its steps, and tells the client.
    pub fn call(&self, op: Op, client: &mut ClientView, mut meanwhile: impl FnMut()) -> Result<Outcome> {
        let mut call = self.start(op, client.clone());
        loop {
            if let Poll::Ready(mut result) = poll(&mut call) {
                result.iter_mut().for_each(|outcome| client.advance(outcome, false));
                return result;
            }
            meanwhile();
        }
    }
}

impl Io for World {
    fn now(&self) -> Instant {
        *self.now.lock().unwrap()
    }

    fn with_state<T>(&self, then: impl FnOnce(&mut SessionState) -> T) -> T {
        let mut state = self.state.try_lock().expect("the lock is never taken twice");
        let result = then(&mut state);
        for effect in state.take_effects() {
            match effect {
                Effect::Write(bytes) | Effect::Answer(bytes) => self.machine().local.input.extend(bytes),
                Effect::DiscardInput => self.machine().local.input.clear(),
                task => self.tasks.lock().unwrap().push(task),
            }
        }
        result
    }

    async fn wait(&self, wake: Wake) -> Counters {
        let mut is_first = true;
        poll_fn(|_| {
            let now = self.with_state(|state| state.counters());
            let is_due = wake.changes.is_some_and(|seen| now.changes > seen)
                || wake.prints.is_some_and(|seen| now.prints > seen)
                || wake.until.is_some_and(|time| self.now() >= time);
            // Anything can happen at any wait.
            if is_due && !std::mem::take(&mut is_first) { Poll::Ready(now) } else { Poll::Pending }
        })
        .await
    }

    async fn compute<T: Send + 'static>(
        &self,
        _: Option<Instant>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<Option<T>> {
        Ok(Some(work()))
    }

    async fn listening(&self) -> Vec<SocketAddr> {
        Vec::new()
    }

    fn line_mode(&self) -> LineMode {
        self.machine().mode()
    }

    fn is_alive(&self, pid: u32) -> bool {
        self.machine().front().pid == pid
    }

    fn queued(&self) -> usize {
        0
    }

    fn has_input(&self) -> bool {
        !self.machine().local.input.is_empty()
    }

    fn has_output(&self) -> bool {
        !self.machine().output.is_empty()
    }

    fn post_command(&self, script: &str) -> Result<()> {
        script.clone_into(&mut self.machine().command_file);
        Ok(())
    }

    fn resize(&self, _: Size) -> Result<()> {
        Ok(())
    }

    fn signal(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn interrupt_stopped(&self, _: u32) {}
}
