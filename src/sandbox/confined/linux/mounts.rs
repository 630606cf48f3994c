//! The sandbox's file tree: an empty root, and a mount wherever access changes.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use term::error::{Error, Result};

use super::Options;
use super::sockets::HostSockets;
use crate::sandbox::confined::view::{Access, View};
use crate::sandbox::policy::list;

/// bubblewrap reads the whole mount table for each mount, so the time grows with the square of this.
const MAX_REBUILT_ENTRIES: usize = 500;

/// What bubblewrap's own /dev has. The host's would expose the user's terminals.
#[rustfmt::skip]
const DEVICES: &[&str] = &["null", "zero", "full", "random", "urandom", "tty", "console", "pts", "ptmx", "fd"];

#[derive(Debug, PartialEq, Eq)]
enum Mount {
    Bind(Access),
    Device,
    /// A read-only folder made of a mount for each entry, so that one made later does not show.
    Rebuilt,
    /// One of those entries.
    Entry,
    Link(PathBuf),
    MaskFolder,
    MaskFile,
    /// Empty, writable, and gone afterwards.
    Scratch,
    Dev,
    Proc,
}

pub struct Mounts {
    /// In the order of mounting: a folder comes before what is in it.
    tree: BTreeMap<PathBuf, Mount>,
    pub warnings: Vec<String>,
}

impl Mounts {
    pub fn plan(view: &View, host_sockets: &HostSockets) -> Self {
        let tree = BTreeMap::from([("/dev".into(), Mount::Dev), ("/proc".into(), Mount::Proc)]);
        let mut mounts = Self { tree, warnings: Vec::new() };
        mounts.mount_allowed(view);
        mounts.mask_denied(view);
        mounts.tree.extend(host_sockets.folders.iter().map(|folder| (folder.clone(), Mount::Scratch)));
        mounts.tree.extend(host_sockets.sockets.iter().map(|socket| (socket.clone(), Mount::MaskFile)));
        mounts.tree.extend(view.hook_dirs.iter().map(|folder| (folder.clone(), Mount::Bind(Access::Read))));
        mounts.pin_ancestors(view);
        for (link, target) in &view.links {
            if view.parent_access(link) == Access::Hidden && !view.is_denied(link) && !is_virtual(link) {
                mounts.tree.entry(link.clone()).or_insert_with(|| Mount::Link(target.clone()));
            }
        }
        mounts
    }

    fn mount_allowed(&mut self, view: &View) {
        for (path, &access) in view.allowed.iter().filter(|(path, _)| !view.is_denied(path)) {
            if is_virtual(path) {
                let name = path.strip_prefix("/dev").ok().and_then(|rest| rest.iter().next());
                if name.is_some_and(|name| !DEVICES.iter().any(|own| name == *own)) && is_real(path) {
                    let mount = if access == Access::Write { Mount::Device } else { Mount::Bind(access) };
                    self.tree.insert(path.clone(), mount);
                }
            } else if view.parent_access(path) == access {
                // A needless mount would only stop files being moved across its edge.
            } else if is_real(path) {
                self.tree.insert(path.clone(), Mount::Bind(access));
            } else if *path == view.home.join(".cache") && access == Access::Write {
                // The default policy names it, and a new account has none.
                if view.parent_access(path) == Access::Hidden || self.rebuild(view, &view.home) {
                    self.tree.insert(path.clone(), Mount::Scratch);
                }
            } else if access == Access::Write {
                let path = path.display();
                self.warnings.push(format!("{path} does not exist, so it is not writable: create it first."));
            }
        }
    }

    fn mask_denied(&mut self, view: &View) {
        let mut unprotected = Vec::new();
        for path in view.blocked.union(&view.private) {
            let shown = path.display();
            if is_virtual(path) && view.parent_access(path) == Access::Hidden {
                if view.blocked.contains(path) {
                    self.warnings.push(format!("Blocking {shown} does nothing: the sandbox has its own."));
                }
                continue;
            }
            let Some(folder) = path.ancestors().skip(1).find(|folder| is_real(folder) && folder.is_dir())
            else {
                continue;
            };
            if view.access(folder) == Access::Hidden {
                continue;
            }
            // A mask is unmounted when its file is replaced from outside, as `npm login` does to
            // ~/.npmrc.
            let exists = is_real(path);
            let wants_rebuild =
                view.access(folder) == Access::Read && (!exists || view.blocked.contains(path));
            let rebuilt = wants_rebuild && self.rebuild(view, folder);
            if exists {
                self.tree
                    .insert(path.clone(), if path.is_dir() { Mount::MaskFolder } else { Mount::MaskFile });
            } else if !rebuilt {
                unprotected.push(shown);
            }
        }
        if !unprotected.is_empty() {
            self.warnings.push(format!(
                "What does not exist yet is blocked only in sessions that start after it is made: {}.",
                list(&unprotected)
            ));
        }
    }

