//! Status reports, progress, notifications and the bell.

use super::screen;
use crate::screen::{Attention, Doing};

#[test]
fn the_most_urgent_status_record_stands_for_the_program() {
    let mut screen = screen(9, 2, "\x1b]7501;?\x1b\\");
    assert_eq!(screen.take_answers(), b"\x1b]7501;?\x1b\\");
    for (report, doing) in [
        ("state=done:new=1", Some(Doing::Nothing)),
        ("state=working:id=a/b", Some(Doing::Working)),
        ("state=blocked:id=ab:kind=auth", Some(Doing::Blocked(Attention::Auth))),
        ("state=dancing:id=ab", Some(Doing::Blocked(Attention::Auth))),
        ("state=idle:id=ab", Some(Doing::Working)),
        ("state=clear:id=a", Some(Doing::Nothing)),
        ("state=clear", None),
    ] {
        screen.feed(format!("\x1b]7501;{report}\x07").as_bytes());
        assert_eq!(screen.announced().record().map(|it| it.doing), doing, "{report}");
    }
    screen.feed(b"\x1b]7501;state=working:progress=40:msg=YQpiGw==\x07");
    let record = screen.announced().record().unwrap();
    assert_eq!((record.progress, record.message.as_deref()), (Some(40), Some("a b")));
    screen.announced_mut().end_command();
    assert_eq!((screen.announced().record(), &screen.announced().alert), (None, &None));
}

#[test]
fn a_progress_bar_is_work_only_while_it_moves() {
    for (bar, is_progressing, progress) in [
        ("1;40", true, Some(40)),
        ("3", true, None),
        ("1;100", false, Some(100)),
        ("4;7", false, Some(7)),
        ("0;0", false, None),
    ] {
        let screen = screen(9, 2, format!("\x1b]9;4;{bar}\x07"));
        let said = screen.announced();
        assert_eq!((said.is_progressing, said.progress, &said.alert), (is_progressing, progress, &None));
    }
}

#[test]
fn notifications_are_told_from_other_commands() {
    for (body, text) in [
        ("9;Done; really", Some("Done; really")),
        ("777;notify;Build;ok", Some("Build: ok")),
        ("99;i=1:e=1;aGk=", Some("hi")),
        ("99;i=1:p=?;", None),
        ("9;9;/home", None),
        ("777;preexec", None),
    ] {
        let alert = screen(9, 2, format!("\x1b]{body}\x07")).announced().alert.clone();
        assert_eq!(alert, text.map(|text| (Attention::Notification, Some(text.into()))), "{body}");
    }
}

#[test]
fn a_bell_in_a_flood_is_heard() {
    let mut screen = screen(9, 2, "");
    screen.feed_lazily(format!("{0}\x07{0}", "line\r\n".repeat(5000)).as_bytes());
    assert_eq!(screen.announced().alert, Some((Attention::Bell, None)));
}
