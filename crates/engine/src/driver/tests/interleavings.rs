//! Random interleavings of output, keys, stalls, timeouts, cancelled calls and a relay's death.
//!
//! Every part takes a step only when chance picks it, so any of them can stall at any point.

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::super::{Author, Delivery, Phase, Refusal, Step};
use super::{ROOT_SECRET, Rig};
use crate::detect::{Candidate, Observation};
use crate::protocol::{ShellId, State};
use crate::shell::Dialect;
use crate::tests::shell::ModelShell;

struct World {
    rig: Rig,
    now: Instant,
    file: String,
    /// The terminal's unread input and output.
    input: VecDeque<u8>,
    output: VecDeque<u8>,
    local: ModelShell,
    /// The shell behind the relay, and the input on its way there.
    far: Option<(ModelShell, VecDeque<u8>)>,
    /// Each command that ran, and where: 0 for here, or the number of the login.
    ran: Vec<(String, usize)>,
    logins: usize,
    observation: Option<Observation>,
}

impl World {
    fn new() -> Self {
        Self {
            rig: Rig::new(Dialect::Bash, Path::new("/none")),
            now: crate::tests::start_of_time(),
            file: String::new(),
            input: VecDeque::new(),
            output: VecDeque::new(),
            local: ModelShell::local(format!("{ROOT_SECRET}.0")),
            far: None,
            ran: Vec::new(),
            logins: 0,
            observation: None,
        }
    }

    fn step_local(&mut self) {
        self.input.extend(self.rig.written.drain(..));
        self.local.step(&mut self.input, &self.file);
        self.output.append(&mut self.local.output);
        self.ran.extend(self.local.ran.drain(..).map(|(command, _)| (command, 0)));
        if self.local.is_relaying() && self.far.is_none() {
            self.logins += 1;
            self.far = Some((ModelShell::far(), VecDeque::new()));
        }
    }

    fn step_far(&mut self) {
        if let Some((shell, input)) = &mut self.far {
            shell.step(input, "");
            self.ran.extend(shell.ran.drain(..).map(|(command, _)| (command, self.logins)));
        }
    }

    /// The relay passes on whole lines of input, and all output.
    fn relay(&mut self, lines: usize) {
        self.input.extend(self.rig.written.drain(..));
        if let Some((shell, input)) = &mut self.far {
            let end = self.input.iter().enumerate().filter(|(_, byte)| **byte == b'\n').nth(lines);
            input.extend(self.input.drain(..end.map_or(self.input.len(), |(at, _)| at + 1)));
            self.output.append(&mut shell.output);
        }
    }

    /// What the far shell had already been sent, it still acts on. The rest goes to the local one.
    fn kill_relay(&mut self) {
        (0..6).for_each(|_| self.step_far());
        if self.far.take().is_some() {
            self.local.relay_died();
            self.output.append(&mut self.local.output);
        }
    }

    fn read_output(&mut self, count: usize) {
        let bytes = Vec::from_iter(self.output.drain(..count.min(self.output.len())));
        if !bytes.is_empty() {
            self.rig.drive(|driver| driver.output(&bytes));
            self.observation = self.observation.take().map(Observation::outdated);
        }
    }

    /// Behind the relay the kernel shows nothing, so a stalled link looks like a quiet one.
    fn observe(&mut self, quiet: Duration) {
        let (driver, relay) = (&self.rig.driver, self.far.is_some());
        let is_drained = self.output.is_empty() && self.input.is_empty() && self.rig.written.is_empty();
        let is_still = is_drained && !driver.awaits_response() && (relay || self.local.is_at_prompt());
        let line = self.rig.screen.cursor_line();
        let at_prompt = driver.is_at_prompt();
        let may_be_new = match driver.phase() {
            Some(Phase::Running { .. }) => driver.top().is_some_and(|shell| !shell.hooks.nested),
            phase => matches!(phase, Some(Phase::Installing | Phase::Triggered)),
        };
        let is_candidate = is_still && relay && may_be_new && line.ends_with("far$");
        let mut observation = Observation {
            time: Some(self.now),
            caught_up: self.output.is_empty(),
            settled: is_still,
            takes_a_line: is_still && at_prompt,
            candidate: is_candidate.then_some(Candidate::Remote),
            image: Some(self.logins as u64),
            relay,
            bare_prompt: line.clone(),
            line,
            since_io: quiet,
            ..Observation::default()
        };
        observation.status.state = match (at_prompt, is_candidate) {
            (true, _) => State::Idle,
            (_, true) => State::NeedsInput,
            _ => State::Running,
        };
        self.rig.drive(|driver| driver.observe(&observation));
        self.observation = Some(observation);
    }

    fn step_all(&mut self) {
        self.step_local();
        self.relay(usize::MAX);
        self.step_far();
        self.read_output(usize::MAX);
        self.now += Duration::from_millis(1);
        self.observe(Duration::ZERO);
    }

