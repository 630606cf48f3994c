//! Hiding the server's secrets in what comes from a terminal that may not mask them itself.

use engine::protocol::{Format, Info, Kind, Op, Reply, Screenshot, mask_reply};
use term::error::Result;
use term::screen::Screen;

use super::{Workspace, query};
use crate::host::Entry;
use crate::task::compute;

impl Workspace {
    pub(super) fn mask_info(&self, mut info: Info) -> Info {
        if let Some(secrets) = &self.secrets {
            secrets.mask_in_place(&mut info.name);
        }
        info
    }

    /// A terminal that we did not start may not mask at all, so the server's own secrets are masked here.
    pub(super) async fn mask_foreign(
        &self,
        session: &Entry,
        format: Option<Format>,
        result: Result<Reply>,
    ) -> Result<Reply> {
        let Some(secrets) = self.secrets.as_ref().filter(|_| session.terminal.kind() != Kind::Pty) else {
            return result;
        };
        let (shot, format) = match (mask_reply(secrets, result)?, format) {
            (Reply::Screenshot(shot), Some(format)) => (shot, format),
            (reply, _) => return Ok(reply),
        };
        let mut text = match format {
            Format::Text => shot.content.clone(),
            _ => query::<Screenshot>(session, Op::Screenshot(Format::Text)).await?.content,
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
