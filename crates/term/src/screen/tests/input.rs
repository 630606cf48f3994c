//! Keys, mouse and paste.

use super::screen;
use crate::error::{Code, Result};
use crate::screen::{Key, Modes, MouseAction, Point, paste};

fn modes(output: &str) -> Modes {
    screen(9, 2, output).modes()
}

fn keys(names: &str, output: &str) -> String {
    let keys = Key::parse_all(names).unwrap();
    String::from_utf8(keys.iter().flat_map(|key| key.encode(&modes(output))).collect()).unwrap()
}

fn mouse(action: MouseAction, x: u16, output: &str) -> Result<Vec<u8>> {
    Ok(action.encode(Point { x, y: 1 }, Some(Point { x: 5, y: 1 }), &[], &modes(output))?.concat())
}

#[test]
fn keys_are_sent_as_xterm_sends_them() {
    for (names, bytes) in [
        ("Enter Tab Escape Backspace Space", "\r\t\x1b\x7f "),
        ("ArrowUp down RIGHT Left Home End", "\x1b[A\x1b[B\x1b[C\x1b[D\x1b[H\x1b[F"),
        ("Insert Delete PageUp page_down", "\x1b[2~\x1b[3~\x1b[5~\x1b[6~"),
        ("F1 f4 F5 F6 F11 F12", "\x1bOP\x1bOS\x1b[15~\x1b[17~\x1b[23~\x1b[24~"),
        ("Ctrl+C C-c ^C ctrl-c CTRL+c <C-c> Control+C", "\x03\x03\x03\x03\x03\x03\x03"),
        ("Ctrl+Space Ctrl+[ Ctrl+\\ ^] Ctrl+_ C-/ ^? ^^", "\0\x1b\x1c\x1d\x1f\x1f\x7f\x1e"),
        ("Alt+F M-x Alt+Shift+f Ctrl+Alt+D Alt+Enter", "\x1bf\x1bx\x1bF\x1b\x04\x1b\r"),
        ("Shift+Tab BackTab Shift+a Shift+1 Ctrl+Backspace", "\x1b[Z\x1b[ZA!\x08"),
        ("Ctrl+Right Shift+F1 Ctrl+Alt+Shift+Delete", "\x1b[1;5C\x1b[1;2P\x1b[3;8~"),
        ("G g + - ^ < é 日 Alt++ M--", "Gg+-^<é日\x1b+\x1b-"),
        (" ", " "),
    ] {
        assert_eq!(keys(names, ""), bytes, "{names}");
    }
}

#[test]
fn keys_follow_the_programs_modes() {
    assert_eq!(keys("Up Home Shift+Up", "\x1b[?1h"), "\x1bOA\x1bOH\x1b[1;2A");
    assert_eq!(keys("Enter", "\x1b[20h"), "\r\n");
    assert_eq!(keys("Shift+Enter Ctrl+1 Ctrl+C", "\x1b[>4;2m"), "\x1b[27;2;13~\x1b[27;5;49~\x03");
    assert_eq!(keys("Shift+Enter", "\x1b[>4;2m\x1b[>4;m"), "\r");
}

#[test]
fn an_unknown_key_is_refused_with_the_known_ones() {
    for names in ["", "  ", "Up hello", "F0", "F13", "Ctrl+", "Cmd+C", "<>", &"x".repeat(9999)] {
        let error = Key::parse_all(names).unwrap_err();
        assert_eq!(error.code, Code::InvalidArgument);
        assert!(error.message.contains("PageDown, F1 to F12") && error.message.len() < 400, "{error}");
    }
}

