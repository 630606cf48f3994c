//! Starting a program on a pseudoconsole, which the standard library cannot do.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Threading::*;

use super::conpty::Console;
use super::wide;
use crate::os::Launch;
use crate::os::command_line::command_line;

pub(super) struct Process {
    pub handle: OwnedHandle,
    pub pid: u32,
}

impl Process {
    /// It starts suspended, for [`super::job::Job::start`].
    pub fn spawn(launch: &Launch, console: &Console) -> io::Result<Self> {
        let (program, cwd) = (wide(&launch.program), wide(&launch.cwd));
        let mut line = wide(command_line(&launch.program, &launch.args));
        let mut variables = Vec::from_iter(&launch.env);
        variables.sort_by_key(|(name, _)| name.to_ascii_uppercase());
        let entries = variables.iter().flat_map(|&(name, value)| wide([&**name, value].join("=".as_ref())));
        let env: Vec<u16> = entries.chain([0, 0]).collect();
        let flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT | CREATE_SUSPENDED;

        // SAFETY: the list gets the room that it asks for, and it and the strings outlive the calls. The
        // two handles that are returned are ours alone.
        unsafe {
            let mut bytes = 0;
            InitializeProcThreadAttributeList(null_mut(), 1, 0, &mut bytes);
            let mut list = vec![0usize; bytes.div_ceil(size_of::<usize>())];
            let mut startup: STARTUPINFOEXW = std::mem::zeroed();
            startup.StartupInfo.cb = size_of_val(&startup) as u32;
            // With no handles given, the program gets the console's. Without the flag, it would get ours.
            startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
            startup.lpAttributeList = list.as_mut_ptr().cast();
            let list = startup.lpAttributeList;
            if InitializeProcThreadAttributeList(list, 1, 0, &mut bytes) == 0 {
                return Err(io::Error::last_os_error());
            }
            // Children inherit "ignore Ctrl+C", which we have if our client gave us a process group.
            SetConsoleCtrlHandler(None, 0);
            let (attribute, value) = (PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE as usize, console.handle());
            let mut started: PROCESS_INFORMATION = std::mem::zeroed();
            let succeeded = UpdateProcThreadAttribute(
                list,
                0,
                attribute,
                value as _,
                size_of_val(&value),
                null_mut(),
                null(),
            ) != 0
                && CreateProcessW(
                    program.as_ptr(),
                    line.as_mut_ptr(),
                    null(),
                    null(),
                    0,
                    flags,
                    env.as_ptr().cast(),
                    cwd.as_ptr(),
                    &startup.StartupInfo,
                    &mut started,
                ) != 0;
            let error = io::Error::last_os_error();
            DeleteProcThreadAttributeList(list);
            if !succeeded {
                return Err(error);
            }
            drop(OwnedHandle::from_raw_handle(started.hThread));
            Ok(Self { handle: OwnedHandle::from_raw_handle(started.hProcess), pid: started.dwProcessId })
        }
    }

    /// Blocks until it has ended, and returns its exit code.
    pub fn wait(&self) -> i32 {
        let mut code = u32::MAX;
        // SAFETY: the handle is open, and `code` outlives the call.
        unsafe {
            WaitForSingleObject(self.handle.as_raw_handle(), INFINITE);
            GetExitCodeProcess(self.handle.as_raw_handle(), &mut code);
        }
        code as i32
    }
}
