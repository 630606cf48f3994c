//! The parts of the guards that touch the machine or the person. The decisions are in [`policy`].

pub mod ask;
pub mod audit;
pub mod limiter;
pub mod oom;
mod rules;

pub use rules::{judge, local_place};
