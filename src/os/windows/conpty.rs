//! A pseudoconsole: Microsoft's current one, which lies beside the addon.
//!
//! The system's own will not do. It redraws what programs print, and lets a mark overtake text.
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

use term::error::{Code, Error, Result};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Console::{COORD, HPCON};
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

static BUNDLED: LazyLock<Option<Functions>> = LazyLock::new(load_bundled);

fn functions() -> Result<&'static Functions> {
    let missing = "conpty\\conpty.dll and OpenConsole.exe are missing beside the addon, or cannot be loaded, so no \
        terminal can start. Install terminal-mcp again.";
    BUNDLED.as_ref().ok_or_else(|| Error::new(Code::NotFound, missing))
}

/// For `doctor`. Other platforms have no console to check.
pub fn check_console() -> Option<Result<String>> {
    Some(functions().map(|_| "it is beside the addon".into()))
}

/// The console asks its terminal to send keys as Windows key events. A person's terminal would oblige, and
/// we could not read them, so the request becomes its opposite.
pub fn without_key_events(output: &[u8]) -> Vec<u8> {
    const REQUEST: &[u8] = b"\x1b[?9001h";
    let mut changed = output.to_vec();
    memchr::memmem::find_iter(output, REQUEST).for_each(|at| changed[at + REQUEST.len() - 1] = b'l');
    changed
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
        if GetModuleHandleExW(flags, (&raw const BUNDLED).cast(), &mut module) == 0 {
            return None;
        }
        GetModuleFileNameW(module, path.as_mut_ptr(), path.len() as u32)
    };
    (length > 0).then(|| OsString::from_wide(&path[..length as usize]).into())
}

/// Dropping it ends the programs on it, and may block until its output has been read.
pub(super) struct Console(HPCON, &'static Functions);

impl Console {
    /// Returns it with the pipes for its input and its output.
    pub fn open(cols: u16, rows: u16) -> Result<(Self, PipeWriter, PipeReader)> {
        let functions = functions()?;
        let failed = |cause| Error::io("open a console", cause);
        let (their_input, input) = io::pipe().map_err(failed)?;
        let (output, their_output) = io::pipe().map_err(failed)?;
        let (reads, writes) = (their_input.as_raw_handle(), their_output.as_raw_handle());
        let mut console = 0;
        // SAFETY: both handles are open, and the console makes its own copies of them.
        check(unsafe { (functions.create)(size(cols, rows), reads, writes, 0, &mut console) })
            .map_err(failed)?;
        Ok((Self(console, functions), input, output))
    }

    pub fn handle(&self) -> HPCON {
        self.0
    }

    pub fn resize(&self, cols: u16, rows: u16) -> io::Result<()> {
        // SAFETY: the console is open.
        check(unsafe { (self.1.resize)(self.0, size(cols, rows)) })
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // SAFETY: the console is open, and is not used again.
        unsafe { (self.1.close)(self.0) };
    }
}

fn size(cols: u16, rows: u16) -> COORD {
    COORD { X: cols as i16, Y: rows as i16 }
}

fn check(result: HRESULT) -> io::Result<()> {
    if result < 0 { Err(io::Error::from_raw_os_error(result)) } else { Ok(()) }
}
