//! A policy's paths, found on this machine.
//!
//! Allowed paths are resolved once, before anything has run inside. If they were resolved again, a
//! session could swap a folder for a link and so choose what the next one may reach. Denied paths are
//! also resolved at each launch, since that can only deny more.

use std::path::{Path, PathBuf};

use term::error::{Error, Result};

use super::grants::Grant;
use super::repository::Repository;
use super::resolve::{Links, resolve, resolve_with_links};
use super::view::{Access, View, is_socket};
use super::{grants, platform, protected};
use crate::os::Environment;
use crate::sandbox::policy::Policy;

#[derive(Debug)]
pub struct Paths {
    pub cwd: PathBuf,
    at_start: View,
    /// Not resolved.
    blocked: Vec<PathBuf>,
    private: Vec<PathBuf>,
    /// More folders to guard: the repositories below the writable ones, and those named by a link.
    projects: Vec<PathBuf>,
}

impl Paths {
    pub fn new(
        policy: &Policy,
        cwd: &Path,
        home: &Path,
        private: &[PathBuf],
        env: &Environment,
    ) -> Result<Self> {
        let absolute = |path: &Path| {
            std::path::absolute(path).map_err(|cause| Error::io(format!("find {}", path.display()), cause))
        };
        let mut view = View { env: env.clone(), ..View::default() };
        let given_cwd = absolute(cwd)?;
        let given_home = absolute(home)?;
        let cwd = resolve_with_links(&given_cwd, &mut view.links);
        view.home = resolve_with_links(&given_home, &mut view.links);
        let home = view.home.clone();

        let has_dot = policy.read_write.iter().any(|entry| entry.to_string() == ".");
        if policy.default_paths && has_dot && home.starts_with(&cwd) {
            return Err(Error::invalid(format!(
                "The default sandbox lets commands write to the working folder, and {} is too much to give. \
                 Name a project with --cwd, or the paths with --sandbox-config.",
                cwd.display()
            )));
        }

        // For the same path the later wins: the policy over the system, read-only over writable.
        let system = platform::SYSTEM.iter().map(PathBuf::from).filter(|path| path.exists());
        let listed = [(&policy.read_write, Access::Write), (&policy.read_only, Access::Read)];
        let listed =
            listed.into_iter().flat_map(|(entries, access)| entries.iter().map(move |p| (p, access)));
        // Start from the unresolved folders, so that a link in those counts as a link in these paths.
        let listed = listed.map(|(entry, access)| Grant::new(&entry.locate(&given_cwd, &given_home), access));
        let mut grants: Vec<_> = system.map(|path| Grant::new(&path, Access::Read)).chain(listed).collect();
        if grants::view(&grants).access(&resolve(Path::new("/tmp"))) == Access::Write
            && let Some(folder) = platform::user_temp()
        {
            grants.insert(0, Grant::new(&folder, Access::Write));
        }
        // It is to macOS what ~/.cache is elsewhere.
        let is_cache = |grant: &Grant| grant.access == Access::Write && grant.real == home.join(".cache");
        if cfg!(target_os = "macos") && grants.iter().any(is_cache) {
            grants.insert(0, Grant::new(&given_home.join("Library/Caches"), Access::Write));
        }
        let ever_writable = grants::ever_writable(&grants);
        let mut untrusted = Vec::new();
        for grant in &grants {
            view.links.extend(grant.links.clone());
            match grant.writable_link(&ever_writable) {
                Some(link) => untrusted.push((grant, link)),
                None => drop(view.allowed.insert(grant.real.clone(), grant.access)),
            }
        }

        let blocked: Vec<_> = policy.blocked.iter().map(|entry| entry.locate(&cwd, &home)).collect();
        let private = private.iter().chain(&policy.file).map(|path| absolute(path));
        let private = private.collect::<Result<Vec<_>>>()?;
        add_denied(&mut view, &blocked, &private);
        let writable = view.allowed.keys().filter(|path| view.access(path) == Access::Write);
        view.sockets = writable.filter(|path| is_socket(path)).cloned().collect();
        let projects = protected::repositories(&view, &cwd, platform::user_temp());
        let mut paths = Self { cwd, at_start: view, blocked, private, projects };
        for (grant, link) in &untrusted {
            grant.check(link, &paths.view(&paths.cwd))?;
        }
        for (grant, _) in untrusted {
            if grant.access == Access::Write {
                // It is writable already, and an entry of its own would count as lifting a guard.
                paths.projects.push(grant.real.clone());
            } else {
                paths.at_start.allowed.insert(grant.real.clone(), grant.access);
            }
        }
        Ok(paths)
    }

