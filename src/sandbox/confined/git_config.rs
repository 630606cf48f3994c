//! Reads the git settings that name more paths to protect: included files and hooks folders.
//!
//! We do not run git for this, since it would act on the settings. Every `includeIf` counts, and every
//! value of a repeated key: which one applies can change with the branch.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::os::Environment;

/// A session may have written a file, so its size and its chain of includes both need a limit.
const MAX_FILE_BYTES: u64 = 256 * 1024;
const MAX_FILES: usize = 64;

#[derive(Default)]
pub struct Settings {
    /// The files that were given and the files that they include, whether or not they exist.
    pub files: BTreeSet<PathBuf>,
    /// The values of `core.hooksPath`. A relative one starts at the top of each repository.
    pub hooks: Vec<PathBuf>,
}

impl Settings {
    /// The system and user settings, which apply to every repository.
    pub fn global(home: &Path, env: &Environment) -> Self {
        let mut files =
            vec!["/etc/gitconfig".into(), home.join(".gitconfig"), home.join(".config/git/config")];
        files.extend(env.path("XDG_CONFIG_HOME").map(|folder| folder.join("git/config")));
        files
            .extend(["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"].into_iter().filter_map(|name| env.path(name)));
        Self::read(files, home)
    }

    pub fn read(files: Vec<PathBuf>, home: &Path) -> Self {
        let mut settings = Self::default();
        files.into_iter().for_each(|file| settings.add(file, home));
        settings
    }

    /// Each file has its own limit on includes, so that none can keep another from being read.
    fn add(&mut self, file: PathBuf, home: &Path) {
        let (mut files, limit) = (vec![file], self.files.len() + MAX_FILES);
        while let Some(file) = files.pop() {
            if self.files.len() == limit || !self.files.insert(file.clone()) {
                continue;
            }
            for (section, key, value) in entries(&text(&file).unwrap_or_default()) {
                let path =
                    value.strip_prefix("~/").map_or_else(|| PathBuf::from(&value), |rest| home.join(rest));
                match (section.as_str(), key.as_str()) {
                    ("include" | "includeif", "path") => files.extend(file.parent().map(|at| at.join(path))),
                    ("core", "hookspath") => self.hooks.push(path),
                    _ => {}
                }
            }
        }
    }
}

/// Reads one of git's small files, up to `MAX_FILE_BYTES`.
pub fn text(path: &Path) -> Option<String> {
    // Opening a named pipe would never return.
    let file = path.is_file().then(|| std::fs::File::open(path).ok())??;
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The section and key, in lower case, and the value of each setting that has one.
fn entries(text: &str) -> Vec<(String, String, String)> {
    let mut found = Vec::new();
    let mut section = String::new();
    let mut key = String::new();
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut rest = text.chars();
    while let Some(next) = rest.next() {
        match next {
            '[' => {
                let header = read_until(&mut rest, ']');
                section = header.split_whitespace().next().unwrap_or_default().to_lowercase();
            }
            '=' => found.push((section.clone(), key.trim().to_lowercase(), read_until(&mut rest, '\n'))),
            '#' | ';' => drop(rest.find(|&c| c == '\n')),
            '\n' => {}
            _ => {
                key.push(next);
                continue;
            }
        }
        key.clear();
    }
    found.retain(|(_, _, value)| !value.is_empty());
    found
}

/// Consumes text up to an unquoted `end` or comment, and returns it unquoted and unescaped.
fn read_until(rest: &mut std::str::Chars, end: char) -> String {
    let mut value = String::new();
    let mut kept = 0;
    let mut quoted = false;
    while let Some(next) = rest.next() {
        match next {
            '"' => quoted = !quoted,
            '\\' => match rest.next() {
                None | Some('\n') => {}
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some(escaped) => value.push(escaped),
            },
            _ if quoted => value.push(next),
            _ if next == end => break,
            '#' | ';' => {
                rest.find(|&c| c == '\n');
                break;
            }
            ' ' | '\t' => {
                value.extend((!value.is_empty()).then_some(next));
                continue;
            }
            _ => value.push(next),
        }
        kept = value.len();
    }
    value.truncate(kept);
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_git_writes_and_people_edit_them() {
        let text = "\u{feff}[Core] HooksPath = a b  ; why\r\n# path = no\n\tbare\n\
                    [includeIf \"gitdir:~/[x]#/\"]\n path=\" q;\\\"\"r\\\ns\n empty =\n";
        let found: Vec<_> =
            entries(text).iter().map(|(s, key, value)| format!("{s}.{key}={value}")).collect();
        assert_eq!(found, ["core.hookspath=a b", "includeif.path= q;\"rs"]);
    }

    #[test]
    fn a_file_that_includes_itself_ends() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("config");
        std::fs::create_dir(folder.path().join("d")).unwrap();
        std::fs::write(&file, "[include]\npath = config\npath = d/../config").unwrap();
        assert_eq!(Settings::read(vec![file], folder.path()).files.len(), MAX_FILES);
    }
}
