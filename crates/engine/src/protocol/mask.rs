//! Masking the text in a reply, field by field.
//!
//! Each struct is taken apart with no `..`, so a new field does not compile until it is masked or
//! passed over here.

use std::borrow::Cow;
use std::path::PathBuf;

use policy::secrets::Secrets;
use term::error::{Error, Result};
use term::output::{Excerpt, MatchedLine};
use term::screen::Highlight;

use super::recording::{Started, Summary};
use super::{
    CommandInfo, Info, InputTarget, Lost, Notice, Outcome, Overview, Prompt, Reply, Said, ScreenFacts,
    Screenshot, Status, Stopped, Usage,
};

pub trait Mask {
    fn mask(&mut self, secrets: &Secrets);
}

/// The picture in a screenshot is left alone: it must be drawn from a masked screen.
pub fn mask_reply(secrets: &Secrets, mut result: Result<Reply>) -> Result<Reply> {
    match &mut result {
        Ok(reply) => reply.mask(secrets),
        Err(error) => error.mask(secrets),
    }
    result
}

/// `Type { fields that hold text; the others }`
macro_rules! mask_fields {
    ($($type:ident { $($text:ident)*; $($other:ident)* })*) => {$(
        impl Mask for $type {
            fn mask(&mut self, secrets: &Secrets) {
                let Self { $($text,)* $($other: _,)* } = self;
                $($text.mask(secrets);)*
            }
        }
    )*};
}

mask_fields! {
    Error { message advice screen; code delivered hint }
    MatchedLine { text; number is_whole }
    Outcome {
        output stderr status screen command usage notices;
        timed_out matched elapsed secret shown new_cwd new_login new_end
    }
    Status {
        cwd said foreground login host lost stopped;
        state guessed exit_code nested_shell shell shell_is_guess command_id pipe_status ends inputs
        secret_prompt gone_quiet output_piped picture question
    }
    Said { title message; progress attention count }
    ScreenFacts { highlighted; cursor size is_changes }
    Screenshot { title highlighted status; content cursor size }
    Lost { host commands; shell }
    CommandInfo { text host; id who has_ended exit_code duration lines }
    Info { name status shell; kind pid size tty_device last_activity window_id tab_id kept }
    Overview { project prompt; rules scrollback ports revision commands_revision copied }
    Prompt { line; id is_password }
    InputTarget { line status; kind syntax takes_paste }
}

impl Mask for Excerpt {
    fn mask(&mut self, secrets: &Secrets) {
        let Self { head, errors, tail, matched, gap, total_lines: _, source: _ } = self;
        errors.iter_mut().chain([&mut *head, &mut *tail]).for_each(|it| it.mask(secrets));
        matched.mask(secrets);
        if gap.is_some() {
            secrets.mask_cut(head, tail);
        }
    }
}

impl Mask for Reply {
    fn mask(&mut self, secrets: &Secrets) {
        match self {
            Self::Outcome(it) => it.mask(secrets),
            Self::Screenshot(it) => it.mask(secrets),
            Self::Info(it) => it.mask(secrets),
            Self::Overview(it) => it.mask(secrets),
            Self::History(it) => it.mask(secrets),
            Self::InputTarget(it) => it.mask(secrets),
            Self::RecordingStarted(Started { path, .. }) | Self::RecordingStopped(Summary { path, .. }) => {
                path.mask(secrets)
            }
            Self::Frame(_) | Self::Redacted(_) | Self::Done => {}
        }
    }
}

impl Mask for Notice {
    fn mask(&mut self, secrets: &Secrets) {
        match self {
            Self::ShellIgnored(text) | Self::EndedForWantOfTerminal(text) => text.mask(secrets),
            Self::StartedInParent { deleted, parent } => {
                [deleted, parent].into_iter().for_each(|it| it.mask(secrets))
            }
            Self::Stopped(stopped) => stopped.mask(secrets),
            Self::OverLimit(breach) => breach.program.mask(secrets),
            Self::RecordingFailed { path, .. } => path.mask(secrets),
            // Any other that shows a secret becomes its masked text, unless it is a bare name with no data.
            _ => {
                if let Cow::Owned(text) = secrets.mask(&self.to_string())
                    && !serde_json::json!(self).is_string()
                {
                    *self = Self::Text(text);
                }
            }
        }
    }
}

