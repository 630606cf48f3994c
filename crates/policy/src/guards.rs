//! The guards that belong to a session, wherever that lives.

use serde::{Deserialize, Serialize};
use term::error::{Delivered, Error, Result};

use crate::limits::Limits;
use crate::secrets::Secrets;
use crate::{Env, rules, secrets};

/// The guards of one session or one-shot command.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Guards {
    pub secrecy: Secrecy,
    /// Variables that are secrets whatever they are called.
    pub secret_names: Vec<String>,
    /// Patterns for the names of variables to leave out, in which `*` matches anything.
    pub drop_env: Vec<String>,
    pub limits: Limits,
}

/// What a session does about secrets, from the least to the most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Secrecy {
    #[default]
    Ignore,
    /// It only learns them, for the audit log.
    Learn,
    Mask,
}

impl Guards {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn masks(&self) -> bool {
        self.secrecy == Secrecy::Mask
    }

    /// Whether a session with these passes on no more than one with `other`. A caller masks its own replies.
    pub fn is_at_least_as_strict_as(&self, other: &Self) -> bool {
        other.drop_env.iter().all(|pattern| self.drops(pattern))
    }

    /// Takes the dropped variables out of a program's `env`, and checks the texts that it is `given`.
    /// If secrets are wanted, adds those in both to `known` and returns that set.
    pub fn prepare<'a>(
        &self,
        known: &Secrets,
        env: &mut Env,
        given: impl Iterator<Item = &'a String>,
    ) -> Result<Option<Secrets>> {
        let mut secrets = (self.secrecy != Secrecy::Ignore).then(|| known.clone());
        if let Some(known) = &mut secrets {
            known.learn_environment(env, &self.secret_names);
        }
        env.retain(|name, _| !self.drops(&name.to_string_lossy()));
        for text in given {
            self.check_input(text)?;
            if let Some(known) = &mut secrets {
                known.learn(secrets::assigned_in(text, &self.secret_names));
            }
        }
        Ok(secrets)
    }

    /// Refuses text that would put a placeholder where the real value belongs.
    pub fn check_input(&self, text: &str) -> Result<()> {
        let Some(found) = self.masks().then(|| secrets::find_placeholder(text)).flatten() else {
            return Ok(());
        };
        Err(Error::invalid(format!(
            "The input has {found} in it, which is a placeholder and not the real value."
        ))
        .with_delivered(Delivered::No)
        .with_advice("Refer to the variable that holds the secret, or leave that part of the file as it is."))
    }

    /// Refuses what cannot be enforced here.
    pub fn validate(&self) -> Result<()> {
        let is_word =
            |text: &str| !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        if let Some(name) = self.secret_names.iter().find(|name| !is_word(name)) {
            let name = name.split('=').next().unwrap_or_default();
            return Err(Error::invalid(format!(
                "The secret {name:?} must be given as the bare name of a variable."
            )));
        }
        if let Some(pattern) = self.drop_env.iter().find(|it| !is_word(&it.replace('*', "_"))) {
            return Err(Error::invalid(format!(
                "{pattern:?} is no pattern of variables to drop. Use letters, digits, _ and *, as in AWS_*."
            )));
        }
        self.limits.validate()
    }

    fn drops(&self, name: &str) -> bool {
        let fold = |text: &str| if cfg!(windows) { text.to_ascii_uppercase() } else { text.to_owned() };
        self.drop_env.iter().any(|pattern| rules::glob(&fold(pattern), &fold(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dropped_variables_make_a_session_stricter() {
        let dropping = |pattern: &str| Guards { drop_env: vec![pattern.into()], ..Guards::default() };
        assert!(dropping("AWS_*").is_at_least_as_strict_as(&dropping("AWS_SECRET_*")));
        assert!(!dropping("AWS_SECRET_*").is_at_least_as_strict_as(&dropping("AWS_*")));
        let limits = Limits { max_memory: Some(100), max_processes: Some(10) };
        let others =
            Guards { secrecy: Secrecy::Mask, secret_names: vec!["A".into()], limits, ..Guards::default() };
        assert!(Guards::default().is_at_least_as_strict_as(&others));
    }
}
