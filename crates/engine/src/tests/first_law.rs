//! Input reaches the target that the client meant, or nothing.
//!
//! Two clients and a person use one session, while programs ask, change modes and end, and the relay is
//! lost. Every part takes a step only when chance picks it.

use std::collections::HashMap;
use std::task::Poll;
use std::time::Duration;

use fastrand::Rng;
use term::error::{Delivered, Result};

use super::machine::Reader;
use super::world::{Call, World, input, poll, run};
use crate::call::{self, Io};
use crate::protocol::{Action, Behavior, ClientId, ClientView, Op, Outcome, ShellId, Status};

const TIMEOUT: Duration = Duration::from_secs(2);
const STEPS: usize = 4000;

/// A command or a line that a client sent.
#[derive(Debug)]
struct Sent {
    text: String,
    /// None if the client had no particular reader in mind.
    meant: Option<Reader>,
    /// None if the call was cancelled.
    result: Option<Result<()>>,
}

struct Client<'a> {
    view: ClientView,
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
        let program = if told.is_asking() { told.command_id.and_then(command) } else { None };
        Reader { login: self.logins[&told.shell.0], program }
    }

    /// Does what an agent would, given its last reply.
    fn begin_call(&mut self, client: &mut Client<'a>) {
        let told = client.view.last_status.clone().unwrap_or_default();
        let (reader, number) = (self.reader_in(&told), self.sent.len());
        let (text, op) = if told.is_asking() && reader.program.as_ref().is_some_and(|it| it.starts_with("./"))
        {
            let text = format!("answer {number}");
            let mut request = input(Action::Send { text: text.clone(), enter: true }, TIMEOUT);
            request.each_line = self.random.bool();
            (text, Op::Input(request))
        } else if told.is_in_program() {
            return client.call = Some((self.world.start(Op::Status, client.view.clone()), None));
        } else {
            let programs = ["true", "./ask", "./login", "./repl", "./work", "ssh"];
            let text = format!("{} {number}", programs[self.random.usize(..programs.len())]);
            (text.clone(), run(&text, TIMEOUT))
        };
        self.sent.push(Sent { text, meant: Some(reader), result: None });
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
            Ok(mut outcome) => client.view.advance(&mut outcome, false),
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
        Client { view, call: None }
    });
    let trouble = random.u32(1..4);
    let mut trial = Trial { world: &world, random, sent: Vec::new(), logins: HashMap::from([(0, 0)]) };

    for _ in 0..STEPS {
        match (trial.random.u32(..1000) / trouble, trial.random.usize(..10)) {
            (0, _) => world.machine().lose_relay(),
            (1 | 2, _) => world.machine().end_program(),
            (3, which) => clients[which % 2].call = None,
            (4, which) => call::pass_keys(&world, [&b"person\r"[..], b"\x03"][which % 2]).unwrap(),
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
    for sent in &trial.sent {
        let readers =
            Vec::from_iter(read.iter().filter(|(line, _)| line.ends_with(&sent.text)).map(|it| &it.1));
        let context = format!("seed {seed}: {sent:?} was read by {readers:?}");
        let is_refused = matches!(&sent.result, Some(Err(error)) if matches!(error.delivered, Some(Delivered::NotRun | Delivered::NotTyped)));
        assert!(readers.len() <= usize::from(!is_refused), "{context}");
        for (reader, meant) in readers.iter().zip(&sent.meant) {
            // A client that was last told of this machine may have started the relay itself.
            let is_own_relay = meant.login == 0 && meant.program.is_none();
            assert!(
                reader.program == meant.program && (reader.login == meant.login || is_own_relay),
                "{context}"
            );
        }
    }
    trial.sent
}

#[test]
#[allow(clippy::disallowed_methods, reason = "SEEDS asks for a longer run")]
fn input_reaches_the_target_that_was_meant_or_nothing() {
    let seeds = std::env::var("SEEDS").map_or(100, |count| count.parse().unwrap());
    let sent = Vec::from_iter((0..seeds).flat_map(check));
    let count = |wanted: &dyn Fn(&Sent) -> bool| sent.iter().filter(|it| wanted(it)).count();
    for cause in [
        "you last used has ended",
        "password prompt is no longer",
        "that asked is no longer",
        "Someone else has typed",
    ] {
        assert!(
            count(&|it| matches!(&it.result, Some(Err(error)) if error.message.contains(cause))) > 0,
            "no run came to {cause:?}"
        );
    }
    let is_far_answer =
        |it: &Sent| it.meant.as_ref().is_some_and(|meant| meant.login > 0 && meant.program.is_some());
    assert!(count(&|it| it.result == Some(Ok(())) && is_far_answer(it)) > 0);
    assert!(count(&|it| it.result == Some(Ok(()))) > sent.len() / 4);
}
