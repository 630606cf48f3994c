//! What a Windows program expects of its environment, and where programs are.

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::LazyLock;

use windows_sys::Win32::System::Environment::{CreateEnvironmentBlock, DestroyEnvironmentBlock};

use crate::os::Env;

/// Clients pass a short list of variables that leaves these out. Without PATHEXT no shell finds any
/// program. Only these are restored, since a client may have left out others on purpose.
#[rustfmt::skip]
const SYSTEM_VARIABLES: &[&str] = &[
    "ALLUSERSPROFILE", "COMMONPROGRAMFILES", "COMMONPROGRAMFILES(X86)", "COMMONPROGRAMW6432", "COMPUTERNAME",
    "COMSPEC", "NUMBER_OF_PROCESSORS", "OS", "PATH", "PATHEXT", "PROGRAMDATA", "PROGRAMFILES",
    "PROGRAMFILES(X86)", "PROGRAMW6432", "PUBLIC", "SYSTEMDRIVE", "SYSTEMROOT", "WINDIR",
];

static SYSTEM: LazyLock<Env> = LazyLock::new(system_environment);

/// Adds what is missing.
pub fn complete_environment(env: &mut Env) {
    let temp = get(env, "TEMP").map(|folder| ("TMP".into(), folder.to_owned()));
    for (name, value) in SYSTEM.clone().into_iter().chain(temp) {
        if get(env, &name).is_none() {
            env.insert(name, value);
        }
    }
}

fn get(env: &Env, name: impl AsRef<OsStr>) -> Option<&OsStr> {
    env.iter().find(|(other, _)| other.eq_ignore_ascii_case(&name)).map(|(_, value)| &**value)
}

fn system_environment() -> Env {
    let (mut env, mut block) = (Env::new(), null_mut());
    // SAFETY: the block is a run of strings that each end in NUL, with an empty one last. It is freed once.
    unsafe {
        if CreateEnvironmentBlock(&mut block, null_mut(), 0) == 0 {
            return env;
        }
        let mut next = block.cast::<u16>();
        while let length @ 1.. = (0..).take_while(|&at| *next.add(at) != 0).count() {
            let mut parts =
                std::slice::from_raw_parts(next, length).splitn(2, |&unit| unit == u16::from(b'='));
            env.extend(parts.next().map(OsString::from_wide).zip(parts.next().map(OsString::from_wide)));
            next = next.add(length + 1);
        }
        DestroyEnvironmentBlock(block);
    }
    env.retain(|name, _| SYSTEM_VARIABLES.iter().any(|it| name.eq_ignore_ascii_case(it)));
    env
}

/// Finds a program, given its path or its name.
pub fn find_program(name: &str, env: &Env, cwd: &Path) -> Option<PathBuf> {
    let all = |name: &str| {
        // `which` takes PATHEXT from our own environment, which may have none.
        let names = [".exe", ".cmd", ""].map(|extension| format!("{name}{extension}"));
        let found =
            names.into_iter().filter_map(|name| which::which_in_all(name, get(env, "PATH"), cwd).ok());
        Vec::from_iter(found.flatten())
    };
    let lowercase = name.to_ascii_lowercase();
    let bare = lowercase.trim_end_matches(".exe");
    if !matches!(bare, "bash" | "sh") {
        return all(name).into_iter().next();
    }
    // The bash in these folders starts WSL, which is another machine. Git's is seldom on PATH.
    let is_wsl = |path: &PathBuf| {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        ["System32", "Sysnative", "WindowsApps"].iter().any(|it| folder.eq_ignore_ascii_case(it))
    };
    let beside_git = all("git").into_iter().filter_map(|git| Some(git.parent()?.parent()?.to_owned()));
    let installed = get(env, "ProgramFiles").map(|folder| Path::new(folder).join("Git"));
    let of_git = beside_git.chain(installed).map(|root| root.join("bin").join(format!("{bare}.exe")));
    all(name).into_iter().filter(|path| !is_wsl(path)).chain(of_git).find(|path| path.is_file())
}
