//! Picks the lines that look most like errors out of a long text.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::place::newlines;

const MAX_ERRORS: usize = 10;
/// In a log that is full of errors, later ones are not looked for.
const MAX_CANDIDATES: usize = 20_000;
/// How much of a line is judged and shown.
const MAX_LINE_BYTES: usize = 200;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// Every line that the other patterns accept has one of these words, once it is in lower case. A pattern
/// that ignores case has too many spellings for the regex crate's fast search.
static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        "err|fail|fatal|panic|critical|exception|traceback|not ok|denied|segmentation|undefined ref|(?m:^)e   |[✗✖✕✘×]",
    )
});
/// How compilers, test runners, runtimes and logs label an error.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?-u:\b(ERROR|FAIL|FAILED|FAILURE|FATAL|PANIC|CRITICAL)\b|ERR!|(?i:\b(error|fatal|panic))(\[\w+\]| [A-Z]+\d+)?:",
        r"|\w(Error|Exception)(:|$)|^\s*not ok|^E {3}|panicked at|^Traceback|Segmentation fault|undefined reference)",
        r"|^(?-u:\s)*[✗✖✕✘×]",
    ))
});
/// The words alone, but not as part of a name or a path.
static MENTIONED: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"(?i-u)(^|[\s\[("'=])(errors?|failed|failure|fatal|exception|denied)([\s\])"':,;!]|\.?$)"#)
});
/// A test that passed may well have "error" in its name.
static PASSED: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?-u:\bPASS(ED)?\b|^\s*ok\b|\sok\s*$|(?i:\b(0|no) (errors?|failed|failures?)\b))|^(?-u:\s)*[✓✔√]")
});

/// The best comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Labelled,
    /// It differs from an earlier one only in its numbers.
    LabelledAgain,
    Mentioned,
    MentionedAgain,
}

#[derive(Default)]
pub struct ErrorLines {
    /// In order of rank, then of number.
    best: Vec<(Rank, u64, String)>,
    without_digits: HashSet<Vec<u8>>,
    candidates: usize,
}

impl ErrorLines {
    /// Whether more text could change the result.
    pub fn wants_more(&self) -> bool {
        self.candidates < MAX_CANDIDATES
            && self.best.get(MAX_ERRORS - 1).is_none_or(|it| it.0 != Rank::Labelled)
    }

    /// `number` is that of the first line of `text`.
    pub fn scan(&mut self, mut text: &[u8], mut number: u64) {
        let lower = text.to_ascii_lowercase();
        while self.wants_more()
            && let Some(found) = CANDIDATE.find(&lower[lower.len() - text.len()..])
        {
            let start = memchr::memrchr(b'\n', &text[..found.start()]).map_or(0, |at| at + 1);
            let end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |at| start + at);
            number += newlines(&text[..start]);
            self.judge(number, &text[start..end], found.start() - start);
            text = &text[end..];
        }
    }

    /// `focus` is where the word that made it a candidate is.
    fn judge(&mut self, number: u64, whole: &[u8], focus: usize) {
        self.candidates += 1;
        let start = if whole.len() > MAX_LINE_BYTES { focus.saturating_sub(MAX_LINE_BYTES / 2) } else { 0 };
        let line = &whole[start..whole.len().min(start + MAX_LINE_BYTES)];
        let ranks = match () {
            () if PASSED.is_match(line) => return,
            () if LABELLED.is_match(line) => [Rank::Labelled, Rank::LabelledAgain],
            () if MENTIONED.is_match(line) => [Rank::Mentioned, Rank::MentionedAgain],
            () => return,
        };
        let is_new =
            self.without_digits.insert(line.iter().copied().filter(|it| !it.is_ascii_digit()).collect());
        let rank = ranks[usize::from(!is_new)];
        let index = self.best.partition_point(|(other, ..)| *other <= rank);
        if index < MAX_ERRORS {
            let text: String = line.utf8_chunks().map(|chunk| chunk.valid()).collect();
            let dots = |is_cut: bool| if is_cut { "…" } else { "" };
            let entry =
                format!("{number}: {}{text}{}", dots(start > 0), dots(start + line.len() < whole.len()));
            self.best.insert(index, (rank, number, entry));
            self.best.truncate(MAX_ERRORS);
        }
    }

    /// The best lines that take no more than `room` bytes, numbered and in order.
    pub fn finish(mut self, mut room: usize) -> Vec<String> {
        self.best
            .retain(|(.., entry)| room.checked_sub(entry.len() + 1).inspect(|left| room = *left).is_some());
        self.best.sort_by_key(|(_, number, _)| *number);
        self.best.into_iter().map(|(.., entry)| entry).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picked(text: &str) -> Vec<String> {
        let mut errors = ErrorLines::default();
        errors.scan(text.as_bytes(), 1);
        errors.finish(2000)
    }

    #[test]
    fn errors_of_common_tools_are_picked_and_passing_tests_are_not() {
        for line in [
            "main.c:3:1: error: expected ';'",
            "error[E0308]: mismatched types",
            "a.ts(1,7): error TS2322: Type",
            "tests/test_a.py::test_b FAILED [ 50%]",
            "--- FAIL: TestA (0.00s)",
            "not ok 7 - adds",
            "  ✖ adds (1ms)",
            "ValueError: bad",
            "E   assert 1 == 2",
            "thread 'a' panicked at src/a.rs:1:1:",
            "make: *** [all] Error 1",
            "cp: a: Permission denied",
        ] {
            assert_eq!(picked(&format!("one\n{line}\nthree")), [format!("2: {line}")]);
        }
        for line in [
            "test_error_path PASSED",
            "ok 7 - reports an error",
            "  ✓ throws TypeError: bad",
            "test parse::error::shows ... ok",
            "cc -Werror -c src/error.c",
            "0 errors, 2 warnings",
        ] {
            assert!(picked(line).is_empty(), "{line}");
        }
    }

    #[test]
    fn many_alike_do_not_crowd_out_one_that_differs() {
        let text: String = (1..=50).map(|n| format!("ERROR retry {n}\n")).collect();
        let lines = picked(&(text + "fatal: disk full"));
        assert_eq!((lines.len(), lines[9].as_str()), (10, "51: fatal: disk full"));
    }
}
