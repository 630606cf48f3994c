//! `send_input` with `ask_user`: the person answers a password prompt, and the client only waits.

use std::future::pending;
use std::time::Duration;

use engine::protocol::{Notice, Op, Outcome, Overview, State, Status, Wait};
use futures_util::FutureExt;
use term::error::{Code, Delivered, Error, Result};

use super::ask::{self, Elicitation};
use super::attach_hint::attach_command;
use super::call::Call;
use super::reply::{Reply, ReplyKind};
use crate::guard::ask::legible;
use crate::os;
use crate::viewer::PasswordPage;
use crate::workspace::{Handle, Target};

/// Just under what a client that we do not know is assumed to wait.
const TIMEOUT: Duration = Duration::from_secs(55);
/// How long the program gets to respond. sudo takes three seconds to refuse a password.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub async fn ask_user(call: &mut Call<'_>) -> Result<Reply> {
    let asking = look(call, Duration::ZERO, false).await?;
    let session = call.inner.session.clone().ok_or_else(|| Error::bug("a reply from no session"))?;
    call.inner.target = Target::Session(session.clone());
    let resumed = call.link_answer.take();
    if !is_password(&asking.status) && resumed.is_none() {
        return refuse(call, Code::Busy, "No password prompt is waiting, so the user was not asked.").await;
    }
    let asker = call.context.and_then(Elicitation::for_links);
    let (mut link, mut accepted) = (None, pending().boxed());
    if let Some((id, is_accepted)) = resumed {
        (link, accepted) = (Some(id), std::future::ready(Some(is_accepted)).boxed());
    } else if let Some(asker) = &asker
        && let Some((id, url, message)) = open_link(call, &session, &asking.status).await
    {
        if asker.peer.is_none() {
            call.input_required = ask::link_required(&id, &url, &message);
            return Ok(Reply::default());
        }
        (link, accepted) = (Some(id.clone()), asker.offer_link(id, url, message).boxed());
    }
    let place = place_to_type(call, &session);
    *call.progress_note.lock() = Some(format!("Type the password {place}"));
    if link.is_none() {
        tracing::warn!("A password is needed. Type it {place}");
    }

    let page = call.server.password_page.get().zip(link.as_deref());
    let timeout = call.long_timeout_or(TIMEOUT);
    let declined = async {
        if accepted.await != Some(false) {
            pending().await
        }
    };
    let is_sent = || page.is_some_and(|(page, id)| !page.is_open(id));
    let has_passed = tokio::select! {
        biased;
        () = declined => None,
        has_passed = wait(call, &asking, timeout, is_sent) => Some(has_passed?),
    };
    // After a timeout the person may still be typing.
    if let Some((page, id)) = page.filter(|_| has_passed != Some(false)) {
        page.close(id);
        if let (Some(asker), Some(true)) = (&asker, has_passed) {
            asker.complete(id).await;
        }
    }
    let Some(has_passed) = has_passed else {
        return refuse(call, Code::Denied, "The user declined to give the password.").await;
    };
    let mut outcome = Outcome { timed_out: !has_passed, ..look(call, Duration::ZERO, true).await? };
    let note = match has_passed {
        false => Some(format!("the user has not answered; they can type it {place}")),
        true if outcome.status.inputs == asking.status.inputs && is_password(&asking.status) => {
            Some("the prompt ended with no answer".into())
        }
        true => None,
    };
    outcome.notices.extend(note.map(Notice::Text));
    Ok(Reply::of(call.id(), &outcome, ReplyKind::Waited, call.began.elapsed(), None, call.face()))
}

/// Whether the prompt in `asking` has passed, by an answer from anywhere or by itself.
async fn wait(
    call: &mut Call<'_>,
    asking: &Outcome,
    timeout: Duration,
    is_sent: impl Fn() -> bool,
) -> Result<bool> {
    // Stars for the keys so far are not a new prompt.
    let words =
        |it: &Outcome| it.output.render(|_| String::new()).replace(|it: char| !it.is_alphanumeric(), "");
    loop {
        let (was_sent, left) = (is_sent(), timeout.saturating_sub(call.began.elapsed()));
        let now = look(call, RESPONSE_TIMEOUT.min(left), false).await?;
        let has_passed = was_sent || !is_password(&now.status) || words(&now) != words(asking);
        if has_passed || left.is_zero() {
            return Ok(has_passed);
        }
        tokio::time::sleep(POLL_INTERVAL.min(left)).await;
    }
}

/// The session once it is at rest, with what the client has not seen.
async fn look(call: &mut Call<'_>, timeout: Duration, is_delivered: bool) -> Result<Outcome> {
    call.inner.is_delivered = if is_delivered { |_| true } else { |_| false };
    let wait = Wait::bare(timeout, call.budget().await?);
    call.send(Op::Wait(wait)).await
}

async fn refuse(call: &mut Call<'_>, code: Code, message: &str) -> Result<Reply> {
    call.inner.refused_in = Some(look(call, Duration::ZERO, true).await?);
    Err(Error::new(code, message).with_delivered(Delivered::NotTyped))
}

fn is_password(status: &Status) -> bool {
    status.state == State::NeedsPassword || status.secret_prompt
}

/// Its id, its address and the message to go with it. None if the session cannot take a password from a page.
async fn open_link(
    call: &mut Call<'_>,
    session: &Handle,
    status: &Status,
) -> Option<(String, String, String)> {
    let now: Overview = call.send(Op::Overview { ports: false }).await.ok()?;
    let start = || PasswordPage::start(call.server.workspace.clone());
    let page = call.server.password_page.get_or_try_init(start).await;
    let one_line = |text: &str| legible(text).replace('\n', " ");
    let about = format!(
        "A program asks for a password. It goes straight to the terminal, and not to the agent.\n\
         Session: {}\nHost: {}\nProgram: {}",
        one_line(session.id()),
        one_line(&status.login.clone().unwrap_or_else(os::user_at_host)),
        one_line(status.foreground.as_deref().unwrap_or("not known")),
    );
    let link =
        page.inspect_err(|error| tracing::warn!("{error}")).ok()?.open(session.clone(), &now, about.clone());
    let code = link.code.map(|code| format!("\nCode for the page: {code}")).unwrap_or_default();
    let prompt = now.prompt.map(|it| format!("\nPrompt: {}", one_line(&it.line))).unwrap_or_default();
    Some((link.id, link.url, about + &code + &prompt))
}

fn place_to_type(call: &Call<'_>, session: &Handle) -> String {
    if session.kind() != engine::protocol::Kind::Pty {
        return "in that terminal's window".into();
    }
    format!("in `terminal-mcp view`, or after: {}", attach_command(&call.workspace().address_of(session)))
}
