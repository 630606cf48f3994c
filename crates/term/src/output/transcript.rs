//! From a terminal's bytes to edits of plain lines.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::editor::Editor;
use super::place::LineOffset;
use super::store::{OpenSpill, Position, Store};
use crate::escape::{Csi, ESC, Handler, Parser};
use crate::screen::Size;
use crate::utf8;

/// A string sequence that is still open after this many bytes is abandoned, so that it cannot swallow
/// all later output.
const MAX_OPEN_SEQUENCE_BYTES: usize = 1 << 20;
/// Memory is trimmed after each piece of this size.
const PIECE_BYTES: usize = 16 << 10;

pub struct Transcript {
    parser: Parser,
    /// The length so far of the unfinished escape sequence, or 0.
    sequence_len: usize,
    /// An incomplete character at the end of the last chunk.
    partial: Vec<u8>,
    actions: Actions,
}

impl Transcript {
    pub fn new(cols: u16, open_spill: OpenSpill) -> Self {
        let editor = Editor::new(Store::new(open_spill), cols.max(1).into());
        Self {
            parser: Parser::default(),
            sequence_len: 0,
            partial: Vec::new(),
            actions: Actions {
                editor,
                alternate: false,
                keeps_alternate: false,
                painted: None,
                is_home: false,
                cleared: false,
                erased: false,
                saved: None,
                coloured: false,
                erase_due: false,
                rows: Size::DEFAULT.rows.into(),
                top: 0,
            },
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(PIECE_BYTES) {
            if self.partial.is_empty() {
                self.feed_piece(piece);
            } else {
                let joined = [&std::mem::take(&mut self.partial), piece].concat();
                self.feed_piece(&joined);
            }
            self.actions.editor.spill();
        }
    }

    /// Text is handled here, a run at a time. The parser sees only the escape sequences.
    fn feed_piece(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if self.sequence_len == 0 {
                bytes = &bytes[self.feed_text(bytes)..];
            }
            bytes = &bytes[self.feed_sequence(bytes)..];
        }
    }

    /// Returns the number of bytes consumed, which is 0 if text comes next.
    fn feed_sequence(&mut self, bytes: &[u8]) -> usize {
        let used = self.parser.advance_sequence(&mut self.actions, bytes);
        self.sequence_len += used;
        if self.parser.unfinished().is_empty() {
            self.sequence_len = 0;
        } else if self.sequence_len > MAX_OPEN_SEQUENCE_BYTES {
            self.abandon_sequence();
        }
        used
    }

    /// Returns the number of bytes consumed.
    fn feed_text(&mut self, bytes: &[u8]) -> usize {
        let plain = if self.actions.alternate { 0 } else { self.actions.editor.append_plain(bytes) };
        // The rest of this line needs the cursor. The next line may be plain again.
        let rest = &bytes[plain..];
        let (text, used) = match memchr::memchr2(ESC, b'\n', rest) {
            Some(at) if rest[at] == ESC => (&rest[..at], at),
            Some(at) => (&rest[..=at], at + 1),
            None => {
                let (text, partial) = rest.split_at(utf8::complete_len(rest));
                self.partial = partial.to_vec();
                (text, rest.len())
            }
        };
        // `from_utf8` is the faster of the two on valid text.
        match str::from_utf8(text) {
            Ok(text) => self.actions.write(text),
            Err(_) => self.actions.write(&String::from_utf8_lossy(text)),
        }
        plain + used
    }

    fn abandon_sequence(&mut self) {
        self.parser.abandon(&mut self.actions);
        self.sequence_len = 0;
    }

    pub fn resize(&mut self, size: Size) {
        self.actions.editor.cols = size.cols.max(1).into();
        self.actions.rows = size.rows.into();
    }

    /// For the end of the output: writes out an incomplete character, as U+FFFD, or sequence.
    pub fn flush(&mut self) {
        if !std::mem::take(&mut self.partial).is_empty() {
            self.actions.write("\u{FFFD}");
        }
        self.abandon_sequence();
        self.settle();
    }

