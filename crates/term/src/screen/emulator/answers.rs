//! Replies to what programs ask of a terminal. Many wait for one before they draw anything.
//!
//! An answer is typed into the program, so none repeats text that the stream chose: a file that
//! someone prints must not be able to type a command. That is why the title is reported as empty.

use std::fmt::Arguments;
use std::io::Write;

use super::Emulator;
use crate::escape::Csi;
use crate::screen::render::{BACKGROUND, CELL_HEIGHT, CELL_WIDTH, FOREGROUND, Rgb, indexed};

/// Answers that nobody has taken are dropped past this: a program that asks this much without
/// reading is not waiting for them. All 256 colours take 7 KB.
const MAX_ANSWER_BYTES: usize = 16 * 1024;

/// The terminfo entries that programs ask for by XTGETTCAP. An empty value is a flag.
const CAPABILITIES: [(&str, &str); 6] = [
    ("TN", "xterm-256color"),
    ("name", "xterm-256color"),
    ("Co", "256"),
    ("colors", "256"),
    ("RGB", "8"),
    ("Tc", ""),
];

impl Emulator {
    /// A VT220 with colour.
    pub(super) fn identify(&mut self) {
        self.answer(format_args!("\x1b[?62;22c"));
    }

    pub(super) fn answer_csi(&mut self, csi: &Csi) {
        let (cols, rows) = (u32::from(self.size.cols), u32::from(self.size.rows));
        let (x, y) = (self.cursor().x + 1, self.cursor().y.saturating_sub(self.cursor_rows().start) + 1);
        let modes = self.modes;
        match (csi.prefix, csi.intermediate, csi.action, csi.param(0)) {
            (0, 0, b'c', 0) => self.identify(),
            // From version 277 on, vim uses the mouse encoding that reaches every column.
            (b'>', 0, b'c', 0) => self.answer(format_args!("\x1b[>1;277;0c")),
            (b'=', 0, b'c', 0) => self.answer(format_args!("\x1bP!|00000000\x1b\\")),
            (b'>', 0, b'q', 0) => {
                self.answer(format_args!("\x1bP>|terminal-mcp({})\x1b\\", env!("CARGO_PKG_VERSION")));
            }
            (0, 0, b'n', 5) => self.answer(format_args!("\x1b[0n")),
            (0, 0, b'n', 6) => self.answer(format_args!("\x1b[{y};{x}R")),
            (b'?', 0, b'n', 6) => self.answer(format_args!("\x1b[?{y};{x}R")),
            // The colour scheme is dark.
            (b'?', 0, b'n', 996) => self.answer(format_args!("\x1b[?997;1n")),
            (b'?', 0, b'm', 4) => self.answer(format_args!("\x1b[>4;{}m", modes.modify_other_keys)),
            (b'?', 0, b'u', _) => self.answer(format_args!("\x1b[?{}u", modes.key_flags)),
            // There are no graphics to describe.
            (b'?', 0, b'S', item) => self.answer(format_args!("\x1b[?{item};1;0S")),
            (0, b'$', b'p', 4) => self.report_mode("", 4, Some(modes.insert)),
            (0, b'$', b'p', 20) => self.report_mode("", 20, Some(modes.newline)),
            (0, b'$', b'p', mode) => self.report_mode("", mode, None),
            (b'?', b'$', b'p', 2026) => self.report_mode("?", 2026, Some(self.synchronized)),
            (b'?', b'$', b'p', mode) => self.report_mode("?", mode, modes.private(mode)),
            (0, 0, b't', 11) => self.answer(format_args!("\x1b[1t")),
            (0, 0, b't', 13) => self.answer(format_args!("\x1b[3;0;0t")),
            (0, 0, b't', what @ (14 | 15)) => {
                self.answer(format_args!("\x1b[{};{};{}t", what - 10, rows * CELL_HEIGHT, cols * CELL_WIDTH));
            }
            (0, 0, b't', 16) => self.answer(format_args!("\x1b[6;{CELL_HEIGHT};{CELL_WIDTH}t")),
            (0, 0, b't', what @ (18 | 19)) => self.answer(format_args!("\x1b[{};{rows};{cols}t", what - 10)),
            (0, 0, b't', 20) => self.answer(format_args!("\x1b]L\x1b\\")),
            (0, 0, b't', 21) => self.answer(format_args!("\x1b]l\x1b\\")),
            _ => {}
        }
    }

    pub(super) fn answer_osc(&mut self, number: &str, arguments: &str, terminator: &str) {
        let mut arguments = arguments.split(';');
        match number.parse::<u16>() {
            Ok(4) => {
                while let (Some(index), Some(value)) = (arguments.next(), arguments.next()) {
                    if let (Ok(index), "?") = (index.parse(), value) {
                        self.report_color(format_args!("4;{index}"), indexed(index), terminator);
                    }
                }
            }
            // Text, background and cursor. Each further argument is about the next of them.
            Ok(first @ 10..=12) => {
                for (number, _) in (first..=12).zip(arguments).filter(|(_, value)| *value == "?") {
                    let color = if number == 11 { BACKGROUND } else { FOREGROUND };
                    self.report_color(format_args!("{number}"), color, terminator);
                }
            }
            // Status reports are understood.
            Ok(7501) => self.answer(format_args!("\x1b]7501;?{terminator}")),
            // The clipboard is always empty.
            Ok(52) if arguments.nth(1) == Some("?") => self.answer(format_args!("\x1b]52;c;{terminator}")),
            _ => {}
        }
    }

    pub(super) fn answer_dcs(&mut self, body: &str) {
        if let Some(setting) = body.strip_prefix("$q") {
            // DECRQSS
            let value = match setting {
                "m" => self.cursor.pen.to_string().split_off("\x1b[".len()),
                "r" => format!("{};{}r", self.buffer.region.start + 1, self.buffer.region.end),
                " q" => format!("{} q", self.modes.cursor_shape.max(1)),
                "\"p" => "62;1\"p".into(),
                "\"q" => "0\"q".into(),
                _ => String::new(),
            };
            self.answer(format_args!("\x1bP{}$r{value}\x1b\\", u8::from(!value.is_empty())));
        } else if let Some(names) = body.strip_prefix("+q") {
            // XTGETTCAP
            for name in names.split(';') {
                match CAPABILITIES.iter().find(|(known, _)| hex(known).eq_ignore_ascii_case(name)) {
                    Some((_, "")) => self.answer(format_args!("\x1bP1+r{name}\x1b\\")),
                    Some((_, value)) => self.answer(format_args!("\x1bP1+r{name}={}\x1b\\", hex(value))),
                    None => self.answer(format_args!("\x1bP0+r\x1b\\")),
                }
            }
        }
    }

    /// DECRPM.
    fn report_mode(&mut self, prefix: &str, mode: u16, on: Option<bool>) {
        let state = on.map_or(0, |on| if on { 1 } else { 2 });
        self.answer(format_args!("\x1b[{prefix}{mode};{state}$y"));
    }

    fn report_color(&mut self, name: Arguments<'_>, color: Rgb, terminator: &str) {
        let [r, g, b] = color.map(|channel| u16::from(channel) * 0x101);
        self.answer(format_args!("\x1b]{name};rgb:{r:04x}/{g:04x}/{b:04x}{terminator}"));
    }

    fn answer(&mut self, answer: Arguments<'_>) {
        if self.answers.len() < MAX_ANSWER_BYTES {
            let _ = self.answers.write_fmt(answer);
        }
    }
}

fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02X}")).collect()
}
