//! A program to start, as plain data, so that the shell hooks and the sandbox can each rewrite it.

use std::ffi::OsString;
use std::path::PathBuf;

use policy::Env;

#[derive(Debug, Default)]
pub struct Launch {
    /// An absolute path.
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub cwd: PathBuf,
    pub env: Env,
    /// None is this process's.
    pub umask: Option<u32>,
    /// Files that stay open in the child, under the descriptor numbers that they have here.
    pub inherit: Vec<std::fs::File>,
    /// Start with SIGINT and SIGQUIT ignored, for a wrapper that shares its child's process group.
    pub ignore_interrupts: bool,
    /// What must live as long as the program does. It is dropped when the program has ended.
    pub keep: Vec<Box<dyn std::any::Any + Send + Sync>>,
}