    /// Decides now what a line or screen that is still being drawn does to the one before it.
    pub fn settle(&mut self) {
        self.actions.erase_if_due();
        self.actions.editor.settle_line();
        let gone = self.actions.editor.settle_screen() as u64;
        self.actions.top = self.actions.top.saturating_sub(gone);
        let saved = self.actions.saved.as_mut().map(|(offset, _)| offset);
        self.actions.painted.iter_mut().chain(saved).for_each(|offset| *offset = offset.saturating_sub(gone));
    }

    /// Keeps the lines so far where they are, even if the program clears the screen and prints them again.
    pub fn keep_screens(&mut self) {
        self.settle();
        self.actions.editor.keep_screens();
    }

    /// Ends the text so far: its unfinished line, sequence or modes cannot affect later output.
    pub fn seal(&mut self) {
        self.flush();
        self.actions.alternate = false;
        self.actions.painted = None;
        self.actions.saved = None;
        self.actions.editor.drop_unfinished(|line| line.iter().all(|&byte| byte == b' '));
        self.actions.editor.seal();
    }

    /// Seals what came so far, and returns where the next output will begin.
    pub fn begin_section(&mut self) -> LineOffset {
        self.seal();
        let offset = self.end();
        LineOffset { offset, line: self.store().line_at(offset) }
    }

    /// Keeps the text on both sides of the current end, whatever follows.
    pub fn pin(&mut self) {
        self.store().pin();
    }

    pub fn unpin_before(&mut self, offset: u64) {
        self.store().unpin_before(offset);
    }

    /// Keeps `bytes` exactly as they are, in place of [`Self::feed`].
    pub fn append_raw(&mut self, bytes: &[u8]) {
        self.store().recent.extend_from_slice(bytes);
        self.store().spill();
    }

    /// Adds whole lines, even while the alternate screen is on or a sequence is open.
    pub fn append_lines(&mut self, lines: &str) {
        let alternate = std::mem::take(&mut self.actions.alternate);
        self.actions.editor.seal();
        self.actions.write(lines);
        self.actions.alternate = alternate;
        self.actions.editor.spill();
    }

    /// All that is still kept.
    pub fn whole(&mut self) -> String {
        String::from_utf8_lossy(&self.store().bytes(0..u64::MAX)).into_owned()
    }

    /// For output that no screen shows: text is kept even if it was meant for the alternate screen.
    pub fn keep_alternate_text(&mut self) {
        self.actions.keeps_alternate = true;
    }

    /// Drops a last line that has no newline, such as a prompt.
    pub fn drop_unfinished_line(&mut self) {
        self.actions.editor.drop_unfinished(|_| true);
    }

    /// Whether the program positions text by row and column, so that only the screen shows it correctly.
    /// False once `rows` more lines have followed, as after a plain `clear`: some have scrolled off.
    pub fn is_painted(&self, rows: u16) -> bool {
        let since = self.actions.painted.and_then(|at| self.actions.editor.store.newlines_since(at));
        since.is_some_and(|lines| lines < rows.into())
    }

    /// Where the output since the screen was cleared begins, if nothing has been positioned since.
    pub fn cleared_at(&self) -> Option<u64> {
        if self.actions.cleared { self.actions.painted } else { None }
    }

    pub fn is_alternate(&self) -> bool {
        self.actions.alternate
    }

    /// From here on all text is still kept.
    pub fn oldest(&self) -> u64 {
        self.actions.editor.store.oldest().offset
    }

    pub fn end(&self) -> u64 {
        self.actions.editor.store.end()
    }

    /// The current end, to pass to [`Self::resume`] later.
    pub fn position(&mut self) -> Position {
        self.store().position()
    }

    /// Where a reader continues: where it stopped, or an earlier line that has changed since.
    pub fn resume(&self, seen: Position) -> u64 {
        self.actions.editor.store.resume(seen)
    }

