//! Starting a program without `fork`.
//!
//! std forks whenever it has set-up to run in the child, and a fork copies the page tables of all
//! that Node and every session holds, so each start would cost more than the last. Here the child
//! borrows our memory until it execs, as with `posix_spawn`, which cannot do all of our set-up.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::ptr::null;

use nix::sys::signal::{SigSet, SigmaskHow};

use crate::os::Launch;

/// The child's stack: enough for a few system calls, and for the dynamic linker to resolve them.
const STACK_BYTES: usize = 64 << 10;

/// All that the child needs, made beforehand: it may not allocate.
struct ChildArgs<'a> {
    argv: Vec<*const c_char>,
    envp: Vec<*const c_char>,
    cwd: CString,
    stdio: &'a [OwnedFd; 3],
    prepare: &'a dyn Fn() -> io::Result<()>,
    /// Written by the child if it could not exec.
    errno: Option<i32>,
}

/// Returns the child's id. `prepare` runs in it, and must make only async-signal-safe calls.
pub(in crate::os) fn spawn(
    launch: &Launch,
    stdio: [OwnedFd; 3],
    prepare: impl Fn() -> io::Result<()>,
) -> io::Result<u32> {
    let c_string = |text: &OsStr| CString::new(text.as_bytes());
    let words = [launch.program.as_os_str()].into_iter().chain(launch.args.iter().map(AsRef::as_ref));
    let args = words.map(c_string).collect::<Result<Vec<_>, _>>()?;
    let variables = launch
        .env
        .iter()
        .map(|(name, value)| CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()));
    let env = variables.collect::<Result<Vec<_>, _>>()?;
    let list = |strings: &[CString]| strings.iter().map(|it| it.as_ptr()).chain([null()]).collect();
    let cwd = c_string(launch.cwd.as_os_str())?;
    let mut child_args =
        ChildArgs { argv: list(&args), envp: list(&env), cwd, stdio: &stdio, prepare: &prepare, errno: None };
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>());

    // None of Node's handlers may run in the child before `prepare` has reset them.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    // SAFETY: CLONE_VFORK holds this thread until the child has called exec or exited, so `child_args`
    // and the stack outlive its use of them, and nothing else touches them meanwhile.
    let pid = unsafe {
        let top = stack.as_mut_ptr().add(stack.capacity()).cast();
        libc::clone(
            exec_child,
            top,
            libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD,
            (&raw mut child_args).cast(),
        )
    };
    let cloned = if pid < 0 { Err(io::Error::last_os_error()) } else { Ok(pid as u32) };
    mask.thread_set_mask()?;
    if let Some(errno) = child_args.errno {
        let _ = nix::sys::wait::waitpid(nix::unistd::Pid::from_raw(pid), None);
        return Err(io::Error::from_raw_os_error(errno));
    }
    cloned
}

extern "C" fn exec_child(child_args: *mut c_void) -> c_int {
    // SAFETY: `child_args` is the one that `spawn` passed, whose lists and strings end in nulls.
    unsafe {
        let child_args = &mut *child_args.cast::<ChildArgs<'_>>();
        let is_ready =
            (0..).zip(child_args.stdio).all(|(number, file)| libc::dup2(file.as_raw_fd(), number) >= 0)
                && libc::chdir(child_args.cwd.as_ptr()) == 0
                && (child_args.prepare)().is_ok()
                && SigSet::empty().thread_set_mask().is_ok();
        if is_ready {
            libc::execve(child_args.argv[0], child_args.argv.as_ptr(), child_args.envp.as_ptr());
        }
        child_args.errno = io::Error::last_os_error().raw_os_error();
        libc::_exit(127)
    }
}
