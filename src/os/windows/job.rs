//! Job objects: everything that a program starts stays in its job, and dies when we close the job, unless
//! it is a person's own shell.

use std::collections::HashMap;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::ptr::{null, null_mut};
use std::sync::{Arc, LazyLock};

use engine::kernel::Program;
use parking_lot::Mutex;
use term::error::{Error, Result};
use windows_sys::Win32::Foundation::{INVALID_HANDLE_VALUE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::ToolHelp::*;
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, TerminateProcess, WaitForSingleObject,
};

use crate::os::Owner;

/// What a process killed on Unix reports, so that callers see one convention.
const KILLED: u32 = 128 + 9;

const MAX_MEMBERS: usize = 1024;

static JOBS: LazyLock<Mutex<HashMap<Owner, Arc<Job>>>> = LazyLock::new(Mutex::default);

// The documented ResumeThread needs the main thread's handle, which the standard library keeps to itself.
#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    fn NtResumeProcess(process: RawHandle) -> i32;
}

pub struct Job(OwnedHandle);

impl Job {
    /// Puts a suspended process in a new job and lets it run, so that no child of it can start outside.
    /// If that fails, the process is ended.
    pub fn start(process: RawHandle, owner: &Owner) -> Result<Arc<Self>> {
        let job = Self::around(process, owner);
        // SAFETY: the caller holds the handle open.
        unsafe {
            if job.is_err() || NtResumeProcess(process) < 0 {
                TerminateProcess(process, KILLED);
            }
        }
        job
    }

    fn around(process: RawHandle, owner: &Owner) -> Result<Arc<Self>> {
        let failed = || Error::io("put the program in a job object", io::Error::last_os_error());
        // SAFETY: the new handle is ours alone, and `limits` is the struct that its class names.
        let job = unsafe {
            let handle = CreateJobObjectW(null(), null());
            if handle.is_null() {
                return Err(failed());
            }
            let job = Self(OwnedHandle::from_raw_handle(handle));
            let mut limits: JOBOBJECT_EXTENDED_LIMIT_INFORMATION = std::mem::zeroed();
            if Owner::process().includes(owner.as_str().as_bytes()) {
                limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
            }
            let class = JobObjectExtendedLimitInformation;
            let size = size_of_val(&limits) as u32;
            if SetInformationJobObject(handle, class, (&raw const limits).cast(), size) == 0
                || AssignProcessToJobObject(handle, process) == 0
            {
                return Err(failed());
            }
            Arc::new(job)
        };
        let mut jobs = JOBS.lock();
        jobs.retain(|_, job| job.processes() > 0);
        jobs.insert(owner.clone(), job.clone());
        Ok(job)
    }

    /// The job that the process is in.
    pub fn of(pid: u32) -> Option<Arc<Self>> {
        JOBS.lock().values().find(|job| job.members().contains(&pid)).cloned()
    }

    fn accounting(&self) -> JOBOBJECT_BASIC_ACCOUNTING_INFORMATION {
        // SAFETY: `accounting` is the struct that its class names, and zeroes are valid in it.
        unsafe {
            let mut accounting: JOBOBJECT_BASIC_ACCOUNTING_INFORMATION = std::mem::zeroed();
            let class = JobObjectBasicAccountingInformation;
            let size = size_of_val(&accounting) as u32;
            QueryInformationJobObject(
                self.0.as_raw_handle(),
                class,
                (&raw mut accounting).cast(),
                size,
                null_mut(),
            );
            accounting
        }
    }

    pub fn cpu_time(&self) -> i64 {
        let accounting = self.accounting();
        accounting.TotalUserTime + accounting.TotalKernelTime
    }

    pub fn processes(&self) -> u32 {
        self.accounting().ActiveProcesses
    }

