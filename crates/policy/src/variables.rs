//! Environment variables.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

/// A whole environment: nothing is inherited beside it.
pub type Env = BTreeMap<OsString, OsString>;

/// Windows ignores case and the map does not, so a caller's `PATH` would lose to the inherited `Path`.
pub fn is_same_name(one: &OsStr, other: &str) -> bool {
    if cfg!(windows) { one.eq_ignore_ascii_case(other) } else { one == other }
}
