//! A pseudoconsole: Microsoft's current one if it lies beside the addon, and otherwise the system's.
//!
//! portable-pty is not used here. It loads any `conpty.dll` on the search path, which includes the
//! project's folder, and it cannot start a program inside a job.

use std::ffi::OsString;
use std::io;
use std::io::{PipeReader, PipeWriter};
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::AsRawHandle;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Console::{
    COORD, ClosePseudoConsole, CreatePseudoConsole, HPCON, ResizePseudoConsole,
};
use windows_sys::Win32::System::LibraryLoader::*;
use windows_sys::core::HRESULT;

use super::wide;

/// The longest path that Windows has.
const MAX_PATH_UNITS: usize = 32768;

type Create = unsafe extern "system" fn(COORD, HANDLE, HANDLE, u32, *mut HPCON) -> HRESULT;
type Resize = unsafe extern "system" fn(HPCON, COORD) -> HRESULT;
type Close = unsafe extern "system" fn(HPCON);

struct Functions {
    create: Create,
    resize: Resize,
    close: Close,
}

static SYSTEM: Functions =
    Functions { create: CreatePseudoConsole, resize: ResizePseudoConsole, close: ClosePseudoConsole };
static BUNDLED: LazyLock<Option<Functions>> = LazyLock::new(load_bundled);

fn functions() -> &'static Functions {
    BUNDLED.as_ref().unwrap_or(&SYSTEM)
}

pub fn is_bundled() -> bool {
    BUNDLED.is_some()
}

fn load_bundled() -> Option<Functions> {
    let folder = addon_path()?.with_file_name("conpty");
    // Without its program, the library would quietly start the system's.
    if !folder.join("OpenConsole.exe").is_file() {
        return None;
    }
    let path = wide(folder.join("conpty.dll"));
    // SAFETY: the strings end in NUL, the library is never unloaded, and each function has the type of
    // the system's function of the same name.
    unsafe {
        let library = LoadLibraryExW(path.as_ptr(), null_mut(), LOAD_LIBRARY_SEARCH_SYSTEM32);
        if library.is_null() {
            return None;
        }
        type Any = unsafe extern "system" fn() -> isize;
        let find = |name: &std::ffi::CStr| GetProcAddress(library, name.as_ptr().cast());
        Some(Functions {
            create: std::mem::transmute::<Any, Create>(find(c"ConptyCreatePseudoConsole")?),
            resize: std::mem::transmute::<Any, Resize>(find(c"ConptyResizePseudoConsole")?),
            close: std::mem::transmute::<Any, Close>(find(c"ConptyClosePseudoConsole")?),
        })
    }
}

fn addon_path() -> Option<PathBuf> {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    let (mut module, mut path) = (null_mut(), vec![0; MAX_PATH_UNITS]);
    // SAFETY: with these flags the name is any address in the module, and `path` has the room stated.
    let length = unsafe {
        if GetModuleHandleExW(flags, (&raw const SYSTEM).cast(), &mut module) == 0 {
            return None;
        }
        GetModuleFileNameW(module, path.as_mut_ptr(), path.len() as u32)
    };
    (length > 0).then(|| OsString::from_wide(&path[..length as usize]).into())
}

/// Dropping it ends the programs on it, and may block until its output has been read.
pub(super) struct Console(HPCON);

impl Console {
    /// Returns it with the pipes for its input and its output.
    pub fn open(cols: u16, rows: u16) -> io::Result<(Self, PipeWriter, PipeReader)> {
        let ((their_input, input), (output, their_output)) = (io::pipe()?, io::pipe()?);
        let (reads, writes) = (their_input.as_raw_handle(), their_output.as_raw_handle());
        let mut console = 0;
        // SAFETY: both handles are open, and the console makes its own copies of them.
        check(unsafe { (functions().create)(size(cols, rows), reads, writes, 0, &mut console) })?;
        Ok((Self(console), input, output))
    }

    pub fn handle(&self) -> HPCON {
        self.0
    }

    pub fn resize(&self, cols: u16, rows: u16) -> io::Result<()> {
        // SAFETY: the console is open.
        check(unsafe { (functions().resize)(self.0, size(cols, rows)) })
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // SAFETY: the console is open, and is not used again.
        unsafe { (functions().close)(self.0) };
    }
}

fn size(cols: u16, rows: u16) -> COORD {
    COORD { X: cols as i16, Y: rows as i16 }
}

fn check(result: HRESULT) -> io::Result<()> {
    if result < 0 { Err(io::Error::from_raw_os_error(result)) } else { Ok(()) }
}
