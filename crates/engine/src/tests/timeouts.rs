//! What the session does when time runs out, which a real clock would make slow to test.

use std::time::Duration;

use term::error::Delivered;

use super::world::{World, input, run};
use crate::call::Io;
use crate::protocol::{Action, Behavior, ClientId, ClientView, Notice, Op, State, Wait};

const SECOND: Duration = Duration::from_secs(1);

fn started() -> (World, ClientView) {
    let (world, mut client) = (World::new(Behavior::AGENT), ClientView::new(ClientId(2)));
    world.call(run("true", SECOND), &mut client, || world.step()).unwrap();
    (world, client)
}

#[test]
fn a_command_that_a_stalled_shell_never_took_is_not_run_later() {
    let (world, mut client) = started();
    let stall = || {
        world.pump(usize::MAX);
        world.pass(SECOND / 10);
    };
    let error = world.call(run("late", SECOND), &mut client, stall).unwrap_err();
    assert_eq!(error.delivered, Some(Delivered::NotRun));
    world.call(run("next", SECOND), &mut client, || world.step()).unwrap();
    assert_eq!(Vec::from_iter(world.machine().read.iter().map(|it| it.0.as_str())), ["true", "next"]);
}

#[test]
fn a_silent_command_is_waited_for_until_the_timeout_and_then_nothing_wakes() {
    let (world, mut client) = started();
    let began = world.now();
    let outcome = world.call(run("./work", 5 * SECOND), &mut client, || world.step()).unwrap();
    assert!(outcome.timed_out && outcome.status.state == State::Running);
    assert_eq!((world.now() - began).as_secs(), 5);
    assert_eq!(world.with_state(|state| state.next_deadline()), None);

    let quiet = Wait { quiet: Some(7 * SECOND), ..Wait::bare(60 * SECOND, term::output::Budget::UNLIMITED) };
    assert_eq!(world.call(Op::Wait(quiet), &mut client, || world.step()).unwrap().matched, Some(true));
    assert_eq!((world.now() - began).as_secs(), 7);
}

#[test]
fn lines_stop_when_the_program_ends() {
    let (world, mut client) = started();
    world.call(run("./ask", SECOND), &mut client, || world.step()).unwrap();
    let mut lines = input(Action::Send { text: "a\nb\nc".into(), enter: true }, SECOND);
    lines.each_line = true;
    let outcome = world.call(Op::Input(lines), &mut client, || world.step()).unwrap();
    assert_eq!(outcome.notices, [Notice::LinesNotSent { sent: 2, total: 3 }]);
    assert_eq!(world.machine().read.last().unwrap().0, "b");
}

#[test]
fn a_line_that_was_judged_before_someone_typed_is_refused() {
    let (world, mut client) = started();
    let mut enter = input(Action::Type("\r".into()), SECOND);
    enter.judged_at = client.last_status.as_ref().map(|told| told.inputs);
    crate::call::pass_keys(&world, b"rm x").unwrap();
    let error = world.call(Op::Input(enter), &mut client, || world.step()).unwrap_err();
    assert_eq!(error.delivered, Some(Delivered::NotTyped));
}

#[test]
fn a_command_waits_for_slow_start_up_files_however_short_its_timeout() {
    let (world, mut client) = (World::new(Behavior::AGENT), ClientView::new(ClientId(2)));
    let ready_at = world.now() + 3 * SECOND;
    let start = || if world.now() < ready_at { world.pass(SECOND / 10) } else { world.step() };
    assert_eq!(world.call(run("true", SECOND), &mut client, start).unwrap().status.exit_code, Some(0));
}
