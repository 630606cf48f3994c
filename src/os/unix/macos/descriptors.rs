//! A process's open descriptors, from libproc.

use std::mem::MaybeUninit;
use std::net::{IpAddr, SocketAddr};

use libc::proc_fdinfo;

/// These flavours and their structs are in xnu's `sys/proc_info.h` and `sys/proc_info_private.h`.
const PROC_PIDFDVNODEINFO: i32 = 1;
const PROC_PIDFDSOCKETINFO: i32 = 3;
const PROC_PIDFDKQUEUE_EXTINFO: i32 = 9;
const SOCKINFO_TCP: i32 = 2;
const TSI_S_LISTEN: i32 = 1;
const INI_IPV6: u8 = 2;
/// How many descriptors, or events of one kqueue, are looked at.
const MAX_ENTRIES: usize = 1024;

#[repr(C)]
struct VnodeFdInfo {
    file: [u64; 3],
    vnode: libc::vnode_info,
}

/// `socket_fdinfo` as it is for TCP. The fields that we do not read are left as bytes.
#[repr(C, align(8))]
struct SocketFdInfo {
    before_kind: [u8; 256],
    kind: i32,
    before_port: [u8; 8],
    local_port: i32,
    before_version: [u8; 16],
    version: u8,
    before_address: [u8; 23],
    /// An IPv4 address is in the last four.
    local_address: [u8; 16],
    before_state: [u8; 16],
    state: i32,
    rest: [u8; 444],
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct KeventExtInfo {
    ident: u64,
    filter: i16,
    rest: [u64; 11],
}

/// Fills `buffer`, and returns the part that is used. It allocates nothing.
pub fn list_into(pid: i32, buffer: &mut [proc_fdinfo]) -> &[proc_fdinfo] {
    let (start, size) = (buffer.as_mut_ptr().cast(), size_of_val(buffer) as i32);
    // SAFETY: the kernel writes at most `size` bytes.
    let bytes = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, start, size) };
    &buffer[..bytes.max(0) as usize / size_of::<proc_fdinfo>()]
}

pub fn new_buffer() -> [proc_fdinfo; MAX_ENTRIES] {
    [proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; MAX_ENTRIES]
}

/// Its descriptors of one `PROX_FDTYPE_`.
pub fn of_type(pid: i32, kind: i32) -> Vec<i32> {
    let mut buffer = new_buffer();
    let all = list_into(pid, &mut buffer).iter();
    all.filter(|it| it.proc_fdtype == kind as u32).map(|it| it.proc_fd).collect()
}

/// Whether a kqueue of the process waits to read the terminal `device`. None can wait on `/dev/tty`.
pub fn kqueue_watches(pid: i32, device: u64) -> bool {
    let mut watched =
        of_type(pid, libc::PROX_FDTYPE_KQUEUE).into_iter().flat_map(|kqueue| read_by(pid, kqueue));
    watched.any(|descriptor| device_of(pid, descriptor) == Some(device))
}

/// The descriptors that a kqueue waits to read.
fn read_by(pid: i32, kqueue: i32) -> Vec<i32> {
    let mut events = vec![KeventExtInfo::default(); MAX_ENTRIES];
    let (start, size) = (events.as_mut_ptr().cast(), size_of_val(&events[..]) as i32);
    // SAFETY: the kernel writes at most `size` bytes. It returns a count, which may be more than fit.
    let count = unsafe { libc::proc_pidfdinfo(pid, kqueue, PROC_PIDFDKQUEUE_EXTINFO, start, size) };
    let events = events.iter().take(count.max(0) as usize);
    events.filter(|event| event.filter == libc::EVFILT_READ).map(|event| event.ident as i32).collect()
}

fn device_of(pid: i32, descriptor: i32) -> Option<u64> {
    Some(info::<VnodeFdInfo>(pid, descriptor, PROC_PIDFDVNODEINFO)?.vnode.vi_stat.vst_rdev.into())
}

/// The TCP addresses that the process listens on.
pub fn listening(pid: i32) -> Vec<SocketAddr> {
    let sockets = of_type(pid, libc::PROX_FDTYPE_SOCKET).into_iter();
    let sockets =
        sockets.filter_map(|descriptor| info::<SocketFdInfo>(pid, descriptor, PROC_PIDFDSOCKETINFO));
    let address = |socket: SocketFdInfo| {
        let [.., a, b, c, d] = socket.local_address;
        let ip: IpAddr =
            if socket.version & INI_IPV6 == 0 { [a, b, c, d].into() } else { socket.local_address.into() };
        SocketAddr::new(ip, u16::from_be(socket.local_port as u16))
    };
    sockets
        .filter(|socket| socket.kind == SOCKINFO_TCP && socket.state == TSI_S_LISTEN)
        .map(address)
        .collect()
}

/// `T` must be the plain C struct that `flavor` fills.
fn info<T>(pid: i32, descriptor: i32, flavor: i32) -> Option<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    let size = size_of::<T>() as i32;
    // SAFETY: the kernel writes at most `size` bytes, and any bytes are a valid C struct.
    unsafe {
        (libc::proc_pidfdinfo(pid, descriptor, flavor, value.as_mut_ptr().cast(), size) == size)
            .then(|| value.assume_init())
    }
}
