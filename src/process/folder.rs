//! One session's private folder, for its hook files and its next command.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::{fs, io};

use engine::shell::Startup;
use parking_lot::Mutex;
use term::error::{Code, Error, Result};

use crate::os::{self, FolderLock, Launch};

const PREFIX: &str = "hooks-";
const COMMAND_FILE: &str = "command";
/// Another server, as it ends, removes the parent if that is empty, which can be just after we made it.
const MAX_TRIES: usize = 4;

/// It is made again if something deletes it, and removed when dropped.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    lock: Mutex<Option<FolderLock>>,
}

impl Folder {
    pub fn create() -> Result<Self> {
        static SWEEP: Once = Once::new();
        let parent = os::runtime_dir()?;
        SWEEP.call_once(|| sweep(&parent));
        let path = parent.join(format!("{PREFIX}{}-{}", std::process::id(), os::random_hex(6)));
        let folder = Self { path, lock: Mutex::default() };
        folder.ensure_exists()?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Leaves a command's script where the hooks look for it. An empty one withdraws it.
    pub fn post_command(&self, script: &str) -> Result<()> {
        let is_missing = || !self.path.join(COMMAND_FILE).exists();
        match self.write(COMMAND_FILE, script) {
            // The folder is gone for good, as /run/user/UID is after a logout. A shell that finds no file
            // skips the command, and is then set up to take commands from the terminal.
            Err(error) if error.code != Code::Denied && is_missing() => Ok(()),
            written => written.map(drop),
        }
    }

    /// Makes `launch` start a shell with hooks.
    pub fn install(&self, Startup { files, args, env }: Startup, launch: &mut Launch) -> Result<()> {
        launch.args.extend(args);
        launch.env.extend(env);
        files.iter().try_for_each(|(name, content)| self.write(name, content).map(drop))
    }

    pub fn write(&self, name: &str, content: &str) -> Result<PathBuf> {
        self.ensure_exists()?;
        let path = self.path.join(name);
        // Written over and then cut: emptying a file first makes ext4 flush it, at over 1 ms a time.
        let write = || {
            let mut file = OpenOptions::new().write(true).create(true).truncate(false).open(&path)?;
            file.write_all(content.as_bytes())?;
            file.set_len(content.len() as u64)
        };
        write().map_err(|error| explain("write", &path, &error))?;
        Ok(path)
    }

    /// The parent is checked each time: once it is deleted from /tmp, anyone can make one in its place.
    fn ensure_exists(&self) -> Result<()> {
        let mut tries = 1;
        loop {
            os::restore_runtime_dir(self.path.parent().unwrap_or(&self.path))?;
            match fs::create_dir(&self.path) {
                Ok(()) => *self.lock.lock() = Some(FolderLock::new(&self.path)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) if error.kind() == ErrorKind::NotFound && tries < MAX_TRIES => {
                    tries += 1;
                    continue;
                }
                Err(error) => return Err(explain("make", &self.path, &error)),
            }
            return Ok(());
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // First, since the removal needs a descriptor, and this may be the only one to be had.
        self.lock.lock().take();
        let _ = fs::remove_dir_all(&self.path);
    }
}

fn explain(verb: &str, path: &Path, error: &io::Error) -> Error {
    let way_out = match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "Free some space there",
        _ => "Try again, or close some sessions and start another",
    };
    Error::io(format_args!("{verb} {}", path.display()), format_args!("{error}. {way_out}"))
}

/// Removes the folders of servers that were killed. The pid alone says nothing of a server in another
/// PID namespace, and the lock alone nothing of an older release, which takes none.
fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        let pid = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.split('-').next()?.parse().ok());
        if pid.is_some_and(|pid| !os::is_alive(pid)) {
            FolderLock::if_unused(&path, || drop(fs::remove_dir_all(&path)));
        }
    }
}