    /// The ids of its processes, up to [`MAX_MEMBERS`].
    pub fn members(&self) -> Vec<u32> {
        #[repr(C)]
        struct List {
            assigned: u32,
            listed: u32,
            ids: [usize; MAX_MEMBERS],
        }
        let mut list = List { assigned: 0, listed: 0, ids: [0; MAX_MEMBERS] };
        let (class, size) = (JobObjectBasicProcessIdList, size_of::<List>() as u32);
        // SAFETY: `List` is the struct that the class names, with room for more ids than its one.
        unsafe {
            QueryInformationJobObject(self.0.as_raw_handle(), class, (&raw mut list).cast(), size, null_mut())
        };
        list.ids.iter().take(list.listed as usize).map(|&id| id as u32).collect()
    }

    pub fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), KILLED) };
    }
}

pub fn end_processes(owner: &Owner) {
    for (_, job) in JOBS.lock().extract_if(|it, _| owner.includes(it.as_str().as_bytes())) {
        job.terminate();
    }
}

pub fn is_alive(pid: u32) -> bool {
    // SAFETY: the handle is checked, used once and closed.
    unsafe {
        let handle = OpenProcess(PROCESS_SYNCHRONIZE, 0, pid);
        if handle.is_null() {
            // Such as the same user's, in an elevated login over ssh.
            return io::Error::last_os_error().kind() == io::ErrorKind::PermissionDenied;
        }
        WaitForSingleObject(OwnedHandle::from_raw_handle(handle).as_raw_handle(), 0) == WAIT_TIMEOUT
    }
}

/// The innermost descendant of `root`. A console has no foreground group to ask.
pub(super) fn innermost(root: u32, job: &Job) -> Option<Program> {
    lineage(root, job).pop()
}

/// Ends the program that a shell is running, with its line of descendants, or else the innermost shell.
pub(super) fn end_front(root: u32, job: &Job) {
    let line = lineage(root, job);
    let shells = line.iter().take_while(|it| engine::shell::is_shell(&it.name)).count();
    for program in &line[shells.min(line.len().saturating_sub(1))..] {
        // SAFETY: the handle is checked, used once and closed.
        unsafe {
            let handle = OpenProcess(PROCESS_TERMINATE, 0, program.pid);
            if !handle.is_null() {
                TerminateProcess(OwnedHandle::from_raw_handle(handle).as_raw_handle(), KILLED);
            }
        }
    }
}

/// `root`, its last child, that one's last child, and so on.
///
/// An orphan keeps its parent's id, which may have passed to one of ours, so only members of `job` count.
fn lineage(root: u32, job: &Job) -> Vec<Program> {
    let members = job.members();
    let is_member = |pid| members.contains(&pid);
    let mut table = Vec::new();
    // SAFETY: the snapshot is checked and closed, and `entry` states its own size as the calls need.
    unsafe {
        let snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
        if snapshot == INVALID_HANDLE_VALUE {
            return Vec::new();
        }
        let snapshot = OwnedHandle::from_raw_handle(snapshot);
        let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..std::mem::zeroed() };
        let mut more = Process32FirstW(snapshot.as_raw_handle(), &mut entry);
        while more != 0 {
            table.push(entry);
            more = Process32NextW(snapshot.as_raw_handle(), &mut entry);
        }
    }
    let first = table.iter().find(|it| it.th32ProcessID == root);
    let child_of = |parent: &&PROCESSENTRY32W| {
        table.iter().rfind(|it| it.th32ParentProcessID == parent.th32ProcessID && is_member(it.th32ProcessID))
    };
    let program = |entry: &PROCESSENTRY32W| {
        let name =
            String::from_utf16_lossy(entry.szExeFile.split(|&unit| unit == 0).next().unwrap_or_default());
        let (pid, name) = (entry.th32ProcessID, name.to_lowercase().trim_end_matches(".exe").to_owned());
        Program { pid, name, args: Vec::new(), image: pid.into() }
    };
    std::iter::successors(first, child_of).take(table.len()).map(program).collect()
}
