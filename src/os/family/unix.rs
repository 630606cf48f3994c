//! How processes are related, asked by process id alone.

use super::unix::Process;
use super::unix::kernel::process;

/// Deeper than any real process tree. It ends the walk if reused ids form a cycle.
const MAX_ANCESTORS: usize = 256;

/// Our parent, its parent and so on, as far as the system says.
pub fn ancestors() -> impl Iterator<Item = u32> {
    std::iter::successors(Some(std::process::id()), |&pid| Some(process(pid as i32)?.parent as u32))
        .skip(1)
        .take_while(|&pid| pid > 0)
        .take(MAX_ANCESTORS)
}

/// Whether a signal to the foreground of `root`'s terminal would reach the shell. True where the system
/// does not say. `root` is the shell or, if `wrapped`, possibly the sandbox program that started it.
pub fn shell_is_in_front(root: u32, wrapped: bool) -> bool {
    let Some(Process { group, foreground: Some(foreground), .. }) = process(root as i32) else { return true };
    // bubblewrap forks, and the shell leaves its group for one of its own. sandbox-exec becomes the shell.
    let started_by_wrapper =
        || process(foreground).and_then(|leader| process(leader.parent)).is_some_and(|it| it.group == group);
    foreground == group || (wrapped && cfg!(target_os = "linux") && started_by_wrapper())
}
