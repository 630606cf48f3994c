//! Files that must stay read-only, because another program later runs them outside the sandbox.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::git_config::Settings;
use super::repository::Repository;
use super::resolve::resolve;
use super::view::{Access, View};
use crate::os::PROJECT_SETTINGS;

/// `RC_FILES` and `TOOL_SETTINGS` are looked for in the home folder and in each project.
#[rustfmt::skip]
const RC_FILES: &[&str] = &[
    ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".zshenv",
    ".zprofile", ".zshrc", ".zlogin", ".zlogout", ".kshrc", ".cshrc", ".tcshrc", ".inputrc",
];

#[rustfmt::skip]
const TOOL_SETTINGS: &[&str] = &[
    // MCP clients and editors
    ".mcp.json", ".claude", ".claude.json", ".codex", ".copilot", ".cursor", ".gemini", ".codeium",
    ".opencode", "opencode.json", "opencode.jsonc", ".vscode", ".zed",
    // Other programs that take commands from their settings
    ".envrc", ".gitconfig", ".tmux.conf", ".vimrc",
];

/// Ours, for a server that is not given `XDG_CONFIG_HOME`.
const USER_SETTINGS: &str = ".config/terminal-mcp/config.json";

/// Looked for in the home folder only.
#[rustfmt::skip]
const IN_HOME: &[&str] = &[
    ".ssh", ".local/bin", ".xprofile", ".oh-my-zsh", ".config/fish", ".config/zsh", ".config/powershell",
    ".config/git", ".config/tmux", ".config/nvim", ".config/autostart", ".config/systemd",
    ".config/environment.d", ".config/opencode", ".config/zed", ".config/Claude", ".config/Code/User",
    USER_SETTINGS,
    "Library/LaunchAgents", "Library/Application Support/Claude", "Library/Application Support/Code/User",
];

/// In a git folder. `commondir` makes git take its hooks and settings from elsewhere.
const IN_GIT: &[&str] = &["hooks", "config", "config.worktree", "commondir"];

/// The search for repositories delays the start, and each one found slows every launch.
const MAX_SEARCH_DEPTH: usize = 3;
const MAX_SEARCH_FOLDERS: usize = 2_000;
const MAX_REPOSITORIES: usize = 64;

/// A hooks folder is searched for links at each launch, and `core.hooksPath` may name any folder.
const MAX_HOOK_ENTRIES: usize = 500;

/// The paths to keep read-only, resolved. For the home folder and the `working` folders they include
/// those that do not exist yet.
pub fn paths(view: &View, working: [&Path; 2], repositories: &[PathBuf]) -> BTreeSet<PathBuf> {
    let mut found: BTreeSet<_> =
        RC_FILES.iter().chain(TOOL_SETTINGS).chain(IN_HOME).map(|name| view.home.join(name)).collect();
    let roots = view.allowed.keys().chain(repositories).map(PathBuf::as_path);
    let projects: BTreeSet<_> =
        roots.chain(working).filter(|path| view.access(path) == Access::Write).collect();
    for &project in &projects {
        let named = RC_FILES.iter().chain(TOOL_SETTINGS).map(|name| project.join(name));
        found.extend(named.filter(|path| working.contains(&project) || path.symlink_metadata().is_ok()));
    }

    let global = Settings::global(&view.home, &view.env);
    let mut hooks: BTreeSet<_> = global.hooks.iter().filter(|path| path.is_absolute()).cloned().collect();
    // A repository above a project may keep hooks or settings in it.
    let folders: BTreeSet<_> = projects.iter().flat_map(|project| project.ancestors()).collect();
    let ours = folders.iter().map(|folder| folder.join(PROJECT_SETTINGS));
    found.extend(ours.filter(|path| path.symlink_metadata().is_ok()).chain(view.env.settings_file()));
    // In a worktree or a submodule this file says where the git folder is.
    found.extend(folders.iter().map(|folder| folder.join(".git")).filter(|git| git.is_file()));
    for Repository { top, own, common } in folders.into_iter().filter_map(Repository::at) {
        let mut git = BTreeSet::from([own.join("commondir"), own.join("config.worktree")]);
        add_git_folder(&common, &mut git);
        let named = |name| git.iter().filter(move |path| path.ends_with(name)).cloned();
        let local = Settings::read(named("config").chain(named("config.worktree")).collect(), &view.home);
        hooks.extend(named("hooks"));
        for path in local.hooks.iter().chain(&global.hooks) {
            // Husky points git at .husky/_, whose scripts run those in .husky.
            let path = if path.ends_with("_") { path.parent().unwrap_or(path) } else { path };
            hooks.extend(Some(top.join(path)).filter(|folder| *folder != top));
        }
        found.extend(git.into_iter().chain(local.files));
    }
    found.extend(hooks.iter().flat_map(|folder| links_below(folder)));
    found.iter().chain(&hooks).chain(&global.files).map(|path| resolve(path)).collect()
}

