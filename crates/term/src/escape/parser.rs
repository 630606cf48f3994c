//! The streaming parser.

use super::{BEL, Csi, ESC, MAX_SEQUENCE_BYTES};
use crate::utf8;

const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;
const DEL: u8 = 0x7f;
const REPLACEMENT: &str = "\u{fffd}";
/// The shortest line that `base64` programs wrap their output at.
const WRAPPED_BASE64: usize = 60;

/// Receives what a [`Parser`] finds. By default, everything is ignored.
pub trait Handler {
    /// Printable ASCII, for handlers that have a faster way to take it than [`Self::text`].
    fn ascii(&mut self, text: &str) {
        self.text(text);
    }
    /// Any text without C0 controls.
    fn text(&mut self, _text: &str) {}
    fn control(&mut self, _byte: u8) {}
    fn escape(&mut self, _intermediates: &[u8], _action: u8) {}
    fn csi(&mut self, _csi: &Csi) {}
    /// A reply to this OSC should end with the same `terminator`.
    fn osc(&mut self, _body: &[u8], _terminator: &str) {}
    fn dcs(&mut self, _body: &[u8]) {}
    /// What followed the opening of a sequence that never got its proper end. It may have been meant as text.
    fn broken(&mut self, _body: &[u8]) {}
}

#[derive(Default, Clone, Copy, PartialEq)]
enum State {
    #[default]
    Ground,
    /// Within a UTF-8 character.
    Character,
    Escape,
    Csi,
    /// Within an OSC, DCS, SOS, PM or APC.
    String,
    /// After an ESC in one of those.
    StringEnd,
}

/// Splits a stream, cut anywhere, into text, controls and escape sequences.
///
/// Unlike in most terminals, a sequence ends with its line, so that a broken one swallows no later line.
#[derive(Default)]
pub struct Parser {
    state: State,
    pending: Vec<u8>,
    csi: Csi,
    /// How many characters of base64 the unfinished string ends with.
    base64: usize,
}

impl Parser {
    /// The start of a sequence or character that is still incomplete.
    pub fn unfinished(&self) -> &[u8] {
        &self.pending
    }

