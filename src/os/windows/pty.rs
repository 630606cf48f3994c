//! A program on a ConPTY. The methods mean what they do on Unix, as far as a console can say.

use std::collections::VecDeque;
use std::io::Write;
use std::os::windows::io::AsRawHandle;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use engine::kernel::{Activity, Foreground, LineMode, Program};
use parking_lot::Mutex;
use term::error::{Code, Error, Result};

use super::conpty::{Console, without_key_events};
use super::job::Job;
use super::process::Process;
use super::reports::{Message, Reports};
use super::{job, reports};
use crate::os::{Launch, Owner, Report};

pub struct Pty {
    /// Dropped before the console, so that the thread which reads that never waits for room here.
    reports: Mutex<Reports>,
    /// None once the program has ended.
    console: Arc<Mutex<Option<Console>>>,
    pid: u32,
    job: Arc<Job>,
    /// The job's CPU time at the last check.
    cpu_time: AtomicI64,
    queue: Arc<Mutex<VecDeque<u8>>>,
    wake_writer: Sender<()>,
    wake_pump: std::sync::mpsc::SyncSender<Message>,
    _keep: Vec<Box<dyn std::any::Any + Send + Sync>>,
}

impl Pty {
    pub fn spawn(launch: Launch, owner: &Owner, cols: u16, rows: u16) -> Result<Self> {
        let failed = |cause| Error::io(format_args!("start {}", launch.program.display()), cause);
        let (console, mut writer, reader) = Console::open(cols, rows)?;
        let (sender, reports) = reports::channel(1);
        reports::forward(reader, Report::Output, sender.clone(), without_key_events).map_err(failed)?;

        let queue = Arc::new(Mutex::new(VecDeque::new()));
        let (wake_writer, woken) = channel();
        let pending = queue.clone();
        let write = move || {
            for () in woken {
                let bytes = Vec::from(std::mem::take(&mut *pending.lock()));
                let _ = writer.write_all(&bytes);
            }
        };
        reports::spawn(write).map_err(failed)?;

        let process = Process::spawn(&launch, &console).map_err(failed)?;
        let (pid, job) = (process.pid, Job::start(process.handle.as_raw_handle(), owner)?);
        let console = Arc::new(Mutex::new(Some(console)));
        let (wake_pump, to_close) = (sender.clone(), Arc::downgrade(&console));
        let wait = move || {
            let _ = sender.send(Message::Exited(process.wait()));
            // Closing makes the console send the rest of its output, and then close the pipe.
            drop(to_close.upgrade().and_then(|console| console.lock().take()));
        };
        reports::spawn(wait).map_err(failed)?;
        Ok(Self {
            reports: Mutex::new(reports),
            console,
            pid,
            job,
            cpu_time: AtomicI64::new(0),
            queue,
            wake_writer,
            wake_pump,
            _keep: launch.keep,
        })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn name(&self) -> Option<&str> {
        None
    }

    pub fn next(&self, buffer: &mut [u8], timeout: Option<Duration>) -> Report {
        self.reports.lock().next(buffer, timeout)
    }

    /// If the channel is full, the pump is about to wake anyway.
    pub fn wake(&self) {
        let _ = self.wake_pump.try_send(Message::Wake);
    }

    pub fn write(&self, bytes: &[u8]) {
        self.queue.lock().extend(bytes);
        let _ = self.wake_writer.send(());
    }

    pub fn queued(&self) -> usize {
        self.queue.lock().len()
    }

    pub fn discard_input(&self) {
        self.queue.lock().clear();
    }

    /// A console's held output does not keep a program from ending.
    pub fn resume_output(&self) {}

    /// With no pipe to ask at, the shell restores the modes itself.
    pub fn tell_modes(&self, _pipe: &std::path::Path) {}

    /// The console takes input whether or not the program reads it, so only our queue can be seen.
    pub fn has_input(&self) -> bool {
        self.queued() > 0
    }

    /// Not known: see [`engine::kernel::SHOWS_UNREAD_OUTPUT`]. Only a pause shows that the output is complete.
    pub fn has_output(&self) -> bool {
        false
    }

    pub fn line_mode(&self) -> LineMode {
        LineMode::RAW
    }

    pub fn foreground(&self) -> Foreground {
        let now = self.job.cpu_time();
        let worked = self.cpu_time.swap(now, Ordering::Relaxed) != now;
        Foreground {
            activity: if worked { Activity::Working } else { Activity::Opaque },
            program: job::innermost(self.pid, &self.job),
        }
    }

    pub fn leader(&self) -> Option<Program> {
        job::innermost(self.pid, &self.job)
    }

    pub fn has_jobs(&self) -> bool {
        self.job.processes() > 1
    }

    pub fn resize(&self, cols: u16, rows: u16) -> Result<()> {
        let resized = self.console.lock().as_ref().map_or(Ok(()), |console| console.resize(cols, rows));
        resized.map_err(|error| Error::io("resize the terminal", error))
    }

    pub fn signal(&self, name: &str) -> Result<()> {
        match name.trim().to_ascii_uppercase().trim_start_matches("SIG") {
            "INT" | "2" => self.write(b"\x03"),
            "KILL" | "9" | "TERM" | "15" => job::end_front(self.pid, &self.job),
            _ => {
                return Err(Error::new(
                    Code::Unsupported,
                    "Windows has no such signal. Use INT, TERM or KILL.",
                ));
            }
        }
        Ok(())
    }
}
