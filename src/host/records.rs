//! A small file for each kept session, which holds its project and id. It outlives the session's host, so
//! that the next call, from any process, can say that the session was lost.
//!
//! | name | says |
//! |---|---|
//! | `host-PID.NUMBER.kept` | That host has the session while it holds the file's lock. Host 0 is none. |
//! | `NAME.closed` | The command line closed it while a server had a program there. |
//! | `PID.cli` | The command line left a program, or a nested shell, in the shell of that process id. |

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use crate::ipc::HOST_PREFIX;
use crate::os::ipc;
use crate::{os, process};

const KEPT: &str = "kept";
const CLOSED: &str = "closed";
const LEFT: &str = "cli";
/// A loss that nobody has asked about in this time is forgotten.
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);

/// Has a copy of each file, since the runtime folder can be deleted under a live host. It is named for
/// the machine, because machines share homes, and clients agree on it though `XDG_STATE_HOME` may differ.
static SPARE_FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let base = process::variable("XDG_RUNTIME_DIR").map(PathBuf::from);
    let base = base.or_else(|| Some(os::runtime_dir().ok()?.parent()?.to_owned()))?;
    let name = format!("{}{}", os::user_at_host(), base.display()).replace('/', "-");
    cfg!(unix).then_some(os::own_environment().home_dir()?.join(".local/state/terminal-mcp/kept").join(name))
});

/// The files that this process has written for one session. A session works without them.
pub struct Files(Vec<(PathBuf, File)>);

impl Files {
    pub fn of_kept(number: u64, project: &Path, id: &str) -> Self {
        Self::write(&format!("{HOST_PREFIX}{}.{number}.{KEPT}", std::process::id()), project, id)
    }

    fn write(name: &str, project: &Path, id: &str) -> Self {
        let write = |folder: PathBuf| {
            os::restore_runtime_dir(&folder).ok()?;
            let mut file = File::create(folder.join(name)).ok()?;
            // On Windows a lock would keep readers out.
            let _ = cfg!(unix).then(|| file.lock());
            file.write_all(serde_json::json!([project.to_string_lossy(), id]).to_string().as_bytes()).ok()?;
            Some((folder.join(name), file))
        };
        Self(folders().filter_map(write).collect())
    }

    pub fn keep_as_lost(&self) {
        let name = format!("{HOST_PREFIX}0.{}.{KEPT}", os::random_hex(4));
        self.0.iter().for_each(|(path, _)| drop(fs::rename(path, path.with_file_name(&name))));
    }

    pub fn remove(&self) {
        self.0.iter().for_each(|(path, _)| drop(fs::remove_file(path)));
    }

    /// For a loss that is not worth telling after the machine has restarted.
    pub fn remove_spare(&self) {
        let spare = self.0.iter().filter(|(path, _)| path.parent() == SPARE_FOLDER.as_deref());
        spare.for_each(|(path, _)| drop(fs::remove_file(path)));
    }
}

/// One of those files, as any process finds it.
pub struct Record {
    path: PathBuf,
    project: PathBuf,
    pub id: String,
}

impl Record {
    /// The same for a file and its copy.
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    fn is(&self, kind: &str) -> bool {
        self.path.extension().is_some_and(|it| it == kind)
    }

    /// Its name up to the first dot.
    fn owner(&self) -> String {
        self.name().split('.').next().unwrap_or_default().into()
    }

    pub fn socket(&self) -> PathBuf {
        os::runtime_dir().unwrap_or_default().join(self.owner()).with_extension("sock")
    }

    /// Whether its host is alive. One of an earlier release takes no lock.
    pub fn is_held(&self) -> bool {
        let is_locked = |file: File| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock));
        let listens = |socket: PathBuf| socket.exists() && !ipc::remove_if_stale(&socket);
        self.is(KEPT)
            && self.owner() != format!("{HOST_PREFIX}0")
            && (File::open(&self.path).is_ok_and(is_locked) || listens(self.socket()))
    }

    /// Whether its host is alive, and has yet to listen again after its socket was deleted.
    pub fn is_cut_off(&self) -> bool {
        !self.socket().exists() && self.is_held()
    }

    /// The command line needs no telling of what it closed itself.
    pub fn is_lost(&self, to_command_line: bool) -> bool {
        // A session that is closed meanwhile loses its file first, and then its lock.
        (self.is(KEPT) && !self.is_held() && self.path.exists()) || (self.is(CLOSED) && !to_command_line)
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn folders() -> impl Iterator<Item = PathBuf> {
    os::runtime_dir().into_iter().chain(SPARE_FOLDER.clone())
}

pub fn all() -> impl Iterator<Item = Record> {
    let read = |path: PathBuf| {
        path.extension().filter(|kind| [KEPT, CLOSED, LEFT].iter().any(|it| kind == it))?;
        let (project, id) = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        Some(Record { path, project, id })
    };
    folders().flat_map(fs::read_dir).flatten().flatten().filter_map(move |entry| read(entry.path()))
}

pub fn of_project(project: &Path) -> impl Iterator<Item = Record> {
    all().filter(move |record| record.project == project)
}

pub fn of_session(project: &Path, id: &str) -> impl Iterator<Item = Record> {
    of_project(project).filter(move |record| record.id == id)
}

pub fn ids(project: &Path, is_wanted: impl Fn(&Record) -> bool) -> BTreeSet<String> {
    of_project(project).filter(is_wanted).map(|record| record.id).collect()
}

pub fn note_closed(project: &Path, id: &str) {
    Files::write(&format!("{}.{CLOSED}", os::random_hex(4)), project, id);
}

/// The shell in which the command line left a program or a nested shell.
pub fn left_in(project: &Path, id: &str) -> Option<u32> {
    of_session(project, id).find(|record| record.is(LEFT))?.owner().parse().ok()
}

pub fn set_left_in(project: &Path, id: &str, shell: Option<u32>) {
    of_session(project, id).filter(|record| record.is(LEFT)).for_each(|record| record.remove());
    shell.map(|pid| Files::write(&format!("{pid}.{LEFT}"), project, id));
}

pub fn sweep() {
    let is_old = |record: &Record| {
        let written = record.path.metadata().and_then(|it| it.modified());
        written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > MAX_AGE))
    };
    all().filter(|record| is_old(record) && !record.is_held()).for_each(|record| record.remove());
}

/// The nearest folder that has kept sessions, is a git root or is `also`. With none, `dir` itself.
pub fn project_of(dir: &Path, also: Option<&Path>) -> PathBuf {
    // One folder is one project, by whatever link it was reached.
    let real = if cfg!(windows) { std::path::absolute(dir) } else { dir.canonicalize() };
    let dir = real.unwrap_or_else(|_| dir.to_owned());
    let known = Vec::from_iter(all().map(|record| record.project).chain(also.map(Path::to_owned)));
    let as_text = |dir: &Path| PathBuf::from(&*dir.to_string_lossy());
    as_text(
        dir.ancestors().find(|it| known.contains(&as_text(it)) || it.join(".git").exists()).unwrap_or(&dir),
    )
}
