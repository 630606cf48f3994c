//! A small file for each kept session. It outlives a host that is killed, so that the next call,
//! from any process, can say that the session was lost.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::ipc::HOST_PREFIX;
use crate::os;
use crate::os::ipc;

const EXTENSION: &str = "kept";
/// A loss that nobody has asked about in this time is forgotten.
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);

/// `host-PID.NUMBER.kept`, which holds the project and the id.
pub struct Record(Option<PathBuf>);

impl Record {
    /// A session works without one.
    pub fn write(number: u64, project: &Path, id: &str) -> Self {
        let path = os::runtime_dir()
            .map(|dir| dir.join(format!("{HOST_PREFIX}{}.{number}.{EXTENSION}", std::process::id())));
        Self(path.ok().filter(|path| fs::write(path, content(project, id)).is_ok()))
    }

    /// Renames it for process 0, so that it reads as the record of a host that has died.
    pub fn keep_as_lost(&self) {
        let name = format!("{HOST_PREFIX}0.{}.{EXTENSION}", os::random_hex(4));
        let _ = self.0.as_ref().map(|path| fs::rename(path, path.with_file_name(name)));
    }

    pub fn remove(&self) {
        let _ = self.0.as_ref().map(fs::remove_file);
    }
}

fn content(project: &Path, id: &str) -> String {
    serde_json::json!([project.to_string_lossy(), id]).to_string()
}

/// Each record, with the socket of its host.
fn all() -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let entries =
        os::runtime_dir().ok().and_then(|dir| fs::read_dir(dir).ok()).into_iter().flatten().flatten();
    let records =
        entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|it| it == EXTENSION));
    records.map(|path| (path.clone(), path.with_extension("").with_extension("sock")))
}

fn is_for(record: &Path, project: &Path, id: &str) -> bool {
    fs::read_to_string(record).is_ok_and(|text| text == content(project, id))
}

fn is_dead(socket: &Path) -> bool {
    !socket.exists() || ipc::remove_if_stale(socket)
}

/// Whether the host at `socket` has this session.
pub fn is_on(socket: &Path, project: &Path, id: &str) -> bool {
    all().any(|(record, host)| host == socket && is_for(&record, project, id))
}

/// Whether this session's host has died. It is true once.
pub fn take_lost(project: &Path, id: &str) -> bool {
    let lost = all().filter(|(record, host)| is_for(record, project, id) && is_dead(host));
    lost.filter(|(record, _)| fs::remove_file(record).is_ok()).count() > 0
}

/// The ids of a project's sessions that were lost, and that nobody has been refused for yet.
pub fn lost(project: &Path) -> Vec<String> {
    ids(project, is_dead)
}

/// The ids of a project's sessions, whatever their rights.
pub fn held(project: &Path) -> Vec<String> {
    ids(project, |host| !is_dead(host))
}

fn ids(project: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<String> {
    let read = |(record, _): (PathBuf, PathBuf)| {
        serde_json::from_slice::<(PathBuf, String)>(&fs::read(record).ok()?).ok()
    };
    all()
        .filter(|(_, host)| is_wanted(host))
        .filter_map(read)
        .filter(|(of, _)| of == project)
        .map(|(_, id)| id)
        .collect()
}

pub fn sweep() {
    let is_old = |record: &Path| {
        record
            .metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > MAX_AGE))
    };
    for (record, _) in all().filter(|(record, host)| is_old(record) && is_dead(host)) {
        let _ = fs::remove_file(record);
    }
}
