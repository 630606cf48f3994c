//! Which shell to start, and where.

use std::path::{Path, PathBuf};

use engine::shell::{Dialect, without_nul};
use term::error::{Code, Error, Result};

use crate::os::{self, Env, Launch};

const DEFAULTS: &[&str] = if cfg!(windows) { &["pwsh", "powershell"] } else { &["bash", "sh"] };
/// How much of a wrong name its error repeats.
const MAX_QUOTED_BYTES: usize = 200;

#[derive(Debug, Clone)]
pub struct Shell {
    pub path: PathBuf,
    /// None for a shell that we have no hooks for.
    pub dialect: Option<Dialect>,
}

impl Shell {
    /// Finds `name`, which is a path or on PATH, or else the platform's usual shell.
    pub fn find(name: Option<&str>, env: &Env, cwd: &Path) -> Result<Self> {
        let names = if name.is_some() { name.as_slice() } else { DEFAULTS };
        let Some(path) = names.iter().find_map(|name| os::find_program(name, env, cwd)) else {
            let message = format!(
                "No shell {:?} was found. Give the name of one on PATH, or its path, with no arguments.",
                names[0]
            );
            return Err(Error::new(Code::NotFound, message));
        };
        Ok(Self { dialect: Dialect::of(&path.to_string_lossy()), path })
    }

    /// `$SHELL`, if it suits an agent: without hooks there are no exit codes, and no scripts.
    pub fn users_own() -> Option<String> {
        Self::persons().filter(|path| Dialect::of(path).is_some())
    }

    /// `$SHELL`, if it is one that can be used: a service account's is often `nologin`.
    pub fn persons() -> Option<String> {
        let is_usable = |path: &String| {
            which::which(path).is_ok() && !path.ends_with("nologin") && !path.ends_with("/false")
        };
        super::variable("SHELL").filter(is_usable)
    }

    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The shell with no arguments.
    pub fn launch(&self, env: Env, cwd: &Path) -> Launch {
        let mut launch = Launch { program: self.path.clone(), cwd: cwd.to_owned(), env, ..Launch::default() };
        if self.name() == "busybox" {
            launch.args.push("sh".into());
        }
        launch
    }
}

/// What a model must know of `shell`, or else of the usual ones, since it writes for bash.
pub fn unexpected_language(shell: Option<&str>) -> Option<String> {
    let here = current_dir();
    let env = super::environment(super::inherited(), &here, &[]).ok()?;
    let language = |shell| {
        let name = Shell::find(shell, &env, &here).ok()?.name().to_ascii_lowercase();
        Some(match name.as_str() {
            "pwsh" => "PowerShell".into(),
            // It has no `&&`.
            "powershell" => "Windows PowerShell 5.1".into(),
            "cmd" => "cmd.exe".into(),
            _ => name,
        })
    };
    let (usual, users_own) = (language(shell)?, Shell::users_own());
    match language(shell.or(users_own.as_deref())).filter(|own| *own != usual) {
        Some(own) => Some(format!("{own} in the session default, and {usual} elsewhere")),
        None => (Dialect::of(&usual) != Some(Dialect::Bash)).then_some(usual),
    }
}

/// A program with its arguments, and no shell.
pub fn launch_program(name: &str, args: &[String], env: Env, cwd: &Path) -> Result<Launch> {
    let program = os::find_program(without_nul(name)?, &env, cwd).ok_or_else(|| {
        let name = &name[..name.floor_char_boundary(MAX_QUOTED_BYTES)];
        let message =
            format!("No program {name:?} was found. With args, give the name of one on PATH, or its path.");
        Error::new(Code::NotFound, message)
    })?;
    let args = args.iter().map(|arg| without_nul(arg).map(Into::into)).collect::<Result<_>>()?;
    Ok(Launch { program, args, cwd: cwd.to_owned(), env, ..Launch::default() })
}

/// Our own directory, even if it has been deleted.
pub fn current_dir() -> PathBuf {
    std::env::current_dir().ok().or_else(|| super::own_environment().path("PWD")).unwrap_or("/".into())
}

/// A path that may begin with `~` or be relative to `base`.
pub fn expand(path: &Path, base: &Path) -> PathBuf {
    super::own_environment().expand(path, base)
}

/// A directory that the caller named, as for [`expand`].
///
/// It must exist: a command meant for a misspelt folder must not run in its parent.
pub fn existing_dir(name: &str, base: &Path) -> Result<PathBuf> {
    let path = expand(Path::new(name), base);
    // Links are kept, for a sandbox to judge. Only what comes before a `..` has to be resolved.
    let climbed = path.ancestors().find(|part| cfg!(unix) && part.ends_with(".."));
    let tidy = match climbed {
        Some(part) => {
            part.canonicalize().ok().zip(path.strip_prefix(part).ok()).map(|(real, rest)| real.join(rest))
        }
        None => std::path::absolute(&path).ok(),
    };
    tidy.map(|it| it.components().collect::<PathBuf>()).filter(|it| it.is_dir()).ok_or_else(|| {
        let message =
            format!("The directory {} does not exist. Make it, or give another cwd.", path.display());
        Error::new(Code::NotFound, message)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_repeats_only_the_start_of_a_long_name() {
        let error = launch_program(&"x".repeat(5000), &[], Env::default(), Path::new(".")).err().unwrap();
        assert!(error.message.len() < 400);
    }
}