    /// Whether `offset` holds the newline of a line that is not blank.
    pub fn closes_line_at(&mut self, offset: u64) -> bool {
        matches!(self.store().bytes(offset.saturating_sub(1)..offset + 1)[..], [before, b'\n'] if before != b'\n')
    }

    /// The part of `range` that is still kept.
    pub fn text_in(&mut self, range: Range<u64>) -> String {
        String::from_utf8(self.store().bytes(range)).unwrap_or_else(|error| {
            // Only the range's ends can cut a character.
            error.as_bytes().utf8_chunks().map(|chunk| chunk.valid()).collect()
        })
    }

    pub(super) fn store(&mut self) -> &mut Store {
        &mut self.actions.editor.store
    }
}

struct Actions {
    editor: Editor,
    /// What is drawn on the alternate screen is gone when the program leaves it.
    alternate: bool,
    keeps_alternate: bool,
    /// Where the cursor was last placed by row and column.
    painted: Option<u64>,
    /// That place was the top left corner, and the screen was empty there.
    is_home: bool,
    cleared: bool,
    /// The whole screen was erased since then.
    erased: bool,
    /// A saved cursor, and whether the screen was painted by then.
    saved: Option<(u64, bool)>,
    /// The last thing that came set a colour.
    coloured: bool,
    /// grep follows each colour with an erase, which wipes a line that ends in a return. So such an erase
    /// waits, and is dropped if the line ends next.
    erase_due: bool,
    rows: usize,
    /// What came before this offset has scrolled off the screen, where no cursor reaches it.
    top: u64,
}

impl Actions {
    fn write(&mut self, mut text: &str) {
        while !self.alternate && !text.is_empty() {
            let (run, rest) =
                text.split_at(text.find(|it: char| it.is_control() && it != '\t').unwrap_or(text.len()));
            self.coloured = false;
            if !run.is_empty() {
                self.erase_if_due();
                self.editor.print(run);
            }
            let mut rest = rest.chars();
            match rest.next() {
                Some('\r') if rest.as_str().starts_with('\n') => {}
                Some('\r') => self.editor.carriage_return(),
                Some('\n' | '\x0b' | '\x0c') => {
                    self.erase_due = false;
                    self.editor.line_feed();
                }
                Some('\x08') => {
                    self.editor.take_as_drawn();
                    self.editor.left(1);
                }
                // The bell and the shifts between character sets come in the middle of words.
                None | Some('\x07' | '\x0e' | '\x0f') => {}
                Some(_) => self.editor.part(),
            }
            text = rest.as_str();
        }
    }

    fn erase_if_due(&mut self) {
        if std::mem::take(&mut self.erase_due) {
            self.editor.take_as_drawn();
            self.editor.erase_to_line_end();
        }
    }

    /// Brings `top` up to date. A line that is only partly on the screen counts as off it, unless it is the last.
    fn note_top(&mut self) {
        let Editor { store, cols, .. } = &self.editor;
        let (mut rows, mut shown) = (0, 0);
        for line in store.recent.rsplit(|&byte| byte == b'\n') {
            let width = if line.is_ascii() { line.len() } else { String::from_utf8_lossy(line).width() };
            rows += width.div_ceil(*cols).max(1);
            if rows > self.rows && shown > 0 {
                self.top = self.top.max(store.end() + 1 - shown);
                return;
            }
            shown += line.len() as u64 + 1;
        }
    }

    fn up(&mut self, count: usize) {
        self.note_top();
        for _ in 0..count.min(self.rows) {
            let from = self.editor.offset();
            self.editor.up(1);
            if self.editor.offset() < self.top {
                return self.editor.return_to(from);
            }
        }
    }

    fn save(&mut self) {
        self.saved = Some((self.editor.offset(), self.painted.is_some()));
    }

