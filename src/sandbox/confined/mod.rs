//! A sandbox that is enforced.
//!
//! ```text
//! Policy -> Paths (once, at start) -> View (for each launch) -> bubblewrap's mounts | a Seatbelt profile
//! ```

mod git_config;
mod grants;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
mod paths;
mod probe;
mod protected;
mod proxy;
mod repository;
mod resolve;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod view;

use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(not(target_os = "linux"))]
use macos as platform;
use paths::Paths;
use resolve::resolve;
use term::error::{Code, Error, Result};
use view::Access;

use super::Recipe;
use super::policy::{Policy, list};
use crate::os;
use crate::os::{Environment, Launch};

/// The summary is part of every conversation, so it names this many paths and no more.
const MAX_SUMMARY_PATHS: usize = 4;

/// A policy that is known to be enforceable here.
#[derive(Debug)]
pub struct Sandbox {
    recipe: Recipe,
    paths: Paths,
    enforcer: platform::Enforcer,
    warnings: Vec<String>,
}

impl Sandbox {
    pub(super) fn from_recipe(recipe: Recipe, env: &Environment) -> Result<Self> {
        let Recipe { policy, cwd, home, private } = recipe.clone();
        let home =
            home.ok_or_else(|| Error::invalid("The sandbox needs to know the home folder: set HOME."))?;
        let paths = Paths::new(&policy, &cwd, &home, &private, env)?;
        let view = paths.view(&paths.cwd);
        let enforcer = platform::Enforcer::find(&view)?;
        probe::run(enforcer.wrap(probe::launch(), &view, &policy.network)?, platform::advice)?;
        let warnings = [paths.warnings(&policy), enforcer.warnings(&view, &policy.network)].concat();
        Ok(Self { recipe, paths, enforcer, warnings })
    }

    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// Where the policy does less here than it seems to. To be shown at start.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// One sentence that tells a model why a command may be refused.
    pub fn summary(&self) -> String {
        let Policy { read_write, network, .. } = &self.recipe.policy;
        let shown = list(&read_write[..read_write.len().min(MAX_SUMMARY_PATHS)]);
        let more = if read_write.len() > MAX_SUMMARY_PATHS { ", …" } else { "" };
        format!("Sandboxed (writable: {shown}{more}; network: {network}).")
    }

    /// Rewrites `launch` to run confined. `readable` are folders of ours that it alone may read.
    pub fn wrap(&self, mut launch: Launch, readable: &[PathBuf]) -> Result<Launch> {
        launch.cwd = resolve(&self.paths.cwd.join(&launch.cwd));
        let mut view = self.paths.view(&launch.cwd);
        // This makes them again if they were deleted: only what exists can be masked.
        view.runtime_dirs = os::private_dirs()?.iter().map(|dir| resolve(dir)).collect();
        view.private.extend(view.runtime_dirs.clone());
        for folder in readable {
            let folder = resolve::resolve_with_links(folder, &mut view.links);
            view.hook_dirs.insert(folder);
        }
        for (what, path) in [("folder", &launch.cwd), ("program", &launch.program)] {
            if view.access(&resolve(path)) == Access::Hidden {
                let path = path.display();
                let message = format!("The {what} {path} is outside the sandbox; its policy must allow it.");
                return Err(Error::new(Code::Denied, message));
            }
        }
        // Shells need somewhere to put a here-document, and compilers their scratch files.
        let temp = launch.env.get(std::ffi::OsStr::new("TMPDIR")).map_or(Path::new("/tmp"), Path::new);
        if view.access(&resolve(&launch.cwd.join(temp))) != Access::Write {
            launch.env.insert("TMPDIR".into(), platform::FALLBACK_TEMP.into());
        }
        // These name an unreachable server, and tmux will not start a new one while they are set.
        let is_sign =
            |value: &std::ffi::OsStr| engine::shell::MULTIPLEXER_SIGNS.iter().any(|it| value == it.1);
        launch.env.retain(|name, value| (name != "TMUX" && name != "TMUX_PANE") || is_sign(value));
        self.enforcer.wrap(launch, &view, &self.recipe.policy.network)
    }

    /// Refuses a path that a program inside could not read. It would have a /proc of its own.
    pub fn check_read(&self, path: &Path) -> Result<()> {
        let real = resolve(&self.paths.cwd.join(path));
        if self.paths.view(&self.paths.cwd).access(&real) != Access::Hidden && !real.starts_with("/proc") {
            return Ok(());
        }
        Err(Error::new(Code::Denied, format!("The sandbox does not allow reading {}.", path.display())))
    }

    /// Refuses a path, which need not exist, that a program inside could not write.
    pub fn check_write(&self, path: &Path) -> Result<()> {
        if self.paths.view(&self.paths.cwd).access(&resolve(&self.paths.cwd.join(path))) == Access::Write {
            return Ok(());
        }
        let path = path.display();
        let writable = list(&self.recipe.policy.read_write);
        Err(Error::new(
            Code::Denied,
            format!("The sandbox does not allow writing to {path}. Writable: {writable}."),
        ))
    }
}
