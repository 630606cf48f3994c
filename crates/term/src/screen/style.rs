//! Colours and attributes, and the SGR sequences that set them.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::escape::Csi;

/// Serialized as `null`, a palette index or `"#rrggbb"`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Color {
    #[default]
    Default,
    Indexed(u8),
    Rgb(u8, u8, u8),
}

impl Serialize for Color {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Default => serializer.serialize_none(),
            Self::Indexed(index) => serializer.serialize_u8(index),
            Self::Rgb(r, g, b) => serializer.collect_str(&format_args!("#{r:02x}{g:02x}{b:02x}")),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Style {
    pub fg: Color,
    pub bg: Color,
    pub flags: u8,
}

impl Style {
    pub const DIM: u8 = 1;
    pub const HIDDEN: u8 = 2;
    pub const STRIKE: u8 = 4;
    pub const BOLD: u8 = 8;
    pub const ITALIC: u8 = 16;
    pub const UNDERLINE: u8 = 32;
    pub const INVERSE: u8 = 64;

    /// Each flag with the SGR parameter that sets it.
    const CODES: [(u8, &str); 7] = [
        (Self::BOLD, ";1"),
        (Self::DIM, ";2"),
        (Self::ITALIC, ";3"),
        (Self::UNDERLINE, ";4"),
        (Self::INVERSE, ";7"),
        (Self::HIDDEN, ";8"),
        (Self::STRIKE, ";9"),
    ];

    /// What erasing leaves behind: a background and nothing else.
    pub fn blank(bg: Color) -> Self {
        Self { bg, ..Self::default() }
    }

    pub fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    pub fn apply(&mut self, sgr: &Csi) {
        let params = sgr.params();
        let mut at = 0;
        while let Some(&code) = params.get(at) {
            let subparams = sgr.subparams(at);
            at += 1 + subparams.len();
            match code {
                0 => *self = Self::default(),
                1 => self.flags |= Self::BOLD,
                2 => self.flags |= Self::DIM,
                3 => self.flags |= Self::ITALIC,
                4 if subparams == [0] => self.flags &= !Self::UNDERLINE,
                4 | 21 => self.flags |= Self::UNDERLINE,
                7 => self.flags |= Self::INVERSE,
                8 => self.flags |= Self::HIDDEN,
                9 => self.flags |= Self::STRIKE,
                22 => self.flags &= !(Self::BOLD | Self::DIM),
                23 => self.flags &= !Self::ITALIC,
                24 => self.flags &= !Self::UNDERLINE,
                27 => self.flags &= !Self::INVERSE,
                28 => self.flags &= !Self::HIDDEN,
                29 => self.flags &= !Self::STRIKE,
                30..=37 => self.fg = Color::Indexed(code as u8 - 30),
                39 => self.fg = Color::Default,
                40..=47 => self.bg = Color::Indexed(code as u8 - 40),
                49 => self.bg = Color::Default,
                90..=97 => self.fg = Color::Indexed(code as u8 - 82),
                100..=107 => self.bg = Color::Indexed(code as u8 - 92),
                // 58 is the underline's colour: not kept, but its arguments are not attributes.
                38 | 48 | 58 => {
                    let color = match *subparams {
                        [] => {
                            let (color, used) = extended_color(&params[at..]);
                            at += used;
                            color
                        }
                        [2, _colour_space, r, g, b, ..] => extended_color(&[2, r, g, b]).0,
                        _ => extended_color(subparams).0,
                    };
                    match (code, color) {
                        (38, Some(color)) => self.fg = color,
                        (48, Some(color)) => self.bg = color,
                        _ => {}
                    }
                }
                _ => {}
            }
        }
    }
}

/// The colour that follows a 38 or 48, and how many parameters it takes.
fn extended_color(params: &[u16]) -> (Option<Color>, usize) {
    match *params {
        [5, index, ..] => (Some(Color::Indexed(index as u8)), 2),
        [2, r, g, b, ..] => (Some(Color::Rgb(r as u8, g as u8, b as u8)), 4),
        _ => (None, params.len()),
    }
}

/// The SGR sequence that sets exactly this style, whatever came before.
impl fmt::Display for Style {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("\x1b[0")?;
        for (_, code) in Self::CODES.iter().filter(|(flag, _)| self.has(*flag)) {
            out.write_str(code)?;
        }
        for (color, base) in [(self.fg, 30), (self.bg, 40)] {
            match color {
                Color::Default => {}
                Color::Indexed(index @ ..8) => write!(out, ";{}", base + index)?,
                Color::Indexed(index @ ..16) => write!(out, ";{}", base + 52 + index)?,
                Color::Indexed(index) => write!(out, ";{};5;{index}", base + 8)?,
                Color::Rgb(r, g, b) => write!(out, ";{};2;{r};{g};{b}", base + 8)?,
            }
        }
        out.write_str("m")
    }
}
