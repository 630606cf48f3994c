//! The command that a client runs to start us. It has to work months later, from a desktop app whose PATH
//! holds neither Node nor npm's folder.

use std::path::{Path, PathBuf};

use term::error::{Code, Error, Result};

/// Symlinks that a package manager updates when it upgrades Node. Node reports the resolved path,
/// which under Homebrew holds a version number and is deleted by the next upgrade.
const NODE_LINKS: [&str; 3] =
    ["/opt/homebrew/bin/node", "/home/linuxbrew/.linuxbrew/bin/node", "/usr/local/bin/node"];

/// This copy of terminal-mcp.
#[derive(Debug, Clone)]
pub struct Server {
    /// The absolute path of Node.
    pub node: PathBuf,
    /// The absolute path of npm/bin.js.
    pub script: PathBuf,
}

impl Server {
    pub(super) fn stable_command(&self) -> Result<[String; 2]> {
        if is_temporary(&self.script) {
            let message = format!(
                "This copy lives in a package runner's cache ({}), which can be emptied at any time. Install \
                 it with `npm install -g` or install.sh, then run `terminal-mcp setup`.",
                self.script.display()
            );
            return Err(Error::new(Code::Unsupported, message));
        }
        let link = NODE_LINKS.iter().map(Path::new).find(|link| same_file(link, &self.node));
        Ok([as_text(link.unwrap_or(&self.node))?, as_text(&self.script)?])
    }

    pub(super) fn is_started_by(&self, launcher: &[String]) -> bool {
        let found = launcher.last().map(|word| which::which(word).unwrap_or_else(|_| word.into()));
        found.is_some_and(|script| same_file(&script, &self.script))
    }
}

/// The flags that a command passes to terminal-mcp, or `None` if it starts something else (or starts us
/// through a wrapper such as `docker`, which is not ours to remove).
pub fn our_flags(command: &[String]) -> Option<&[String]> {
    let program = Path::new(command.first()?).file_stem()?.to_str()?;
    let last_word = match program {
        "terminal-mcp" => 0,
        "npx" => (1..command.len())
            .find(|&at| is_our_package(&command[at]) && !matches!(&*command[at - 1], "--package" | "-p"))?,
        _ if command.get(1).is_some_and(|script| Path::new(script).ends_with("npm/bin.js")) => 1,
        _ => return None,
    };
    Some(&command[last_word + 1..])
}

fn is_our_package(word: &str) -> bool {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let is_tarball = name.starts_with("terminal-mcp") && name.ends_with(".tgz") && !word.starts_with('-');
    word == "terminal-mcp" || word.starts_with("terminal-mcp@") || is_tarball
}

/// Why `launcher` will not work, worded to follow the name of the file that holds it.
pub fn find_problem(launcher: &[String]) -> Option<String> {
    launcher.iter().enumerate().find_map(|(index, word)| {
        let path = Path::new(word);
        if !path.is_absolute() {
            (index == 0 && which::which(word).is_err()).then(|| format!("names {word}, which is not on PATH"))
        } else if !path.exists() {
            Some(format!("names {word}, which no longer exists"))
        } else {
            is_temporary(path).then(|| format!("names {word}, in a cache that can be emptied at any time"))
        }
    })
}

/// Whether `npx`, `pnpm dlx` or `bunx` unpacked this path.
fn is_temporary(path: &Path) -> bool {
    let names: Vec<_> = path.iter().filter_map(|name| name.to_str()).collect();
    let above_packages = names.iter().position(|name| *name == "node_modules").unwrap_or(0);
    names[..above_packages].iter().any(|name| matches!(*name, "_npx" | "dlx") || name.starts_with("bunx-"))
}

fn same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

fn as_text(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        Error::invalid(format!(
            "{} is not UTF-8, so no client can store it. Install elsewhere.",
            path.display()
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(command: &str) -> Option<String> {
        let words: Vec<_> = command.split_whitespace().map(str::to_owned).collect();
        our_flags(&words).map(|flags| flags.join(" "))
    }

    #[test]
    fn finds_the_flags_after_each_way_to_start_us() {
        for launcher in [
            "/old/node /old/npm/bin.js",
            "terminal-mcp",
            "/usr/local/bin/terminal-mcp",
            "npx -y terminal-mcp@1",
            "npx --package /tmp/terminal-mcp-1.0.0.tgz terminal-mcp",
            "npx --package=/tmp/terminal-mcp-1.0.0.tgz terminal-mcp",
        ] {
            for given in ["--sandbox --cwd /src/terminal-mcp", "--sandbox --cwd terminal-mcp"] {
                assert_eq!(flags(&format!("{launcher} {given}")).as_deref(), Some(given), "{launcher}");
            }
        }
    }

    #[test]
    fn other_programs_and_wrappers_are_not_ours() {
        for command in
            ["", "docker run -i terminal-mcp", "npx other", "node dist/index.js", "uvx terminal-mcp"]
        {
            assert_eq!(flags(command), None, "{command}");
        }
    }

    #[test]
    fn only_a_runners_cache_is_temporary() {
        assert!(is_temporary(Path::new("/h/.npm/_npx/1f/node_modules/terminal-mcp/npm/bin.js")));
        assert!(is_temporary(Path::new("/h/.cache/pnpm/dlx/1f/node_modules/terminal-mcp/npm/bin.js")));
        assert!(!is_temporary(Path::new("/usr/lib/node_modules/terminal-mcp/npm/bin.js")));
        assert!(!is_temporary(Path::new("/h/dlx/terminal-mcp/npm/bin.js")));
    }
}
