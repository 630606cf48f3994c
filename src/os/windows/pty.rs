//! A program on a ConPTY. The methods mean what they do on Unix, as far as a console can say.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use parking_lot::Mutex;
use portable_pty::{CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::job::{self, Job};
use super::reports::{self, Message, Reports};
use crate::error::{Code, Error, Result};
use crate::os::{Activity, Foreground, Launch, LineMode, Owner, Program, Report};

pub struct Pty {
    reports: Mutex<Reports>,
    control: Mutex<Box<dyn MasterPty + Send>>,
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
        let failed = |cause: &dyn std::fmt::Display| {
            Error::io(format_args!("start {}", launch.program.display()), cause)
        };
        let pair = native_pty_system()
            .openpty(PtySize { rows, cols, ..PtySize::default() })
            .map_err(|it| failed(&it))?;
        let (sender, reports) = reports::channel();
        let reader = pair.master.try_clone_reader().map_err(|it| failed(&it))?;
        reports::forward(reader, Report::Output, sender.clone()).map_err(|it| failed(&it))?;

        let mut writer = pair.master.take_writer().map_err(|it| failed(&it))?;
        let queue = Arc::new(Mutex::new(VecDeque::new()));
        let (wake_writer, woken) = channel();
        let pending = queue.clone();
        let write = move || {
            for () in woken {
                let bytes = Vec::from(std::mem::take(&mut *pending.lock()));
                let _ = writer.write_all(&bytes);
            }
        };
        reports::spawn(write).map_err(|it| failed(&it))?;

        let mut command = CommandBuilder::new(&launch.program);
        command.args(&launch.args);
        command.cwd(&launch.cwd);
        command.env_clear();
        launch.env.iter().for_each(|(name, value)| command.env(name, value));
        let mut child = pair.slave.spawn_command(command).map_err(|it| failed(&it))?;
        let (Some(pid), Some(handle)) = (child.process_id(), child.as_raw_handle()) else {
            return Err(failed(&"it ended at once"));
        };
        let job = Job::around(handle, owner).inspect_err(|_| drop(child.kill()))?;
        let wake_pump = sender.clone();
        let wait =
            move || drop(sender.send(Message::Exited(child.wait().map_or(-1, |it| it.exit_code() as i32))));
        reports::spawn(wait).map_err(|it| failed(&it))?;
        let reports = Mutex::new(reports);
        let control = Mutex::new(pair.master);
        Ok(Self {
            reports,
            control,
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

    /// The console takes input whether or not the program reads it, so only our queue can be seen.
    pub fn has_input(&self) -> bool {
        self.queued() > 0
    }

    /// The console draws on its own schedule, so only a pause in the output shows that it is done.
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
            program: job::innermost(self.pid),
        }
    }

    pub fn leader(&self) -> Option<Program> {
        job::innermost(self.pid)
    }

    pub fn has_jobs(&self) -> bool {
        self.job.processes() > 1
    }

    pub fn resize(&self, cols: u16, rows: u16) -> Result<()> {
        let size = PtySize { rows, cols, ..PtySize::default() };
        self.control.lock().resize(size).map_err(|error| Error::io("resize the terminal", error))
    }

    pub fn signal(&self, name: &str) -> Result<()> {
        match name.trim().to_ascii_uppercase().trim_start_matches("SIG") {
            "INT" | "2" => self.write(b"\x03"),
            "KILL" | "9" | "TERM" | "15" => self.job.terminate(),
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
