//! Hiding the server's secrets in what comes from a terminal that may not mask them itself.

use engine::protocol::{Format, Info, Kind, Mask, Op, Reply, Screenshot, mask_reply};
use term::error::Result;
use term::screen::Screen;

use super::{Workspace, query};
use crate::host::Entry;
use crate::task::compute;

impl Workspace {
    pub(super) fn mask_info(&self, mut info: Info) -> Info {
        if let Some(secrets) = &self.secrets {
            info.mask(secrets);
        }
        info
    }

    /// A terminal in another process may not mask at all, or know less, so the server's secrets are masked here.
    pub(super) async fn mask_foreign(
        &self,
        session: &Entry,
        format: Option<Format>,
        result: Result<Reply>,
    ) -> Result<Reply> {
        let Some(secrets) = &self.secrets else { return result };
        if session.terminal.kind() == Kind::Pty && session.terminal.joined().is_none() {
            return result;
        }
        let spec = &self.settings().defaults;
        secrets.clone().learn([spec.secrets_in_home(), spec.secrets_near(&spec.cwd, "")].concat());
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
