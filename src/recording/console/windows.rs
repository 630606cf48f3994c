use std::io::{stdin, stdout};
use std::os::windows::io::AsRawHandle;
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{HANDLE, WAIT_OBJECT_0};
use windows_sys::Win32::System::Console::{
    DISABLE_NEWLINE_AUTO_RETURN, ENABLE_PROCESSED_INPUT, ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode,
    INPUT_RECORD, KEY_EVENT, ReadConsoleInputW, SetConsoleMode,
};
use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};

use super::QUIT_KEYS;

/// Holds the console in the modes in which it acts on escape sequences and hands over Ctrl+C.
pub struct Console {
    _output: ModeGuard,
    input: Option<ModeGuard>,
}

/// A console handle, and the mode that it gets back.
struct ModeGuard(HANDLE, u32);

impl ModeGuard {
    fn new(handle: HANDLE, change: impl FnOnce(u32) -> u32) -> Option<Self> {
        let mut mode = 0;
        // SAFETY: `mode` outlives the calls, and both fail cleanly on a handle that is no console.
        let set =
            unsafe { GetConsoleMode(handle, &mut mode) != 0 && SetConsoleMode(handle, change(mode)) != 0 };
        set.then(|| Self(handle, mode))
    }
}

impl Drop for ModeGuard {
    fn drop(&mut self) {
        // SAFETY: a standard handle, which stays open.
        unsafe { SetConsoleMode(self.0, self.1) };
    }
}

impl Console {
    /// `None` unless stdout is a console.
    pub fn open() -> Option<Self> {
        let escapes = ENABLE_VIRTUAL_TERMINAL_PROCESSING | DISABLE_NEWLINE_AUTO_RETURN;
        Some(Self {
            _output: ModeGuard::new(stdout().as_raw_handle(), |mode| mode | escapes)?,
            input: ModeGuard::new(stdin().as_raw_handle(), |mode| mode & !ENABLE_PROCESSED_INPUT),
        })
    }

    /// Waits for up to `pause`, and returns true if the viewer quit or the console is gone.
    pub fn wait_for_quit(&mut self, pause: Duration) -> bool {
        let Some(ModeGuard(input, _)) = self.input else {
            std::thread::sleep(pause);
            return false;
        };
        let began = Instant::now();
        loop {
            let left = pause.saturating_sub(began.elapsed()).as_millis().min((INFINITE - 1).into()) as u32;
            let mut record = INPUT_RECORD::default();
            let mut count = 0;
            // SAFETY: there is room for the one record asked for, and its tag is checked before its union is read.
            let key = unsafe {
                if WaitForSingleObject(input, left) != WAIT_OBJECT_0 {
                    return false;
                }
                if ReadConsoleInputW(input, &mut record, 1, &mut count) == 0 {
                    return true;
                }
                (u32::from(record.EventType) == KEY_EVENT).then(|| record.Event.KeyEvent.uChar.UnicodeChar)
            };
            if QUIT_KEYS.iter().any(|&quit| key == Some(quit.into())) {
                return true;
            }
        }
    }
}
