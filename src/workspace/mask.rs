//! Hiding the server's secrets in what comes from a terminal that may not mask them itself.

use engine::protocol::{ClientView, Format, Info, Mask, Op, Reply, Screenshot, mask_reply};
use policy::secrets::{assigned_in, typed};
use term::error::Result;
use term::screen::Screen;

use super::Workspace;
use crate::host::Entry;
use crate::queue::Turn;
use crate::task::compute;

impl Workspace {
    pub(super) fn mask_info(&self, mut info: Info) -> Info {
        if let Some(secrets) = &self.secrets {
            info.mask(secrets);
        }
        info
    }

    /// Calls a session, and learns the secrets in what it is given, since it may be in another process.
    pub(super) async fn call_masked(
        &self,
        session: &Entry,
        op: Op,
        view: &ClientView,
        turn: Turn,
    ) -> Result<Reply> {
        let (Some(mut secrets), None) = (self.secrets.clone(), session.terminal.local()) else {
            return session.terminal.call(op, view, turn).await;
        };
        let (spec, text) = (&self.settings().defaults, op.text().unwrap_or_default().to_owned());
        spec.guards.check_input(&text)?;
        secrets.learn(
            [assigned_in(&text, &spec.guards.secret_names), spec.secrets_near(&spec.cwd, &text)].concat(),
        );
        let format = if let Op::Screenshot(format) = op { Some(format) } else { None };
        let result = session.terminal.call(op, view, turn).await;
        if matches!(&result, Ok(Reply::Outcome(outcome)) if outcome.secret) {
            secrets.learn(text.lines().next().and_then(typed));
        }
        self.mask_foreign(session, format, result).await
    }

    /// A terminal in another process may not mask at all, or know less, so the server's secrets are masked here.
    pub(super) async fn mask_foreign(
        &self,
        session: &Entry,
        format: Option<Format>,
        result: Result<Reply>,
    ) -> Result<Reply> {
        let (Some(secrets), None) = (&self.secrets, session.terminal.local()) else { return result };
        secrets.clone().learn(self.settings().defaults.secrets_in_home());
        let (shot, format) = match (mask_reply(secrets, result)?, format) {
            (Reply::Screenshot(shot), Some(format)) => (shot, format),
            (reply, _) => return Ok(reply),
        };
        let mut text = match format {
            Format::Text => shot.content.clone(),
            _ => session.query::<Screenshot>(Op::Screenshot(Format::Text)).await?.content,
        };
        if !secrets.mask_in_place(&mut text) {
            return Ok(shot.into());
        }
        let mut screen = Screen::new(shot.size, 0);
        screen.feed(text.replace('\n', "\r\n").as_bytes());
        let (snapshot, status) = (screen.snapshot(), shot.status.clone());
        let content = compute(move || Screenshot::render(&snapshot, format, status)).await??.content;
        Ok(Screenshot { content, ..shot }.into())
    }
}
