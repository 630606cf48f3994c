//! Input reaches the target that the client meant, or nothing.
//!
//! Two clients and a person use one session, while programs ask, change modes and end, the directory
//! changes and the relay is lost. Every part takes a step only when chance picks it.

use std::collections::HashMap;
use std::task::Poll;
use std::time::Duration;

use fastrand::Rng;
use term::error::{Delivered, Result};

use super::machine::Reader;
use super::world::{Call, World, input, poll, run};
use crate::call::{self, Io};
use crate::protocol::{
    Action, Behavior, ClientId, ClientView, Directory, Op, Outcome, ShellId, State, Status,
};

const TIMEOUT: Duration = Duration::from_secs(2);
const STEPS: usize = 4000;

/// A command or the lines that a client sent.
#[derive(Debug)]
struct Sent {
    texts: Vec<String>,
    meant: Reader,
    /// The client has cancelled a call, which may have changed the directory or made a connection.
    follows_cancel: bool,
    names_dir: bool,
    /// None if the call was cancelled.
    result: Option<Result<()>>,
}

struct Client<'a> {
    view: ClientView,
    has_cancelled: bool,
    /// Its last reply named a directory. Otherwise its view still has an earlier one.
    knows_dir: bool,
    /// With the index of what it sends.
    call: Option<(Call<'a>, Option<usize>)>,
}

struct Trial<'a> {
    world: &'a World,
    random: Rng,
    sent: Vec<Sent>,
    /// Which login each shell is, as found when the session first named it.
    logins: HashMap<u64, usize>,
}

impl<'a> Trial<'a> {
    fn reader_in(&self, told: &Status) -> Reader {
        let command = |id| self.world.with_state(|state| Some(state.log.get(id)?.text.clone()));
        let program = if told.is_in_program() { told.command_id.and_then(command) } else { None };
        let dir =
            told.cwd.as_ref().filter(|_| told.state == State::Idle).map(|dir| dir.display().to_string());
        Reader { login: self.logins[&told.shell.0], program, dir }
    }

    /// Does what an agent would, given its last reply.
    fn begin_call(&mut self, client: &mut Client<'a>) {
        let told = client.view.last_status.clone().unwrap_or_default();
        let (mut reader, number) = (self.reader_in(&told), self.sent.len());
        reader.dir.take_if(|_| !client.knows_dir);
        let is_early = told.state == State::Running && self.random.u8(..10) == 0;
        let follows_cancel = client.has_cancelled;
        let (texts, op) = if reader.program.as_ref().is_some_and(|it| it.starts_with("./"))
            && (told.is_asking() || is_early)
        {
            let texts =
                Vec::from_iter((0..self.random.usize(1..4)).map(|line| format!("answer {number}.{line}")));
            let mut request = input(Action::Send { text: texts.join("\n"), enter: true }, TIMEOUT);
            request.each_line = self.random.bool() && told.is_asking();
            (texts, Op::Input(request))
        } else if told.is_in_program() {
            return client.call = Some((self.world.start(Op::Status, client.view.clone()), None));
        } else {
            let programs = ["true", "./ask", "./login", "./repl", "./work", "ssh", "cd /a", "cd /b"];
            let text = format!("{} {number}", programs[self.random.usize(..programs.len())]);
            let Op::Run(mut request) = run(&text, TIMEOUT) else { unreachable!() };
            if self.random.u8(..5) == 0 {
                reader.dir = Some("/c".into());
                request.cwd = Some(Directory { given: "/c".into(), local: "/c".into() });
            }
            // Until it says otherwise, a client that has lost its connection still means the far host.
            if let Some(lost) = &told.lost {
                request.local = self.random.bool().then_some(true);
                reader.login = if request.local.is_some() { 0 } else { self.logins[&lost.shell.0] };
            }
            (vec![text], Op::Run(request))
        };
        let names_dir = matches!(&op, Op::Run(request) if request.cwd.is_some());
        self.sent.push(Sent { texts, meant: reader, follows_cancel, names_dir, result: None });
        client.call = Some((self.world.start(op, client.view.clone()), Some(number)));
    }

    fn step_client(&mut self, client: &mut Client<'a>) {
        let Some((call, index)) = &mut client.call else { return self.begin_call(client) };
        let (Poll::Ready(result), index) = (poll(call), *index) else { return };
        client.call = None;
        if let Some(index) = index {
            self.sent[index].result = Some(result.as_ref().map(drop).map_err(Clone::clone));
        }
        match result {
            Ok(mut outcome) => {
                client.has_cancelled &= index.is_none();
                client.knows_dir = outcome.status.cwd.is_some();
                client.view.advance(&mut outcome, false)
            }
            // A refusal comes with the state.
            Err(_) => client.call = Some((self.world.start(Op::Status, client.view.clone()), None)),
        }
    }

