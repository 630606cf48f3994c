//! The parts of the guards that touch the machine or the person. The decisions are in [`policy`].

pub mod ask;
pub mod audit;
pub mod oom;
mod rules;
pub mod watchdog;

pub use rules::{judge, load_rules};