    /// `trouble` is how often, in a thousand steps, each of the bad things happens.
    fn step_at_random(&mut self, random: &mut Rng, trouble: u32) {
        self.now += Duration::from_micros(1);
        match (random.u32(..1000) / trouble, random.u8(..6)) {
            (0, _) => self.kill_relay(),
            (1, _) => self.now += Duration::from_secs(3),
            (2, _) => self.observe(Duration::from_secs(6)),
            (3, key) => {
                let keys = if key < 3 { &b"true\r"[..] } else { b"\x03" };
                self.rig.drive(|driver| driver.keys(keys, Author::Person, false));
                self.observation = None;
            }
            (_, 0) => self.step_local(),
            (_, 1) => self.step_far(),
            (_, 2) => self.relay(random.usize(..60)),
            (_, 3 | 4) => self.read_output(random.usize(..200)),
            _ => self.observe(Duration::ZERO),
        }
    }

    /// Makes one call, with `meanwhile` between any two of its steps. That returns true to cancel it.
    fn call(
        &mut self,
        command: &str,
        shell: ShellId,
        mut meanwhile: impl FnMut(&mut Self) -> bool,
    ) -> Option<Step> {
        let mut delivery =
            Delivery::new(Some(command), super::aim(shell), self.now, self.now + Duration::from_secs(2));
        for _ in 0..100_000 {
            let (observation, now) = (self.observation.take(), self.now);
            let step = self.rig.drive(|driver| delivery.step(driver, observation.as_ref(), now));
            let is_cancelled = meanwhile(self);
            match step {
                Step::Post(script) => self.file = script,
                Step::Wait(_) if is_cancelled => {
                    self.rig.drive(|driver| driver.withdraw());
                    self.file.clear();
                    return None;
                }
                Step::Wait(_) => {}
                last => return Some(last),
            }
        }
        panic!("the call never ended");
    }
}

/// Returns how each call ended.
fn check(seed: u64) -> Vec<Option<Step>> {
    let (mut random, mut world) = (Rng::with_seed(seed), World::new());
    let trouble = random.u32(1..12);
    // The shell that the client was last told of, and which login that is.
    let mut told = (ShellId::ROOT, 0);
    let mut calls = Vec::new();
    for number in 0..12 {
        let command =
            format!("{} {number}", if world.far.is_none() && random.bool() { "ssh" } else { "work" });
        let ending = world.call(&command, told.0, |world| {
            (0..random.u8(..4)).for_each(|_| world.step_at_random(&mut random, trouble));
            random.u32(..1000) < trouble
        });
        calls.push((command, told, ending));
        // The reply comes a little later, and the next call a little after that.
        (0..random.u8(..60)).for_each(|_| world.step_at_random(&mut random, trouble));
        let shell = world.rig.driver.current_shell();
        if shell != told.0 {
            told = (shell, if shell == ShellId::ROOT { 0 } else { world.logins });
        }
        (0..random.u8(..30)).for_each(|_| world.step_at_random(&mut random, trouble));
    }
    (0..200).for_each(|_| world.step_all());

    for (command, (shell, login), ending) in &calls {
        let places =
            Vec::from_iter(world.ran.iter().filter(|(ran, _)| ran == command).map(|(_, place)| *place));
        let context = format!("seed {seed}: {command} ended as {ending:?}, and ran in {places:?}");
        let allowed = match ending {
            Some(Step::Began(_)) => 1..=1,
            Some(Step::Refused(Refusal::Unconfirmed)) | None => 0..=1,
            _ => 0..=0,
        };
        assert!(allowed.contains(&places.len()), "{context}");
        // A client that was last told of the local shell may have started the relay itself.
        assert!(
            *shell == ShellId::ROOT || places.iter().all(|place| place == login),
            "{context}, not {login}"
        );
    }
    let is_known = |line: &String| line == "true" || calls.iter().any(|(command, ..)| command == line);
    assert_eq!(world.ran.iter().find(|(line, _)| !is_known(line)), None, "seed {seed}: our own typing ran");

    // Once the trouble is over, the session works.
    let last = world.call("last", world.rig.driver.current_shell(), |world| {
        world.step_all();
        false
    });
    assert!(matches!(last, Some(Step::Began(_))), "seed {seed}: {last:?} in {:?}", world.rig.driver.phase());
    calls.into_iter().map(|(.., ending)| ending).collect()
}

#[test]
fn a_command_runs_at_most_once_in_its_own_shell_and_is_reported_truly() {
    let endings = Vec::from_iter((0..400).flat_map(check));
    for refusal in [
        Refusal::Changed(crate::input::Change::ShellEnded),
        Refusal::NoResponse,
        Refusal::Unconfirmed,
        Refusal::NotTaken,
    ] {
        assert!(endings.contains(&Some(Step::Refused(refusal))), "no run came to {refusal:?}");
    }
    let began = endings.iter().filter(|ending| matches!(ending, Some(Step::Began(_)))).count();
    assert!(began > endings.len() / 3, "only {began} of {} commands began", endings.len());
}
