//! How processes are related, asked by process id alone.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod kernel;

use kernel::relations;

/// Deeper than any real process tree. It ends the walk if reused ids form a cycle.
const MAX_ANCESTORS: usize = 256;

struct Relations {
    parent: u32,
    group: u32,
    /// The foreground group of its terminal.
    foreground: u32,
}

/// Our parent, its parent and so on, as far as the system says.
pub fn ancestors() -> impl Iterator<Item = u32> {
    std::iter::successors(Some(std::process::id()), |&pid| Some(relations(pid)?.parent))
        .skip(1)
        .take(MAX_ANCESTORS)
}

/// Whether a signal to the foreground of `root`'s terminal would reach the shell. True where the system
/// does not say. `root` is the shell or, if `wrapped`, possibly the sandbox program that started it.
pub fn shell_is_in_front(root: u32, wrapped: bool) -> bool {
    let Some(Relations { group, foreground, .. }) = relations(root) else { return true };
    // A wrapped shell leaves the wrapper's group for one of its own.
    let started_by_wrapper = || {
        relations(foreground).and_then(|leader| relations(leader.parent)).is_some_and(|it| it.group == group)
    };
    foreground == group || (wrapped && kernel::WRAPPER_FORKS && started_by_wrapper())
}
