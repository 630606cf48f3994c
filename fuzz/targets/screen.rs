//! No bytes, at no size, panic the screen or put the cursor off it.
#![no_main]

use term::screen::{Screen, Size};

libfuzzer_sys::fuzz_target!(|input: ([u8; 4], &[u8])| {
    let [a, b, c, d] = input.0.map(|side| u16::from(side % 40) + Size::MIN);
    let mut screen = Screen::new(Size { cols: a, rows: b }, 20);
    for size in [Size { cols: c, rows: d }, Size { cols: a, rows: b }] {
        screen.feed(input.1);
        screen.resize(size);
        assert!(screen.cursor().x < size.cols && screen.cursor().y < size.rows);
        Screen::new(size, 0).feed(&screen.repaint());
        screen.last_lines(usize::MAX);
        screen.snapshot().highlighted();
    }
});