#[test]
fn the_mouse_follows_the_programs_modes() {
    use MouseAction::*;
    for (action, x, output, bytes) in [
        (Click, 0, "\x1b[?1000h", "\x1b[M !\"\x1b[M#!\""),
        (Click, 0, "\x1b[?9h", "\x1b[M !\""),
        (RightClick, 300, "\x1b[?1000;1006h", "\x1b[<2;301;2M\x1b[<2;301;2m"),
        (DoubleClick, 0, "\x1b[?9;1006h", "\x1b[<0;1;2M\x1b[<0;1;2M"),
        (ScrollUp, 200, "\x1b[?1000;1005h", "\x1b[M`é\""),
        (ScrollDown, 0, "\x1b[?1000;1015h", "\x1b[97;1;2M"),
        (ScrollDown, 1, "\x1b[?1003;1016h", "\x1b[<65;15;30M"),
        (Drag, 0, "\x1b[?1000;1006h", "\x1b[<0;1;2M\x1b[<0;6;2m"),
        (Drag, 0, "\x1b[?1002;1006h", "\x1b[<0;1;2M\x1b[<32;2;2M\x1b[<32;6;2M\x1b[<0;6;2m"),
    ] {
        assert_eq!(mouse(action, x, output).unwrap(), bytes.as_bytes(), "{action:?} {output:?}");
    }
    assert_eq!(mouse(ScrollUp, 222, "\x1b[?1000h").unwrap(), b"\x1b[M`\xff\"");
    for (action, x, output) in
        [(Click, 0, "\x1b[?1000h\x1b[?1000l"), (Click, 223, "\x1b[?1000h"), (Drag, 0, "\x1b[?9h")]
    {
        assert_eq!(mouse(action, x, output).unwrap_err().code, Code::Unsupported);
    }
    let endless = Drag.encode(Point::default(), None, &[], &modes("\x1b[?1002h"));
    assert_eq!(endless.unwrap_err().code, Code::InvalidArgument);
}

#[test]
fn pasted_text_cannot_close_its_bracket() {
    assert_eq!(paste("a\r\nb\n\tc", &modes("")), b"a\rb\r\tc");
    let pasted = paste("a\n\x1b\x1b[201~[201~\u{9b}201~\x03b", &modes("\x1b[?2004h"));
    assert_eq!(pasted, b"\x1b[200~a\r[201~[201~201~b\x1b[201~");
}

#[test]
fn a_key_that_would_lose_a_modifier_is_refused() {
    for key in Key::parse_all("Shift+Enter Ctrl+Enter Ctrl+1 Ctrl+Tab Ctrl+Shift+A Shift+Space").unwrap() {
        assert_eq!(key.check(&modes("")).unwrap_err().code, Code::Unsupported, "{key:?}");
        assert_eq!([key.check(&modes("\x1b[>1u")), key.check(&modes("\x1b[>4;1m"))], [Ok(()), Ok(())]);
    }
    for key in Key::parse_all("Alt+Enter Shift+Tab Ctrl+C Shift+a Ctrl+Shift+Up Ctrl+Shift+-").unwrap() {
        assert_eq!(key.check(&modes("")), Ok(()), "{key:?}");
    }
}

#[test]
fn keys_follow_kittys_flags() {
    for (flags, names, bytes) in [
        (1, "a A Shift+a Enter Tab Backspace Space", "aAA\r\t\x7f "),
        (1, "Shift+Enter Escape Ctrl+C Alt+x Shift+Tab", "\x1b[13;2u\x1b[27u\x1b[99;5u\x1b[120;3u\x1b[9;2u"),
        (1, "Up F1 F3 Shift+F3 Ctrl+Up Delete", "\x1b[A\x1b[P\x1b[13~\x1b[13;2~\x1b[1;5A\x1b[3~"),
        (5, "Ctrl+Shift+A Ctrl+A", "\x1b[97:65;6u\x1b[97;5u"),
        (8, "a A Enter", "\x1b[97u\x1b[97;2u\x1b[13u"),
        (24, "A Ctrl+A", "\x1b[97;2;65u\x1b[97;5u"),
        (2, "Escape Ctrl+C", "\x1b\x03"),
    ] {
        assert_eq!(keys(names, &format!("\x1b[>{flags}u")), bytes, "{names}");
    }
}

#[test]
fn each_screen_has_a_stack_of_keyboard_flags() {
    let mut screen = screen(9, 2, "");
    for (output, flags) in [
        ("[>1u", 1),
        ("[>5u", 5),
        ("[?1049h", 0),
        ("[>7u", 7),
        ("[=2;3u", 5),
        ("[=8;2u", 13),
        ("[?1049l", 5),
        ("[<u", 1),
        ("[=3u", 3),
        ("[<9u", 0),
        ("[>255u", 31),
        ("c", 0),
    ] {
        screen.feed(format!("\x1b{output}\x1b[?u").as_bytes());
        assert_eq!(screen.take_answers(), format!("\x1b[?{flags}u").as_bytes(), "{output}");
    }
}
