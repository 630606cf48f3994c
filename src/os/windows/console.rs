//! The person's console, in the modes in which it behaves as a terminal.

use std::io;
use std::io::{Read, stdin, stdout};
use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use term::error::{Error, Result};
use tokio::sync::watch;
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Console::{
    CONSOLE_SCREEN_BUFFER_INFO, DISABLE_NEWLINE_AUTO_RETURN, ENABLE_ECHO_INPUT, ENABLE_LINE_INPUT,
    ENABLE_PROCESSED_INPUT, ENABLE_VIRTUAL_TERMINAL_INPUT, ENABLE_VIRTUAL_TERMINAL_PROCESSING,
    GetConsoleMode, GetConsoleScreenBufferInfo, ReadConsoleW, SetConsoleMode,
};

/// Often enough to look immediate after a drag, and seldom enough to cost nothing.
const SIZE_POLL_INTERVAL: Duration = Duration::from_millis(200);

/// While it lives, every key reaches us as it is and our output is not translated.
pub struct RawMode {
    input: u32,
    output: u32,
}

impl RawMode {
    pub fn enter() -> Result<Self> {
        let enter = || {
            let input = stdin().as_raw_handle();
            let output = stdout().as_raw_handle();
            let before = Self { input: mode(input)?, output: mode(output)? };
            let cooked = ENABLE_ECHO_INPUT | ENABLE_LINE_INPUT | ENABLE_PROCESSED_INPUT;
            set_mode(input, (before.input & !cooked) | ENABLE_VIRTUAL_TERMINAL_INPUT)?;
            set_mode(
                output,
                before.output | ENABLE_VIRTUAL_TERMINAL_PROCESSING | DISABLE_NEWLINE_AUTO_RETURN,
            )?;
            Ok(before)
        };
        enter().map_err(|error: io::Error| Error::io("take over the console", error))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = set_mode(stdin().as_raw_handle(), self.input);
        let _ = set_mode(stdout().as_raw_handle(), self.output);
    }
}

fn mode(console: HANDLE) -> io::Result<u32> {
    let mut mode = 0;
    // SAFETY: `mode` outlives the call, which fails cleanly on a handle that is no console.
    if unsafe { GetConsoleMode(console, &mut mode) } == 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(mode)
    }
}

fn set_mode(console: HANDLE, mode: u32) -> io::Result<()> {
    // SAFETY: the call fails cleanly on a handle that is no console.
    if unsafe { SetConsoleMode(console, mode) } == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Columns and rows of the window, which the buffer behind it may exceed.
pub fn size() -> Option<(u16, u16)> {
    let mut info = CONSOLE_SCREEN_BUFFER_INFO::default();
    // SAFETY: `info` outlives the call, which fails cleanly on a handle that is no console.
    let succeeded = unsafe { GetConsoleScreenBufferInfo(stdout().as_raw_handle(), &mut info) } != 0;
    let window = info.srWindow;
    succeeded.then(|| (window.Right.abs_diff(window.Left) + 1, window.Bottom.abs_diff(window.Top) + 1))
}

/// Node sends SIGWINCH only while it has a handle on the console itself, so the size is polled.
pub fn resizes(_signalled: watch::Receiver<()>) -> watch::Receiver<()> {
    let (sender, receiver) = watch::channel(());
    tokio::spawn(async move {
        // Unknown at first: it may have changed since the caller looked.
        let mut known = None;
        while !sender.is_closed() {
            let now = size();
            if std::mem::replace(&mut known, now) != now {
                sender.send_replace(());
            }
            tokio::time::sleep(SIZE_POLL_INTERVAL).await;
        }
    });
    receiver
}

/// The console's input. The standard library's reader takes Ctrl+Z for its end.
pub struct Keyboard;

impl Read for Keyboard {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        // A unit becomes at most three bytes, which leaves room for the rest of a pair.
        let mut units = read_units(buffer.len() / 4)?;
        if matches!(units.last(), Some(0xd800..0xdc00)) {
            units.extend(read_units(1)?);
        }
        io::Write::write(&mut buffer, String::from_utf16_lossy(&units).as_bytes())
    }
}

fn read_units(max_units: usize) -> io::Result<Vec<u16>> {
    let (mut units, mut count) = (vec![0u16; max_units], 0);
    let console = stdin().as_raw_handle();
    let start = units.as_mut_ptr().cast();
    // SAFETY: `units` has room for `max_units`, and it and `count` outlive the call.
    if unsafe { ReadConsoleW(console, start, max_units as u32, &mut count, std::ptr::null()) } == 0 {
        return Err(io::Error::last_os_error());
    }
    units.truncate(count as usize);
    Ok(units)
}

/// A console has no device.
pub fn name() -> Option<String> {
    None
}

/// Windows has no such signal. It closes the shell's console when this process exits.
pub fn hang_up(_shell: u32) {}