    pub fn advance(&mut self, handler: &mut impl Handler, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            bytes = &bytes[self.step(handler, bytes)..];
        }
    }

    /// Parses only the unfinished sequence, or else the one that `bytes` starts with, and returns the
    /// number of bytes consumed. This is for callers that handle the text between sequences themselves.
    pub fn advance_sequence(&mut self, handler: &mut impl Handler, bytes: &[u8]) -> usize {
        let mut used = 0;
        if self.state == State::Ground && bytes.first() == Some(&ESC) {
            used = self.start_sequence(handler, bytes);
        }
        while self.state != State::Ground && used < bytes.len() {
            used += self.step(handler, &bytes[used..]);
        }
        used
    }

    /// Gives up on the unfinished sequence.
    pub fn abandon(&mut self, handler: &mut impl Handler) {
        if matches!(self.state, State::String | State::StringEnd) {
            handler.broken(&self.pending[2..]);
        }
        self.begin(State::Ground, &[]);
    }

    /// Like the functions that it calls, returns the number of bytes consumed.
    fn step(&mut self, handler: &mut impl Handler, bytes: &[u8]) -> usize {
        match self.state {
            State::Ground => self.ground(handler, bytes),
            State::Character => self.character(handler, bytes[0]),
            State::Escape | State::Csi => self.sequence(handler, bytes[0]),
            State::String => self.string(handler, bytes),
            State::StringEnd => self.string_end(handler, bytes[0]),
        }
    }

    fn ground(&mut self, handler: &mut impl Handler, bytes: &[u8]) -> usize {
        let mut rest = bytes;
        while let Some(&byte) = rest.first() {
            let used = match byte {
                b' '..=b'~' => {
                    let text = printable_prefix(rest);
                    handler.ascii(text);
                    text.len()
                }
                ESC => {
                    let used = self.start_sequence(handler, rest);
                    if self.state != State::Ground {
                        return bytes.len() - rest.len() + used;
                    }
                    used
                }
                0x80.. => self.unicode(handler, rest),
                _ => {
                    handler.control(byte);
                    1
                }
            };
            rest = &rest[used..];
        }
        bytes.len()
    }

    #[inline(always)]
    fn start_sequence(&mut self, handler: &mut impl Handler, bytes: &[u8]) -> usize {
        // Nearly every sequence is a CSI that arrives whole, and need not be buffered.
        let Some(len) = bytes.strip_prefix(b"\x1b[").and_then(|body| self.csi.read(body)) else {
            self.begin(State::Escape, &[ESC]);
            return 1;
        };
        handler.csi(&self.csi);
        len + 2
    }

    fn unicode(&mut self, handler: &mut impl Handler, bytes: &[u8]) -> usize {
        let control = bytes.iter().position(|&byte| byte < b' ');
        let len = control.unwrap_or_else(|| utf8::complete_len(bytes));
        for chunk in bytes[..len].utf8_chunks() {
            handler.text(chunk.valid());
            if !chunk.invalid().is_empty() {
                handler.text(REPLACEMENT);
            }
        }
        if control.is_none() && len < bytes.len() {
            self.begin(State::Character, &bytes[len..]);
        }
        control.unwrap_or(bytes.len())
    }

    fn character(&mut self, handler: &mut impl Handler, byte: u8) -> usize {
        self.pending.push(byte);
        if utf8::complete_len(&self.pending) == 0 {
            return 1;
        }
        // A byte that does not continue the character is parsed again from the ground state.
        let (text, used) = str::from_utf8(&self.pending).map_or((REPLACEMENT, 0), |text| (text, 1));
        handler.text(text);
        self.begin(State::Ground, &[]);
        used
    }

    fn sequence(&mut self, handler: &mut impl Handler, byte: u8) -> usize {
        match (self.state, byte) {
            // The sequence is abandoned, and the byte is parsed again from the ground state.
            (_, CAN | SUB | ESC | b'\n' | 0x80..) => {
                self.begin(State::Ground, &[]);
                return 0;
            }
            (_, DEL) => {}
            (_, ..b' ') => handler.control(byte),
            (State::Csi, b'@'..) => {
                self.buffer(&[byte]);
                match self.csi.read(&self.pending[2..]) {
                    Some(_) => handler.csi(&self.csi),
                    None => handler.broken(&self.pending[2..]),
                }
                self.begin(State::Ground, &[]);
            }
            (State::Csi, _) | (_, ..b'0') => self.buffer(&[byte]),
            (_, b'[') if self.pending.len() == 1 => self.begin(State::Csi, &[ESC, byte]),
            (_, b']' | b'P' | b'X' | b'^' | b'_') if self.pending.len() == 1 => {
                self.begin(State::String, &[ESC, byte]);
            }
            _ => {
                handler.escape(&self.pending[1..], byte);
                self.begin(State::Ground, &[]);
            }
        }
        1
    }

    fn string(&mut self, handler: &mut impl Handler, bytes: &[u8]) -> usize {
        let (is_osc, room) = (self.pending[1] == b']', MAX_SEQUENCE_BYTES - self.pending.len());
        let end = bytes.iter().enumerate().position(|(at, &byte)| {
            let run = self.base64;
            self.base64 = match byte {
                b'\r' => run,
                b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'+' | b'/' | b'=' => run + 1,
                _ => 0,
            };
            match byte {
                CAN | SUB | ESC => true,
                BEL => is_osc,
                b'\n' => run < WRAPPED_BASE64,
                // Only encoded data is so long, and that has no spaces.
                b' ' => at >= room,
                _ => false,
            }
        });
        let len = end.unwrap_or(bytes.len());
        self.buffer(&bytes[..len]);
        match bytes.get(len) {
            None => return len,
            Some(&ESC) => {
                self.pending.truncate(MAX_SEQUENCE_BYTES - 1);
                self.pending.push(ESC);
                self.state = State::StringEnd;
            }
            Some(&BEL) => {
                handler.osc(&self.pending[2..], "\x07");
                self.begin(State::Ground, &[]);
            }
            // The byte is parsed again from the ground state.
            Some(_) => {
                self.abandon(handler);
                return len;
            }
        }
        len + 1
    }

    fn string_end(&mut self, handler: &mut impl Handler, byte: u8) -> usize {
        let body = &self.pending[2..self.pending.len() - 1];
        match self.pending[1] {
            b']' => handler.osc(body, "\x1b\\"),
            b'P' => handler.dcs(body),
            _ => {}
        }
        // A sequence that is wrapped for tmux has its ESC doubled.
        if !matches!(byte, b'\\' | ESC) {
            handler.broken(body);
        }
        self.begin(State::Escape, &[ESC]);
        0
    }

    fn begin(&mut self, state: State, bytes: &[u8]) {
        self.state = state;
        self.base64 = 0;
        self.pending.clear();
        self.pending.extend_from_slice(bytes);
    }

    fn buffer(&mut self, bytes: &[u8]) {
        let room = MAX_SEQUENCE_BYTES - self.pending.len();
        self.pending.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }
}

fn printable_prefix(bytes: &[u8]) -> &str {
    let len = bytes.iter().position(|byte| !(b' '..=b'~').contains(byte)).unwrap_or(bytes.len());
    // SAFETY: every byte before `len` is ASCII.
    unsafe { str::from_utf8_unchecked(&bytes[..len]) }
}
