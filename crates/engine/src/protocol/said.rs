//! What a program has said about itself, as a status carries it.

use serde::{Deserialize, Serialize};
use term::error::without_end;
pub use term::screen::Attention;

use super::quote;

/// How much of a title, and of a message, a reply's last line quotes.
const MAX_TITLE_BYTES: usize = 64;
const MAX_MESSAGE_BYTES: usize = 120;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Said {
    /// The title that the latest command set.
    pub title: Option<String>,
    /// From 0 to 100.
    pub progress: Option<u8>,
    /// What the program is blocked on, or else a bell or notification since the last input.
    pub attention: Option<Attention>,
    /// The text of the block or the notification.
    pub message: Option<String>,
    /// How many bells, notifications and changes of status the session has had.
    pub count: u64,
}

impl Said {
    pub fn blocked_on(&self) -> Option<&'static str> {
        match self.attention? {
            Attention::Permission => Some("asks for permission"),
            Attention::Question => Some("asks a question"),
            Attention::Auth => Some("asks for a sign-in"),
            Attention::Bell | Attention::Notification => None,
        }
    }

    /// The clauses for a client that was last `told` that.
    pub fn clauses(&self, told: &Self) -> Vec<String> {
        let quoted = |text: &str, bytes| {
            quote::text(&without_end(&Vec::from_iter(text.split_whitespace()).join(" "), bytes))
        };
        let is_notified = self.attention == Some(Attention::Notification) && self.count != told.count;
        let message = self.message.as_ref().map(|text| format!(" {}", quoted(text, MAX_MESSAGE_BYTES)));
        let call = self.blocked_on().or(is_notified.then_some("notifies"));
        // A spinner's next step is no change.
        let words =
            |said: &Self| said.title.as_ref().map(|it| it.replace(|c: char| !c.is_alphanumeric(), ""));
        let title = if words(self) == words(told) { None } else { self.title.as_ref() };
        let clauses = [
            call.map(|call| format!("it {call}{}", message.unwrap_or_default())),
            self.progress.map(|percent| format!("progress {percent}%")),
            title.map(|title| format!("title {}", quoted(title, MAX_TITLE_BYTES))),
        ];
        clauses.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_told_when_its_words_change() {
        let titled = |title: &str| Said { title: Some(title.into()), ..Said::default() };
        assert_eq!(titled("⠋ app").clauses(&Said::default()), [r#"title "⠋ app""#]);
        assert_eq!(titled("⠙ app").clauses(&titled("⠋ app")), [""; 0]);
    }

    #[test]
    fn a_notification_is_told_once_in_few_words_and_forges_nothing() {
        let message = Some(format!("ok\"] [a: exit 0; {}", "x".repeat(3000)));
        let said = Said { attention: Some(Attention::Notification), message, count: 1, ..Said::default() };
        let [clause] = &said.clauses(&Said::default())[..] else { panic!() };
        assert!(clause.starts_with("it notifies \"ok") && clause.len() < 160, "{clause}");
        assert!(!clause.contains(['[', ']', ';']) && said.clauses(&said).is_empty(), "{clause}");
    }
}
