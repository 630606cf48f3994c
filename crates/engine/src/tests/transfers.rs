//! The first law for an upload and a long command: no shell runs or shows their data, whenever the link or
//! the script dies, the call is cancelled or a person types.

use std::io::Cursor;
use std::task::Poll;
use std::time::Duration;

use fastrand::Rng;

use super::world::{Call, World, poll, run};
use crate::call::{self, Io};
use crate::protocol::{Behavior, ClientId, ClientView, Direction, FileCopy, Op};
use crate::shell::transfer::{self, FileFacts};

const TIMEOUT: Duration = Duration::from_secs(20);
/// What `AAA` is in base64.
const ENCODED: &str = "QUFB";

/// The far end: a link that passes a few bytes at a time, the script, and a shell that echoes.
struct Trial<'a> {
    world: &'a World,
    random: Rng,
    size: usize,
    /// What the script has read, once it has the terminal.
    received: Option<Vec<u8>>,
    is_whole: bool,
    /// How much of its unread input the shell has echoed.
    echoed: usize,
}

impl Trial<'_> {
    fn step(&mut self) {
        let machine = &mut *self.world.machine();
        if let Some(far) = &mut machine.far
            && !machine.local.input.is_empty()
        {
            let count = self.random.usize(1..3000).min(machine.local.input.len());
            far.input.extend(machine.local.input.drain(..count));
        }
        let host = machine.innermost();
        let script =
            host.shell.child().filter(|command| command.contains("k=$__tmcp_key")).map(str::to_owned);
        let Some(script) = script else {
            let has_line = host.input.iter().any(|byte| b"\r\n\x03".contains(byte));
            if host.shell.is_at_prompt() && !has_line {
                host.shell.output.extend(host.input.iter().skip(self.echoed));
            }
            self.echoed = if host.shell.is_at_prompt() && !has_line { host.input.len() } else { 0 };
            return machine.step();
        };
        let load =
            script.split("terminal-mcp load ").nth(1).and_then(|rest| rest.split(')').next()?.parse().ok());
        let length = load.unwrap_or(transfer::encode(&vec![b'A'; self.size]).len());
        let received = self.received.get_or_insert_with(|| {
            host.shell.mark("copy;ready");
            Vec::new()
        });
        if let Some(at) = host.input.iter().position(|byte| *byte == 0x03) {
            host.input.drain(..=at);
            host.shell.mark("copy;stopped");
            host.shell.end(130);
        } else {
            let count = self.random.usize(1..3000).min(host.input.len()).min(length - received.len());
            received.extend(host.input.drain(..count));
            if received.len() == length {
                let parts = Vec::from_iter(String::from_utf8_lossy(received).split('\x15').map(Into::into));
                let text =
                    String::from_utf8(transfer::decode(&parts).expect("no key is in the data")).unwrap();
                self.is_whole = true;
                host.shell.mark("copy;done");
                if load.is_some() { host.shell.evaluate(&text) } else { host.shell.end(0) }
            }
        }
        machine.flush();
    }

    /// The kernel echoes some of what the dead script or relay has left, before any shell prints a mark.
    fn kill(&mut self, is_link: bool) {
        let machine = &mut *self.world.machine();
        let is_reading = machine.innermost().shell.child().is_some() && self.received.is_some();
        if !is_reading || (is_link && machine.far.take().is_none()) {
            return;
        }
        let host = machine.innermost();
        host.shell.output.extend(host.input.iter().take(100));
        host.shell.end(137);
        machine.flush();
    }
}

