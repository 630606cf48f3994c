//! The system calls that would reach past the namespaces.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

#[rustfmt::skip]
const DENIED: &[i64] = &[
    // The person's keyring, which no namespace hides and which may hold Kerberos tickets.
    libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key,
    // It opens sockets without a system call for this filter to see. Its users all fall back.
    libc::SYS_io_uring_setup,
    // A mask protects a file only in a mount namespace that has the mask.
    libc::SYS_mount, libc::SYS_umount2, libc::SYS_pivot_root, libc::SYS_open_tree, libc::SYS_move_mount,
    libc::SYS_fsopen, libc::SYS_fspick, libc::SYS_mount_setattr,
];

/// On x86-64 each call has a second number, with this bit set, that the rules would miss.
const X32_BIT: u32 = 0x4000_0000;

/// The filter, in the form that `bwrap --seccomp` reads.
pub fn filter() -> Result<Vec<u8>, BackendError> {
    // Only the low half is compared, because the kernel ignores the high one.
    let when = |argument, value| {
        SeccompRule::new(vec![SeccompCondition::new(
            argument,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::Eq,
            value,
        )?])
    };
    let mut rules: BTreeMap<_, _> = DENIED.iter().map(|call| (*call, Vec::new())).collect();
    // Typing into the terminal, for whatever reads it next.
    rules.insert(libc::SYS_ioctl, vec![when(1, libc::TIOCSTI as _)?, when(1, libc::TIOCLINUX as _)?]);
    // vsock, a virtual machine's connection to its host, is outside every network namespace.
    rules.insert(libc::SYS_socket, vec![when(0, libc::AF_VSOCK as _)?]);

    let deny = SeccompAction::Errno(libc::EPERM as u32);
    let arch = std::env::consts::ARCH.try_into()?;
    let program = BpfProgram::try_from(SeccompFilter::new(rules, SeccompAction::Allow, deny.clone(), arch)?)?;

    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let no_x32 = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, X32_BIT),
        step(libc::BPF_RET | libc::BPF_K, 0, deny.into()),
    ];
    let bytes = |step: &sock_filter| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    };
    Ok(no_x32.iter().chain(&program).flat_map(bytes).collect())
}