    fn rebuild(&mut self, view: &View, folder: &Path) -> bool {
        if self.tree.get(folder) == Some(&Mount::Rebuilt) {
            return true;
        }
        let Ok(entries) = folder.read_dir() else { return false };
        let entries: Vec<_> = entries.flatten().take(MAX_REBUILT_ENTRIES + 1).collect();
        if entries.len() > MAX_REBUILT_ENTRIES {
            return false;
        }
        self.tree.insert(folder.into(), Mount::Rebuilt);
        for path in entries.iter().map(|entry| entry.path()).filter(|path| !view.is_denied(path)) {
            let mount = path.read_link().map_or(Mount::Entry, Mount::Link);
            self.tree.entry(path).or_insert(mount);
        }
        true
    }

    /// A mount point cannot be renamed, but a folder above it can, and the next launch would then find
    /// nothing at the old path to cover. So the writable folders above each are made mount points too.
    fn pin_ancestors(&mut self, view: &View) {
        let above = self.tree.keys().flat_map(|path| path.ancestors().skip(1));
        let renamable = above.filter(|folder| {
            view.parent_access(folder) == Access::Write && view.access(folder) == Access::Write
        });
        for folder in renamable.map(Path::to_owned).collect::<Vec<_>>() {
            self.tree.entry(folder).or_insert(Mount::Bind(Access::Write));
        }
    }

    pub(super) fn write(&self, options: &mut Options) -> Result<()> {
        let word = OsStr::new;
        for (path, mount) in &self.tree {
            let at = path.as_os_str();
            match mount {
                Mount::Bind(access) => {
                    let source = options.pass(open_verified(path)?);
                    let bind = if *access == Access::Write { "--bind-fd" } else { "--ro-bind-fd" };
                    options.add([word(bind), OsStr::new(&source), at]);
                }
                Mount::Device => options.add([word("--dev-bind"), at, at]),
                Mount::Rebuilt if at == "/" => {}
                Mount::Rebuilt => options.add([word("--tmpfs"), at]),
                Mount::Entry => options.add([word("--ro-bind-try"), at, at]),
                Mount::Link(target) => options.add([word("--symlink"), target.as_os_str(), at]),
                // It can be traversed, to reach a hook folder, but not listed.
                Mount::MaskFolder => options.add([word("--perms"), word("0111"), word("--tmpfs"), at]),
                // The mount is nodev, so opening it fails. An empty file could be mistaken for the real
                // one.
                Mount::MaskFile => options.add([word("--ro-bind"), word("/dev/null"), at]),
                Mount::Scratch => options.add([word("--perms"), word("0700"), word("--tmpfs"), at]),
                Mount::Dev => options.add([word("--dev"), at]),
                Mount::Proc => options.add([word("--proc"), at]),
            }
        }
        // Last, because the mount points in them had to be made first.
        for (path, _) in
            self.tree.iter().filter(|(_, mount)| matches!(mount, Mount::Rebuilt | Mount::MaskFolder))
        {
            options.add([word("--remount-ro"), path.as_os_str()]);
        }
        if !self.tree.contains_key(Path::new("/")) {
            options.add(["--remount-ro", "/"]);
        }
        Ok(())
    }
}

fn is_virtual(path: &Path) -> bool {
    path.starts_with("/proc") || path.starts_with("/dev")
}

/// Whether `path` exists, with no link in it.
fn is_real(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// A running session could put a link at `path` between our check and bubblewrap's mount, and so get any
/// path mounted. So bubblewrap gets an open descriptor, whose real path we have checked with the kernel.
fn open_verified(path: &Path) -> Result<File> {
    let open = || {
        let file = File::options().read(true).custom_flags(libc::O_PATH).open(path)?;
        let real = std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        if real == path { Ok(file) } else { Err(std::io::Error::other("it has just been moved")) }
    };
    open().map_err(|cause| Error::io(format!("put {} in the sandbox", path.display()), cause))
}