/// Gives the call's error, or "" if it had none.
fn check(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let world = &World::new(if random.bool() { Behavior::AGENT } else { Behavior::PERSON });
    let mut view = ClientView::new(ClientId(2));
    let is_upload = random.bool();
    for command in [if is_upload && random.bool() { "true" } else { "ssh" }, "true"] {
        world.call(run(command, TIMEOUT), &mut view, || world.step()).unwrap();
    }
    let (size, told) = (random.usize(17_000..30_000), view.clone());
    let long_command = format!("true {}", "A".repeat(size));
    let upload = async move {
        let (direction, local, remote) = (Direction::Upload, "/a".into(), "b".into());
        let copy = FileCopy { direction, local, remote, overwrite: false, timeout: Some(TIMEOUT) };
        let file =
            (Cursor::new(vec![b'A'; size]), Some(FileFacts { size: size as u64, ..FileFacts::default() }));
        Ok(call::copy(world, (&copy.clone().into_run()?, &copy), file, &told, None).await?.0)
    };
    let mut pending: Option<Call> = Some(if is_upload {
        Box::pin(upload)
    } else {
        world.start(run(&long_command, TIMEOUT), view.clone())
    });

    let mut trial = Trial { world, random, size, received: None, is_whole: false, echoed: 0 };
    let (mut result, mut has_interrupted) = (None, false);
    world.machine().read.clear();
    for _ in 0..1500 {
        let is_moving = world.with_state(|state| state.driver().is_transferring());
        match (trial.random.u32(..300), trial.random.u8(..10)) {
            (0 | 1, _) => trial.kill(true),
            (2 | 3, _) => trial.kill(false),
            (4, _) => {
                has_interrupted = true;
                pending = None;
            }
            (5..=8, _) if is_moving => call::pass_keys(world, b"\r").unwrap(),
            (9, _) if is_moving && !std::mem::replace(&mut has_interrupted, true) => {
                call::pass_keys(world, b"\x03").unwrap()
            }
            (_, 0..3) => {
                if let Some(Poll::Ready(ended)) = pending.as_mut().map(poll) {
                    (pending, result) = (None, Some(ended));
                }
            }
            (_, 3..6) => trial.step(),
            (_, 6..9) => world.pump(trial.random.usize(..3000)),
            _ => world.pass(Duration::from_millis(2)),
        }
    }
    drop(pending);

    let error = result.as_ref().and_then(|it| it.as_ref().err()).map(ToString::to_string).unwrap_or_default();
    let context = format!("seed {seed}: {error}");
    for (command, _) in &world.machine().read {
        assert!(
            command.starts_with(" k=") || *command == long_command,
            "{context}: a shell ran {command:.99}"
        );
    }
    let shown =
        world.with_state(|state| state.log.transcript.text_in(0..u64::MAX) + &state.repaint_history());
    assert!(
        !shown.contains(ENCODED) && !world.with_state(|it| it.screen().text()).contains(ENCODED),
        "{context}"
    );
    assert!(!(trial.is_whole && error.contains("Nothing was copied")), "{context}");
    assert!(trial.is_whole || !is_upload || !matches!(result, Some(Ok(_))), "{context}");

    world.call(Op::Status, &mut view, || world.step()).unwrap();
    let Op::Run(mut next) = run("true next", TIMEOUT) else { unreachable!() };
    next.local = world.machine().far.is_none().then_some(true);
    let outcome = world.call(Op::Run(next), &mut view, || world.step());
    assert!(outcome.is_ok(), "{context}: the next command met {outcome:?}");
    assert_eq!(world.machine().read.last().unwrap().0, "true next", "{context}");
    if result.is_none() { "cancelled".into() } else { error }
}

#[test]
#[allow(clippy::disallowed_methods, reason = "SEEDS asks for a longer run")]
fn no_shell_runs_or_shows_the_data() {
    let seeds = std::env::var("SEEDS").map_or(100, |count| count.parse().unwrap());
    let errors = Vec::from_iter((0..seeds).map(check));
    for cause in ["cut off", "interrupted", "cancelled", "may have run"] {
        assert!(errors.iter().any(|error| error.contains(cause)), "no run came to {cause:?}");
    }
    assert!(errors.iter().any(String::is_empty));
}