    fn note_shell(&mut self) {
        let ShellId(shell) = self.world.with_state(|state| state.driver().current_shell());
        self.logins.entry(shell).or_insert(self.world.machine().login());
    }
}

fn check(seed: u64) -> Vec<Sent> {
    let mut random = Rng::with_seed(seed);
    let world = World::new(if random.bool() { Behavior::AGENT } else { Behavior::PERSON });
    let mut clients = [2, 3].map(|id| {
        let mut view = ClientView::new(ClientId(id));
        let _: Outcome = world.call(Op::Status, &mut view, || world.step()).unwrap();
        Client { view, has_cancelled: false, knows_dir: true, call: None }
    });
    let trouble = random.u32(1..4);
    let mut trial = Trial { world: &world, random, sent: Vec::new(), logins: HashMap::from([(0, 0)]) };

    for _ in 0..STEPS {
        match (trial.random.u32(..1000) / trouble, trial.random.usize(..10)) {
            (0, _) => world.machine().lose_relay(),
            (1 | 2, _) => world.machine().end_program(),
            (3, which) => (clients[which % 2].call, clients[which % 2].has_cancelled) = (None, true),
            (4, which) => {
                call::pass_keys(&world, [&b"person\r"[..], b"\x03", b"cd /p\r"][which % 3]).unwrap()
            }
            (5, _) => world.pass(Duration::from_millis(500)),
            (_, which @ 0..2) => trial.step_client(&mut clients[which]),
            (_, 2..5) => world.machine().step(),
            (_, 5..8) => world.pump(trial.random.usize(..300)),
            _ => world.pass(Duration::from_millis(10)),
        }
        trial.note_shell();
    }
    drop(clients);
    (0..100).for_each(|_| world.step());

    let read = &world.machine().read;
    for (sent, text) in trial.sent.iter().flat_map(|sent| sent.texts.iter().map(move |text| (sent, text))) {
        let readers = Vec::from_iter(read.iter().filter(|(line, _)| line.ends_with(text)).map(|it| &it.1));
        let context = || format!("seed {seed}: {text} of {sent:?} was read by {readers:?}");
        let is_refused = matches!(&sent.result, Some(Err(error)) if matches!(error.delivered, Some(Delivered::NotRun | Delivered::NotTyped)));
        assert!(readers.len() <= usize::from(!is_refused), "{}", context());
        let meant = &sent.meant;
        for reader in &readers {
            // A client that was last told of this machine may have started the relay itself.
            let is_own_relay = (meant.login == 0 || sent.follows_cancel)
                && reader.login > meant.login
                && meant.program.is_none();
            let is_own_move = sent.follows_cancel && !sent.names_dir;
            assert!(
                reader.program == meant.program && (reader.login == meant.login || is_own_relay),
                "{}",
                context()
            );
            assert!(
                meant.dir.is_none() || reader.dir == meant.dir || is_own_relay || is_own_move,
                "{}",
                context()
            );
        }
    }
    trial.sent
}

#[test]
#[allow(clippy::disallowed_methods, reason = "SEEDS asks for a longer run")]
fn input_reaches_the_target_that_was_meant_or_nothing() {
    let seeds = std::env::var("SEEDS").map_or(100, |count| count.parse().unwrap());
    // In these, someone else's command, connection, `cd` or answer comes just after a client has looked.
    // In the last, it looks before a far shell has named its directory.
    let rare = [192, 315, 570, 1263, 6004, 23056];
    let sent = Vec::from_iter((0..seeds).chain(rare).flat_map(check));
    let count = |wanted: &dyn Fn(&Sent) -> bool| sent.iter().filter(|it| wanted(it)).count();
    for cause in [
        "connection is lost",
        "changed the shell's directory",
        "that was running has ended",
        "password prompt is no longer",
        "that asked is no longer",
        "Someone else has typed",
    ] {
        assert!(
            count(&|it| matches!(&it.result, Some(Err(error)) if error.message.contains(cause))) > 0,
            "no run came to {cause:?}"
        );
    }
    let is_far_answer = |it: &Sent| it.meant.login > 0 && it.texts.len() > 1;
    assert!(count(&|it| it.result == Some(Ok(())) && is_far_answer(it)) > 0);
    assert!(count(&|it| it.result == Some(Ok(()))) > sent.len() / 4);
}