/// A hook is often a link to a script among the tracked files.
fn links_below(folder: &Path) -> Vec<PathBuf> {
    let mut links = Vec::new();
    let mut queue = VecDeque::from([folder.to_owned()]);
    let mut remaining = MAX_HOOK_ENTRIES;
    while let Some(folder) = queue.pop_front() {
        for entry in folder.read_dir().into_iter().flatten().flatten().take(remaining) {
            remaining -= 1;
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() => links.push(entry.path()),
                Ok(kind) if kind.is_dir() => queue.push_back(entry.path()),
                _ => {}
            }
        }
    }
    links
}

/// Whether a shell, git or the next server would act on `path` without asking, as soon as it exists.
#[cfg(target_os = "linux")]
pub fn runs_automatically(path: &Path, home: &Path) -> bool {
    path.ends_with("commondir")
        || path.ends_with("terminal-mcp/config.json")
        || RC_FILES.iter().any(|name| path == home.join(name))
}

fn add_git_folder(git: &Path, found: &mut BTreeSet<PathBuf>) {
    let mut below = Vec::from_iter(["modules", "worktrees"].iter().flat_map(|it| subfolders(&git.join(it))));
    found.extend(IN_GIT.iter().map(|name| git.join(name)));
    while let Some(inner) = below.pop() {
        if inner.join("commondir").is_file() {
            found.extend(["commondir", "config.worktree"].map(|name| inner.join(name)));
        } else if inner.join("HEAD").is_file() {
            add_git_folder(&inner, found);
        } else {
            // A submodule's folder is named after its path, so it may lie any number of levels down.
            below.extend(subfolders(&inner));
        }
    }
}

/// The repositories below the writable folders, the nearest first.
pub fn repositories(view: &View, cwd: &Path, user_temp: Option<PathBuf>) -> Vec<PathBuf> {
    // These hold temporary files, not the user's projects.
    let scratch = ["/tmp".into(), view.home.join(".cache")].into_iter().chain(user_temp);
    let scratch: Vec<_> = scratch.map(|path| resolve(&path)).collect();
    let roots = view.allowed.keys().filter(|root| !scratch.contains(root)).map(PathBuf::as_path);
    let roots = roots.chain([cwd]).collect::<BTreeSet<_>>().into_iter();
    let roots = roots.filter(|root| view.access(root) == Access::Write);
    let mut queue: VecDeque<_> = roots.map(|root| (root.to_owned(), 0)).collect();
    let mut found = Vec::new();
    for _ in 0..MAX_SEARCH_FOLDERS {
        let Some((folder, depth)) = queue.pop_front() else { break };
        if folder.join(".git").exists() {
            found.push(folder.clone());
        }
        if depth < MAX_SEARCH_DEPTH {
            let is_project = |inner: &PathBuf| {
                let name = inner.file_name().unwrap_or_default();
                name != "node_modules" && !name.as_encoded_bytes().starts_with(b".")
            };
            let remaining = MAX_SEARCH_FOLDERS.saturating_sub(queue.len());
            queue.extend(
                subfolders(&folder).filter(is_project).take(remaining).map(|inner| (inner, depth + 1)),
            );
        }
    }
    found.truncate(MAX_REPOSITORIES);
    found
}

/// Links to folders are left out.
fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}