    /// What a program that starts now, in `folder`, may reach.
    pub fn view(&self, folder: &Path) -> View {
        let mut view = self.at_start.clone();
        add_denied(&mut view, &self.blocked, &self.private);
        for path in protected::paths(&view, [&self.cwd, folder], &self.projects) {
            if view.access(&path) == Access::Write {
                // An existing entry means that the policy names this path, which overrides the guard.
                view.allowed.entry(path).or_insert(Access::Read);
            }
        }
        view
    }

    /// The parts of `policy` that do not do what they seem to.
    pub fn warnings(&self, policy: &Policy) -> Vec<String> {
        let view = &self.at_start;
        let mut warnings = Vec::new();
        for (key, entries) in [("readWrite", &policy.read_write), ("readOnly", &policy.read_only)] {
            for entry in entries {
                let path = resolve(&entry.locate(&self.cwd, &view.home));
                if view.is_denied(&path) {
                    warnings.push(format!("{entry} is in {key}, but stays out of reach: blocked wins."));
                } else if key == "readWrite" && view.access(&path) == Access::Read {
                    warnings.push(format!(
                        "{} is in readWrite and readOnly, so it is read-only.",
                        path.display()
                    ));
                }
            }
        }
        let mut links = Links::new();
        for path in self.blocked.iter().chain(&self.private) {
            resolve_with_links(path, &mut links);
        }
        for link in links.keys().filter(|link| view.parent_access(link) == Access::Write) {
            let link = link.display();
            warnings.push(format!(
                "A command could replace the link {link} before the next start: name its target."
            ));
        }
        // Unicode has two ways to write é, which look alike and on Linux are different names.
        for entry in policy.blocked.iter().filter(|entry| !entry.to_string().is_ascii()) {
            if !entry.locate(&self.cwd, &view.home).exists() {
                warnings.push(format!("No file is spelt like the blocked {entry}: copy the name from `ls`."));
            }
        }
        if view.access(&self.cwd) == Access::Hidden {
            let cwd = self.cwd.display();
            warnings
                .push(format!("The working folder {cwd} is outside the sandbox: allow \".\", or use --cwd."));
        }
        warnings.extend(self.git_warning());
        warnings
    }

    /// In a subfolder or a linked worktree, git's own folder is not below the working one.
    fn git_warning(&self) -> Option<String> {
        let view = &self.at_start;
        let Repository { own, common, .. } = self.cwd.ancestors().find_map(Repository::at)?;
        let folder = [common, own].into_iter().find(|folder| view.access(folder) != Access::Write)?;
        let is_intended = view.access(&self.cwd) != Access::Write
            || view.is_denied(&folder)
            || view.allowed.contains_key(&folder);
        (!is_intended && folder.join("HEAD").is_file()).then(|| {
            let folder = folder.display();
            format!(
                "git cannot commit here: add {folder} to readWrite. Its hooks and settings stay read-only."
            )
        })
    }
}

fn add_denied(view: &mut View, blocked: &[PathBuf], private: &[PathBuf]) {
    view.blocked.extend(blocked.iter().map(|path| resolve(path)));
    view.private.extend(private.iter().map(|path| resolve(path)));
}
