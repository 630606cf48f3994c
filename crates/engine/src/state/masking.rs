//! A session's secrets: learning them, and masking the driver's effects before anything else sees them.

use std::time::Duration;

use policy::secrets::{Masker, Secret, Secrets};
use policy::{Guards, secrets};

use crate::driver::Effect;
use crate::shell::{Piece, Scanner};

/// A longer line at a password prompt is a paste of something else.
const MAX_PASSWORD_BYTES: usize = 4096;

pub struct Masking {
    masker: Masker,
    /// Otherwise secrets are only learnt.
    is_on: bool,
    /// Whether what the masker holds back is for the transcript too.
    is_transcribed: bool,
    /// What has been typed at a password prompt so far.
    password: Vec<u8>,
}

impl Masking {
    pub fn new(guards: &Guards, secrets: Secrets) -> Self {
        Self {
            masker: Masker::for_terminal(secrets),
            is_on: guards.masks(),
            is_transcribed: false,
            password: Vec::new(),
        }
    }

    pub fn is_on(&self) -> bool {
        self.is_on
    }

    pub fn secrets(&self) -> &Secrets {
        &self.masker.secrets
    }

    /// Returns true if any of them was new.
    pub fn learn(&mut self, secrets: impl IntoIterator<Item = Secret>) -> bool {
        self.masker.secrets.learn(secrets)
    }

    /// Takes keystrokes. `is_hidden`: the terminal is at a password prompt.
    pub fn typed(&mut self, keys: &[u8], is_hidden: bool) {
        // A prompt that draws stars looks like one only until the first key.
        if !is_hidden && self.password.is_empty() {
            return;
        }
        for key in term::escape::strip(keys, |_| true) {
            match key {
                b'\r' | b'\n' => {
                    let password = std::mem::take(&mut self.password);
                    self.learn(secrets::typed(&String::from_utf8_lossy(&password)));
                    return;
                }
                0x08 | 0x7f => while self.password.pop().is_some_and(|byte| byte & 0xC0 == 0x80) {},
                0x03 | 0x15 => self.password.clear(),
                _ => self.password.extend((self.password.len() < MAX_PASSWORD_BYTES).then_some(key)),
            }
        }
    }

    /// What to carry out in place of `effect`.
    pub fn filter(&mut self, mut effect: Effect) -> Vec<Effect> {
        if matches!(effect, Effect::Ended { .. }) {
            // A program that reads a fixed number of keys needs no Enter.
            self.typed(b"\r", false);
        }
        match &mut effect {
            _ if !self.is_on => return vec![effect],
            Effect::Write(_) => return vec![effect],
            Effect::Show { bytes, transcript_from } => {
                let mut bytes = std::mem::take(bytes);
                return match *transcript_from {
                    None => self.show(bytes, false),
                    Some(0) => self.show(bytes, true),
                    Some(from) => {
                        let output = bytes.split_off(from);
                        [self.show(bytes, false), self.show(output, true)].into_iter().flatten().collect()
                    }
                };
            }
            Effect::Transcribe(bytes) => *bytes = Masker::for_pipe(self.secrets().clone()).mask_last(bytes),
            Effect::Began { text: Some(text), .. } => drop(self.secrets().mask_in_place(text)),
            _ => {}
        }
        self.flush().into_iter().chain([effect]).collect()
    }

    /// All that is held back. Nothing more can belong to it.
    pub fn flush(&mut self) -> Option<Effect> {
        let bytes = self.masker.mask_last(b"");
        self.effect(bytes)
    }

    /// See [`Masker::hold_time`].
    pub fn hold_time(&self) -> Option<Duration> {
        self.masker.hold_time()
    }

    pub fn release(&mut self) -> Option<Effect> {
        let bytes = self.masker.release();
        self.effect(bytes)
    }

    pub fn held_text(&self) -> String {
        self.masker.held_text()
    }

    fn show(&mut self, bytes: Vec<u8>, is_transcribed: bool) -> Vec<Effect> {
        if bytes.is_empty() {
            return Vec::new();
        }
        let earlier = (self.is_transcribed != is_transcribed).then(|| self.flush()).flatten();
        self.is_transcribed = is_transcribed;
        let bytes = self.masker.mask(&bytes);
        earlier.into_iter().chain(self.effect(bytes)).collect()
    }

    fn effect(&self, bytes: Vec<u8>) -> Option<Effect> {
        (!bytes.is_empty())
            .then_some(Effect::Show { bytes, transcript_from: self.is_transcribed.then_some(0) })
    }
}

/// Takes the marks by which a shell reports its variables out of its output.
pub struct VariableReports {
    key: String,
    names: Vec<String>,
    scanner: Scanner,
    rest: Vec<u8>,
}

impl VariableReports {
    pub fn new(key: String, guards: &Guards) -> Self {
        Self { key, names: guards.secret_names.clone(), scanner: Scanner::default(), rest: Vec::new() }
    }

    /// Returns the rest of the output, and the secrets.
    pub fn take(&mut self, output: &[u8]) -> (&[u8], Vec<Secret>) {
        let mut found = Vec::new();
        self.rest.clear();
        self.scanner.scan(output, |piece| match piece {
            Piece::Mark { key, raw, .. } if key == self.key => {
                let mark = String::from_utf8_lossy(&raw[..raw.len() - 1]);
                if let [_, _, name, value] = Vec::from_iter(mark.splitn(4, ';'))[..] {
                    found.extend(secrets::in_variable(name, value, &self.names));
                }
            }
            Piece::Mark { raw: bytes, .. } | Piece::Text(bytes) => self.rest.extend(bytes),
        });
        (&self.rest, found)
    }
}
