//! Sizes and positions, in cells.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    /// A wide character needs two columns, and a scroll region two rows.
    pub const MIN: u16 = 2;
    /// A grid of this size squared takes 32 MB.
    pub const MAX: u16 = 1000;
    pub const DEFAULT: Self = Self { cols: 120, rows: 40 };

    pub fn new(cols: u64, rows: u64) -> Result<Self> {
        let check = |name, value: u64| match u16::try_from(value) {
            Ok(value @ Self::MIN..=Self::MAX) => Ok(value),
            _ => Err(Error::invalid(format!(
                "{name} must be from {} to {}, not {value}.",
                Self::MIN,
                Self::MAX
            ))),
        };
        Ok(Self { cols: check("cols", cols)?, rows: check("rows", rows)? })
    }

    /// The nearest allowed size. The fields are public, and a real window may report 0x0.
    pub(super) fn clamped(self) -> Self {
        Self { cols: self.cols.clamp(Self::MIN, Self::MAX), rows: self.rows.clamp(Self::MIN, Self::MAX) }
    }

    pub fn area(self) -> usize {
        usize::from(self.cols) * usize::from(self.rows)
    }
}

/// A cell, counted from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    pub x: u16,
    pub y: u16,
}
