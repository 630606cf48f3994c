//! Queries.

use super::screen;

#[test]
fn each_query_gets_its_answer() {
    for (query, answer) in [
        ("\x1b[c", "\x1b[?62;22c"),
        ("\x1b[>c", "\x1b[>1;277;0c"),
        ("\x1b[5n", "\x1b[0n"),
        ("\x1b[3;7H\x1b[6n", "\x1b[3;7R"),
        ("\x1b[99Gx\x1b[?6n", "\x1b[?1;80R"),
        ("\x1b[5;9r\x1b[?6h\x1b[2;1H\x1b[6n", "\x1b[2;1R"),
        ("\x1b[18t\x1b[14t\x1b[16t", "\x1b[8;24;80t\x1b[4;480;800t\x1b[6;20;10t"),
        ("\x1b[?2026$p\x1b[?7$p\x1b[?31337$p", "\x1b[?2026;2$y\x1b[?7;1$y\x1b[?31337;0$y"),
        ("\x1b[4h\x1b[4$p", "\x1b[4;1$y"),
        ("\x1b[>4;2m\x1b[?4m", "\x1b[>4;2m"),
        ("\x1b]11;?\x07", "\x1b]11;rgb:1414/1414/1414\x07"),
        ("\x1b]10;?\x1b\\", "\x1b]10;rgb:e5e5/e5e5/e5e5\x1b\\"),
        ("\x1b]4;1;red;196;?\x07", "\x1b]4;196;rgb:ffff/0000/0000\x07"),
        ("\x1b]52;c;?\x07", "\x1b]52;c;\x07"),
        ("\x1b[1;38:2::1:2:3m\x1bP$qm\x1b\\", "\x1bP1$r0;1;38;2;1;2;3m\x1b\\"),
        ("\x1bP$qr\x1b\\", "\x1bP1$r1;24r\x1b\\"),
        ("\x1bP+q436f;7878\x1b\\", "\x1bP1+r436f=323536\x1b\\\x1bP0+r\x1b\\"),
        ("\x1b[>q", concat!("\x1bP>|terminal-mcp(", env!("CARGO_PKG_VERSION"), ")\x1b\\")),
        ("\x1b[?u\x1b[c", "\x1b[?0u\x1b[?62;22c"),
    ] {
        assert_eq!(String::from_utf8(screen(80, 24, query).take_answers()).unwrap(), answer, "{query:?}");
    }
}

#[test]
fn a_stream_cannot_have_its_own_text_typed() {
    let stream =
        "\x1b]2;evil\x07\x1b[21t\x1bP$qevil\r\x1b\\\x1bP+qevil\r\x1b\\\x1b]4;evil;?\x07\x1b]52;evil;?\x07";
    let answers = String::from_utf8(screen(80, 24, stream).take_answers()).unwrap();
    assert_eq!(answers, "\x1b]l\x1b\\\x1bP0$r\x1b\\\x1bP0+r\x1b\\\x1b]52;c;\x07");
}

#[test]
fn answers_are_bounded_and_whole() {
    let mut screen = screen(80, 24, "\x1b[c".repeat(10_000));
    let answers = screen.take_answers();
    assert!(answers.len() < 17_000 && answers.ends_with(b"c"));
    screen.feed(b"\x1b[5n");
    assert_eq!(screen.take_answers(), b"\x1b[0n");
}

#[test]
fn a_title_can_be_saved_and_restored() {
    let mut screen = screen(80, 24, "\x1b]0;a; b\x07\x1b[22;0t\x1b]2;vim\x1b\\");
    assert_eq!(screen.title(), "vim");
    screen.feed(b"\x1b[23;0t");
    assert_eq!(screen.title(), "a; b");
}
