//! Tests through the module's public interface. The comparison with xterm.js is in `__test__/`.

mod announced;
mod answers;
mod history;
mod input;
mod replay;
mod scrolled;
mod snapshots;
mod streams;

use super::{Screen, Size};

fn screen(cols: u16, rows: u16, output: impl AsRef<[u8]>) -> Screen {
    let mut screen = Screen::new(Size { cols, rows }, 1000);
    screen.feed(output.as_ref());
    screen
}

fn cursor(screen: &Screen) -> (u16, u16) {
    (screen.cursor().x, screen.cursor().y)
}

#[test]
fn a_size_out_of_range_is_refused_by_name() {
    assert_eq!(Size::new(2, 1000), Ok(Size { cols: 2, rows: 1000 }));
    assert_eq!(Size::new(1, 24).unwrap_err().message, "cols must be from 2 to 1000, not 1.");
    assert_eq!(Size::new(80, 65_560).unwrap_err().message, "rows must be from 2 to 1000, not 65560.");
    assert_eq!(screen(0, 5000, "").size(), Size { cols: 2, rows: 1000 });
}
