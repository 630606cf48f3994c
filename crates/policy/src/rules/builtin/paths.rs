//! Which paths the built-in rules protect. It goes by their names alone, so it holds for any host.

use crate::rules::Place;
use crate::rules::word::{ONE_WORD, glob};

/// A folder that holds a protected one is protected too.
const SYSTEM: &str = "bin sbin lib lib32 lib64 boot/efi boot/grub dev proc sys run opt srv mnt media snap nix/store \
    etc/ssh etc/ssl etc/pam.d etc/systemd etc/sudoers.d usr/bin usr/sbin usr/lib usr/lib64 usr/libexec usr/include \
    usr/share usr/local/bin usr/local/lib usr/lib/x86_64-linux-gnu usr/lib/aarch64-linux-gnu lib/modules \
    lib/x86_64-linux-gnu lib/aarch64-linux-gnu var/lib/dpkg var/lib/rpm var/lib/mysql var/lib/postgresql \
    System/Library Library Applications Volumes private/etc private/var Windows/System32 ProgramData";
/// These may be emptied, but not removed.
const SCRATCH: &str = "/tmp /var/tmp /var/log /private/tmp";
const TEMPORARY: [&str; 4] = ["/tmp/", "/var/tmp/", "/private/", "/var/folders/"];
const HOMES: [&str; 3] = ["/home/*", "/Users/*", "/root"];
const MAIN_FOLDERS: &str = "Desktop Documents Downloads Pictures Music Videos Movies Library Projects projects code \
    repos .ssh .gnupg .aws .kube .config .local/share";
const ACCOUNT_FILES: &str = "passwd shadow group gshadow sudoers master.passwd";
const DISKS: &str = "sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper/ root mem kmem";
/// Devices that are formatted in everyday work.
const NO_DISKS: &str = "loop ram zram nbd shm/ null";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Folder {
    System,
    Home,
    Main,
    Project,
    History,
}

impl Folder {
    pub fn describe(self) -> &'static str {
        match self {
            Self::System => "a system folder",
            Self::Home => "a home folder",
            Self::Main => "one of a home's main folders",
            Self::Project => "the whole project",
            Self::History => "the project's git history",
        }
    }
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', ONE_WORD]) || without_drive(path) != path
}

pub fn join(dir: &str, path: &str) -> String {
    if is_absolute(path) { path.to_owned() } else { format!("{dir}/{path}") }
}

fn without_drive(path: &str) -> &str {
    let rest = path.strip_prefix(|it: char| it.is_ascii_alphabetic()).and_then(|it| it.strip_prefix(':'));
    rest.filter(|it| it.is_empty() || it.starts_with(['/', '\\'])).unwrap_or(path)
}

/// The names in `path`, with `.` and `..` worked out as far as they are known.
pub fn parts(path: &str) -> Vec<&str> {
    let mut parts: Vec<&str> = Vec::new();
    for part in without_drive(path).split(['/', '\\']) {
        match part {
            "" | "." => {}
            _ if part.eq_ignore_ascii_case("%USERPROFILE%") => parts = vec!["Users", part],
            ".." if !parts.last().is_some_and(|it| it.contains(ONE_WORD) || *it == "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}

/// Whether `to` is known to lie outside the folder that `from` is in.
pub fn leaves_folder(from: &str, to: &str) -> bool {
    let (from, to) = (parts(from), parts(to));
    let folder = from.split_last().map_or(&[][..], |it| it.1);
    let same = folder.iter().zip(&to).take_while(|(one, other)| one == other).count();
    same < folder.len() && !to.get(same).is_some_and(|it| it.contains(ONE_WORD))
}

pub fn is_disk(path: &str, is_formatted: bool) -> bool {
    let Some(device) = path.strip_prefix("/dev/") else { return false };
    let is_among = |names: &str| names.split(' ').any(|it| device.starts_with(it));
    is_among(DISKS) || (is_formatted && !is_among(NO_DISKS) && !device.starts_with(ONE_WORD))
}

pub fn is_account_file(target: &[&str]) -> bool {
    matches!(target, ["etc", name] | ["private", "etc", name]
        if *name != "*" && ACCOUNT_FILES.split(' ').any(|it| glob(name, it)))
}

/// What `target` is or holds, and whether it names all that is in a folder rather than the folder.
pub fn protected(target: &[&str], place: &Place) -> Option<(Folder, bool)> {
    let is_everything = |name: &&&str| matches!(**name, "*" | "**" | ".*" | ".[!.]*" | ".[^.]*" | ".??*");
    let folder = &target[..target.len() - target.iter().rev().take_while(is_everything).count()];
    let is_content = folder.len() < target.len();
    let is_scratch = SCRATCH.split(' ').any(|it| parts(it) == folder);
    if is_scratch {
        return (!is_content).then_some((Folder::System, false));
    }
    let holds = |path: &str| {
        let path = parts(path);
        let is_named = |(given, name): (&&str, &&str)| {
            *name == "*" || (glob(given, name) && given.starts_with('.') == name.starts_with('.'))
        };
        folder.len() <= path.len() && folder.iter().zip(&path).all(is_named)
    };
    let homes = || HOMES.into_iter().chain(place.home.as_deref());
    // Outside the project, the repository that the shell is in takes its place.
    let is_elsewhere = |cwd: &&str| {
        place.project.as_deref().is_none_or(|it| !cwd.starts_with(it) || place.project == place.home)
            && !TEMPORARY.iter().any(|it| cwd.starts_with(it))
    };
    let mut repositories =
        place.project.as_deref().into_iter().chain(place.cwd.as_deref().filter(is_elsewhere));
    let found = if SYSTEM.split(' ').any(holds) {
        Folder::System
    } else if homes().any(holds) {
        Folder::Home
    } else if homes().any(|home| MAIN_FOLDERS.split(' ').any(|it| holds(&format!("{home}/{it}")))) {
        Folder::Main
    } else if place.project.as_deref().is_some_and(holds) {
        Folder::Project
    } else if repositories.any(|it| folder.len() > parts(it).len() && holds(&format!("{it}/.git/objects"))) {
        Folder::History
    } else {
        return None;
    };
    Some((found, is_content))
}