    fn restore(&mut self) {
        let Some((offset, painted)) = self.saved else { return };
        self.note_top();
        // A status bar may have added a line.
        if offset < self.top && (painted || self.painted.is_none()) {
            return;
        }
        self.editor.return_to(offset);
        // Save, jump, draw, restore: a status bar, as apt draws, and no part of the output.
        if self.painted.is_some() && !painted {
            self.editor.erase_below();
            self.painted = None;
        }
    }
}

impl Handler for Actions {
    fn control(&mut self, byte: u8) {
        self.write(char::from(byte).encode_utf8(&mut [0; 4]));
    }

    fn broken(&mut self, body: &[u8]) {
        self.write(&String::from_utf8_lossy(body));
    }

    fn escape(&mut self, intermediates: &[u8], byte: u8) {
        self.erase_if_due();
        match (intermediates, byte) {
            ([], b'c') => {
                self.alternate = false;
                self.editor.begin_screen();
                self.top = 0;
                self.painted = self.painted.map(|_| self.editor.offset());
            }
            _ if self.alternate => {}
            // A stray ESC, and then the next word.
            ([.., b' '], _) => self.broken(&[intermediates, &[byte]].concat()),
            ([], b'7') => self.save(),
            ([], b'8') => self.restore(),
            ([], b'D' | b'E') => self.editor.line_feed(),
            ([], b'M') => self.up(1),
            _ => {}
        }
    }

