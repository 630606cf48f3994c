//! A terminal with no window, process or clock: bytes go in, and what they show comes out.
//!
//! One stream has two readings. A [`screen::Screen`] is what a person would see now. An
//! [`output::Transcript`] is all that was printed, as plain lines that can be paged and searched. Both
//! use the [`escape`] parser.

pub mod error;
pub mod escape;
pub mod output;
pub mod screen;
pub mod utf8;