impl Mask for Usage {
    fn mask(&mut self, secrets: &Secrets) {
        self.listening.retain(|address| {
            let Cow::Owned(masked) = secrets.mask(&address.to_string()) else { return true };
            self.masked_listening.push(masked);
            false
        });
    }
}

impl Mask for Stopped {
    fn mask(&mut self, secrets: &Secrets) {
        let (Self::Job { name } | Self::Awaited { name, .. } | Self::AwaitedFar { name, .. }) = self;
        name.mask(secrets);
    }
}

impl Mask for Highlight {
    fn mask(&mut self, secrets: &Secrets) {
        self.text.mask(secrets);
    }
}

impl Mask for String {
    fn mask(&mut self, secrets: &Secrets) {
        secrets.mask_in_place(self);
    }
}

impl Mask for PathBuf {
    fn mask(&mut self, secrets: &Secrets) {
        if let Cow::Owned(masked) = secrets.mask(&self.to_string_lossy()) {
            *self = masked.into();
        }
    }
}

impl<T: Mask> Mask for Option<T> {
    fn mask(&mut self, secrets: &Secrets) {
        self.iter_mut().for_each(|it| it.mask(secrets));
    }
}

impl<T: Mask> Mask for Vec<T> {
    fn mask(&mut self, secrets: &Secrets) {
        self.iter_mut().for_each(|it| it.mask(secrets));
    }
}

#[cfg(test)]
mod tests {
    use policy::secrets::in_variable;

    use super::*;

    fn masked(value: &str, outcome: Outcome) -> Outcome {
        let mut secrets = Secrets::default();
        secrets.learn(in_variable("IT", value, &["IT".into()]));
        mask_reply(&secrets, Ok(outcome.into())).and_then(Outcome::try_from).unwrap()
    }

    #[test]
    fn a_secret_in_an_address_is_masked_and_the_port_is_kept() {
        let listening = ["127.0.0.1:8000", "[::1]:9000"].map(|it| it.parse().unwrap()).into();
        let outcome = Outcome { usage: Usage { listening, ..Usage::default() }, ..Outcome::default() };
        let usage = masked("127.0.0.1", outcome.clone()).usage;
        assert_eq!(usage.addresses(), ["[::1]:9000", "<secret:IT>:8000"]);
        assert_eq!(usage.ports(), [8000, 9000]);
        assert_eq!(masked("8000", outcome).usage.ports(), [9000]);
    }

    #[test]
    fn a_secret_that_is_one_of_our_own_words_changes_no_fact() {
        for word in ["idle", "UnreadOutput", "unread"] {
            let status = Status { state: crate::protocol::State::Idle, ..Status::default() };
            let outcome =
                masked(word, Outcome { notices: vec![Notice::UnreadOutput], ..Outcome::of(status.clone()) });
            assert_eq!((outcome.status, outcome.notices), (status, vec![Notice::UnreadOutput]));
        }
    }

    #[test]
    fn no_field_or_notice_shows_a_secret() {
        let text = || "a;hidden".to_owned();
        let stopped = Stopped::Job { name: text() };
        let status = Status {
            cwd: Some(text().into()),
            foreground: Some(text()),
            login: Some(text()),
            stopped: Some(stopped.clone()),
            ..Status::default()
        };
        let notices = vec![Notice::Stopped(stopped), Notice::ShellIgnored(text()), Notice::Text(text())];
        let output = Excerpt { head: text(), errors: vec![text()], tail: text(), ..Excerpt::default() };
        let outcome =
            masked(&text(), Outcome { stderr: output.clone(), output, notices, ..Outcome::of(status) });
        assert!(!format!("{outcome:?}").contains("hidden"), "{outcome:?}");
    }
}