    fn csi(&mut self, csi: &Csi) {
        if let (b'?', 0, b'h' | b'l') = (csi.prefix, csi.intermediate, csi.action)
            && csi.params().iter().any(|mode| matches!(mode, 47 | 1047 | 1049))
        {
            self.alternate = csi.action == b'h' && !self.keeps_alternate;
        }
        // The same for a sequence that was cut short. The one in use that has a space sets the cursor's shape.
        if csi.intermediate == b' ' && csi.action != b'q' {
            return self.broken(&[b' ', csi.action]);
        }
        let follows_colour = std::mem::replace(&mut self.coloured, csi.action == b'm');
        if self.alternate || csi.prefix != 0 || csi.intermediate != 0 || self.coloured {
            return;
        }
        if follows_colour && (csi.action, csi.param(0)) == (b'K', 0) && self.editor.has_returned() {
            self.erase_due = true;
            return;
        }
        self.erase_if_due();
        self.editor.take_as_drawn();
        // `clear` goes home and erases, in either order.
        let erases = csi.action == b'J';
        self.cleared |= erases && self.is_home && self.painted == Some(self.editor.offset());
        self.erased |= erases && csi.param(0) >= 2;
        let editor = &mut self.editor;
        let count = usize::from(csi.count(0));
        match (csi.action, csi.param(0)) {
            (b'A' | b'F', _) => self.up(count),
            (b'B' | b'E', _) => editor.down(count),
            (b'C', _) => editor.right(count),
            (b'D', _) => editor.left(count),
            (b'G' | b'`', _) => editor.set_column(count - 1),
            (b'K', 0) => editor.erase_to_line_end(),
            (b'K', _) => editor.erase_row(),
            (b'J', 0) => editor.erase_below(),
            (b'P', _) => editor.delete(count),
            (b'@', _) => editor.insert_blanks(count),
            (b's', _) => self.save(),
            (b'u', _) => self.restore(),
            (b'H' | b'f' | b'd', _) => {
                let is_home = csi.action != b'd' && csi.count(0) == 1 && csi.count(1) == 1;
                if is_home {
                    self.top = 0;
                    editor.begin_screen()
                } else {
                    editor.fresh_line()
                }
                self.painted = Some(editor.offset());
                self.cleared = is_home && self.erased;
                self.is_home = is_home;
                self.erased = false;
            }
            _ => {}
        }
        if matches!(csi.action, b'E' | b'F') {
            self.editor.set_column(0);
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn transcript_of(bytes: &[u8]) -> Transcript {
        let mut transcript = Transcript::new(20, || Ok(Box::new(std::io::Cursor::new(Vec::new()))));
        transcript.feed(bytes);
        transcript
    }

    fn all(transcript: &mut Transcript) -> String {
        transcript.text_in(0..u64::MAX)
    }

    #[test]
    fn reads_as_a_person_would_however_it_is_split() {
        let cases: &[(&[u8], &str)] = &[
            (b"a\tb  \r\n\r\n\x1b[31mc\x1b[m\r\n", "a\tb  \n\nc\n"),
            (b"10%\r50%\r100%\r\n", "100%\n"),
            (b"downloading\rdone       \r\n", "done\n"),
            (b"long text\r\x1b[Kok", "ok"),
            (b"one\x1b[2K\x1b[1Gtwo", "two"),
            (b"a: 1\r\nb: 1\r\n\x1b[2Aa: 2\r\nb: 2\r\n", "a: 2\nb: 2\n"),
            (b"|\x08/\x08-\x08done", "done"),
            (b"_\x08a_\x08b", "ab"),
            (b"a\x1b[?1049hvim\x1b[5;5H\x1b[?1049lb", "ab"),
            (b"a\x1b]0;title\x07b\x1b]8;;x\x1b\\c\x1bPq\x1b\\d", "abcd"),
            ("日本語\x1b[G中".as_bytes(), "中本語"),
            (b"one \x1b_x\r\ntwo\x1b[1\r\nthree\x1b\nFAILED", "one x\ntwo\nthree\nFAILED"),
            (b"\x1b]0;a b\x1b[mc \x1b[3 d\x1b e\x1b[\xc3\xa9", "0;a bc  d eé"),
            (b"\x1bPtmux;\x1b\x1b]9;hi\x07\x1b\\a\x1b[2 q", "a"),
            (b"one\0two\0\n\0a\x1f\x1b[mb\0 c\x07d", "one two\na b cd"),
            (b"set: pipefail\r: invalid\r\n", "set: pipefail\n: invalid\n"),
            (b"a\nb\n\x1b[2Aword\r: gone\nc\nnext\r: gone\n", "word\n: gone\nc\nnext\n: gone\n"),
            (b"a\n\x1b[Ab\na line that takes two rows\r: gone\n", "b\na line that takes two rows\n: gone\n"),
            (b"cd: a\r: No such file or directory\n", "cd: a\n: No such file or directory\n"),
            (b"first line\rsecond one\rthird\n", "first line\nsecond one\nthird\n"),
            (b"\rgot 1000 kB, eta 10 s\rgot 1 MB, eta 9 s\n", "got 1 MB, eta 9 s\n"),
            (b"\rapple\rbanana\rcherry\n", "cherry\n"),
            (b"\x1b[31m\x1b[Kfound\r\x1b[m\x1b[K\r\nwait\r\x1b[m\x1b[Kok\n", "found\nok\n"),
            (b"a\xffb\xe6\x97\x1b[mc\xc2\x85\xc2\xa9", "a\u{FFFD}b\u{FFFD}c ©"),
            (b"a\r\n\x1b7\x1b[40;0fProgress\x1b8b\r\n", "a\nb\n"),
            (b"a\x1b[3Cb", "a   b"),
            (b"aaaaaaaaaaaaaaaaaaaa \rbb\r\n", "aaaaaaaaaaaaaaaaaaaabb\n"),
            // Two rows of one wrapped line are erased, and the line above is left.
            (
                b"keep\r\naaaaaaaaaaaaaaaaaaaabb\r\n\x1b[2K\x1b[A\x1b[2K\x1b[A\x1b[2K\x1b[Gnew\r\n",
                "keep\nnew\n",
            ),
        ];
        for &(bytes, expected) in cases {
            for size in [1, 2, 3, 1000] {
                let mut transcript = transcript_of(b"");
                bytes.chunks(size).for_each(|chunk| transcript.feed(chunk));
                assert_eq!(all(&mut transcript), expected, "{} by {size}", bytes.escape_ascii());
            }
        }
    }

    #[test]
    fn what_has_scrolled_off_cannot_be_erased() {
        for erase in ["\x1b[9A\x1b[J", &"\x1b[A\x1b[J".repeat(9), &"\x1bM\x1b[2K".repeat(9)] {
            let mut transcript = transcript_of(b"");
            transcript.resize(Size { cols: 4, rows: 4 });
            transcript.feed(format!("a\nb\nc\nwrapped\n{erase}new").as_bytes());
            assert_eq!(all(&mut transcript).trim_end(), "a\nb\nnew");
        }
    }

    #[test]
    fn a_reader_goes_back_only_for_a_line_that_changed() {
        let mut transcript = transcript_of(b"one\r\nName? ");
        let seen = transcript.position();
        transcript.feed(b"\rName? Bo");
        assert_eq!(transcript.resume(seen), 10);
        transcript.feed(b"\r\x1b[KDone");
        assert_eq!(transcript.resume(seen), 4);
    }

    #[test]
    fn one_command_cannot_edit_or_swallow_another() {
        let mut transcript = transcript_of(b"first\x1b]0;never ended");
        transcript.begin_section();
        transcript.feed(b"\x1b[5A\rsecond");
        assert_eq!(all(&mut transcript), "first0;never ended\nsecond");
    }

    #[test]
    fn a_string_that_never_ends_is_abandoned() {
        let mut transcript = transcript_of(b"\x1b]0;");
        transcript.feed(&vec![b'x'; MAX_OPEN_SEQUENCE_BYTES]);
        transcript.feed(b"seen");
        assert!(all(&mut transcript).ends_with("xseen"));
    }

    #[test]
    fn wrapped_base64_stays_inside_its_sequence() {
        let data = format!("{}\r\n", "QUJD".repeat(19)).repeat(200);
        assert_eq!(all(&mut transcript_of(format!("a\x1b]52;c;{data}QQ==\x07b").as_bytes())), "ab");
    }

    #[test]
    fn a_reprinted_screen_is_kept_once_with_what_differed() {
        for (clear, step) in [("\x1b[2J\x1b[3J\x1b[H", 3), ("\x1b[H\x1b[J", 300), ("\x1bc", 3)] {
            let answer = |lines| String::from_iter((0..lines).map(|n| format!("line {n} of the answer\n")));
            let mut transcript = transcript_of(b"");
            for frame in 1..=20 {
                transcript.feed(format!("{clear}{}took {frame}s\n", answer(frame * step)).as_bytes());
            }
            transcript.seal();
            let earlier = String::from_iter((1..20).map(|frame| format!("took {frame}s\n")));
            assert_eq!(all(&mut transcript), format!("{earlier}{}took 20s\n", answer(20 * step)));
        }
        let mut different = transcript_of(b"\x1b[Htest a\nFAILED\n\x1b[Htest b\nFAILED\n");
        different.seal();
        assert_eq!(all(&mut different), "test a\nFAILED\ntest b\nFAILED\n");
    }

    #[test]
    fn generated_streams_leave_valid_text() {
        let parts = "a|日|e\u{301}|\t|\r|\n|\x08| |\x1b[A|\x1b[9B|\x1b[3C|\x1b[2D|\x1b[K|\x1b[2K|\x1b[J|\x1b[P|\x1b[2@|\x1b7|\x1b8|\x1b[H|\x1b[9G|\x1bc|\0|\x1b_|\x1b[m|word\n|aaaaaaaaaaaaaaaaaaa";
        let parts: Vec<_> = parts.split('|').collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut transcript = transcript_of(b"");
            for _ in 0..200 {
                match random.u8(..50) {
                    0 => transcript.seal(),
                    1 | 2 => transcript.settle(),
                    3 => transcript.keep_screens(),
                    _ => transcript.feed(parts[random.usize(..parts.len())].as_bytes()),
                }
            }
            let text = str::from_utf8(&transcript.store().recent).unwrap();
            assert!(!text.contains(['\x1b', '\r', '\x08']));
        }
    }
}
