//! Sending text a line at a time, each once the program waits for it.

use std::time::Instant;

use engine::protocol::{Action, ClientView, Input, Notice, Outcome, State, Status};
use term::error::Result;
use term::output::Echo;

use super::observe::Observation;
use super::watcher::Watcher;
use super::{Session, input};
use crate::queue::Turn;

pub async fn send(session: &Session, request: Input, cursor: &ClientView, turn: Turn) -> Result<Outcome> {
    let (text, enter) = match &request.action {
        Action::Send { text, enter } if !text.is_empty() => (text.replace("\r\n", "\n"), *enter),
        _ => return input::send(session, request, cursor, turn).await,
    };
    let lines = || text.split_terminator(['\n', '\r']);
    let total = lines().count();
    let deadline = Instant::now() + request.timeout;
    let (from, floor, prompt) = {
        let mut core = session.lock();
        (core.log.transcript.position(), core.log.origin().offset, core.before_cursor())
    };
    // Calls that come later must get through, since one of them may be a Ctrl+C.
    let mut turn = Some(turn);
    let mut watcher = Watcher::new(session);
    let mut told = cursor.clone();
    let mut status = watcher.observe().await.status;
    let mut last = Outcome::default();
    let (mut sent, mut echoed, mut secret) = (0, Vec::new(), false);
    let mut was_in_program = status.is_in_program();
    for line in lines() {
        let inputs = status.inputs;
        if status.state == State::Running {
            turn.take();
            let takes_input = |it: &Observation| it.is_at_rest() && it.status.state != State::Running;
            status = watcher.until(deadline, takes_input).await.status;
        }
        let is_late = status.state == State::Running || (sent > 0 && Instant::now() >= deadline);
        if is_late || status.inputs != inputs || (was_in_program && !status.is_asking()) {
            last.timed_out = is_late;
            break;
        }
        was_in_program = status.is_asking();
        let action = Action::Send { text: line.into(), enter: enter || sent + 1 < total };
        let input = Input::new(action, deadline.saturating_duration_since(Instant::now()), request.budget);
        last = match input::send(session, input, &told, turn.take().unwrap_or_default()).await {
            Ok(outcome) => outcome,
            Err(error) if sent == 0 => return Err(error),
            Err(_) => {
                status = watcher.observe().await.status;
                break;
            }
        };
        sent += 1;
        secret |= last.secret;
        echoed.extend((status.state == State::NeedsInput).then_some(line));
        status = last.status.clone();
        told.last_status = Some(Status { cwd: None, ..status.clone() });
    }

    let mut core = session.lock();
    if sent > 0 {
        core.echo = Echo::new(from, &echoed.join("\n")).after(&prompt);
    }
    let start = core.log.transcript.resume(cursor.seen()).max(floor);
    let mut outcome = core.latest_output(status.state, start, request.budget);
    outcome.notices.extend(last.notices);
    outcome.notices.extend((sent < total).then_some(Notice::LinesNotSent { sent, total }));
    Ok(Outcome { status, secret, timed_out: last.timed_out, ..outcome })
}
