//! Any bytes leave plain text, which can be paged and searched.
#![no_main]

use term::output::{Budget, Echo, LineOffset, Search, Section, Transcript, condense, pattern, without};

libfuzzer_sys::fuzz_target!(|input: (u8, i8, u8, &[u8])| {
    let (cols, from, budget, stream) = input;
    let mut transcript =
        Transcript::new(u16::from(cols) + 2, || Ok(Box::new(std::io::Cursor::new(Vec::new()))));
    let mut echo = Echo::default();
    let mut section = Section::open(LineOffset::default());
    // 0xFE and 0xFF never occur in text, so they stand for what a session does between reads.
    for part in stream.split_inclusive(|&byte| byte >= 0xFE) {
        transcript.feed(part);
        match part.last() {
            Some(0xFE) => section = Section::open(transcript.begin_section()),
            _ => echo = Echo::new(transcript.position(), "a\rb"),
        }
    }
    transcript.feed(stream);
    let text = transcript.text_in(0..u64::MAX);
    assert_eq!(text.len() as u64, transcript.end() - transcript.oldest());
    assert!(!text.contains(|it: char| it.is_control() && it != '\n' && it != '\t'));

    let budget = Budget::Chars(budget.into());
    let unread = without(transcript.resume(echo.from)..u64::MAX, &echo.find(&mut transcript));
    let excerpt = transcript.page(&unread, section, budget).excerpt;
    if let Some(source) = &excerpt.source {
        let condensed = condense(&mut transcript, source);
        assert!(budget.cost(&condensed.head) + budget.cost(&condensed.tail) <= budget.amount());
    }
    assert!(budget.cost(&excerpt.head) + budget.cost(&excerpt.tail) <= budget.amount());
    let range = transcript.line_range(section, from.into(), Some(3));
    let mut search = Search::new(pattern("a").unwrap(), 1, budget);
    search.begin(section, range, None);
    while let Some(slice) = search.next_slice(&mut transcript) {
        search.scan(slice, || false);
    }
});
