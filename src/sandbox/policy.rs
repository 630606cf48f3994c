//! What a person allows, as they wrote it: no path here is resolved yet.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::domain::Domain;

const READ_WRITE: &[&str] = &[".", "/tmp", "~/.cache"];
const READ_ONLY: &[&str] = &["~"];
const BLOCKED: &[&str] = &[
    "~/.ssh",
    "~/.aws",
    "~/.gnupg",
    "~/.config/gcloud",
    "~/.azure",
    "~/.kube",
    "~/.config/gh",
    "~/.npmrc",
    "~/.netrc",
    "~/.docker/config.json",
];

/// Which paths and hosts a sandbox may reach.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub(super) read_write: Vec<PolicyPath>,
    pub(super) read_only: Vec<PolicyPath>,
    pub(super) blocked: Vec<PolicyPath>,
    pub(super) network: Network,
    /// Whether the paths began as the defaults, so that nobody chose what `.` stands for.
    pub(super) default_paths: bool,
    /// The file that it came from, which must be out of reach inside.
    pub(super) file: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Network {
    All,
    None,
    Allowlist(Vec<Domain>),
}

impl Default for Policy {
    fn default() -> Self {
        let paths = |list: &[&str]| list.iter().map(|text| PolicyPath((*text).into())).collect();
        Self {
            read_write: paths(READ_WRITE),
            read_only: paths(READ_ONLY),
            blocked: paths(BLOCKED),
            network: Network::All,
            default_paths: true,
            file: None,
        }
    }
}

impl Policy {
    /// Keeps commands from changing `file`, which is an absolute path.
    pub fn with_read_only(mut self, file: Option<&Path>) -> Self {
        // A pipe, as from `<(…)`, has been read and cannot be mounted.
        let file = file.filter(|file| file.is_file());
        self.read_only.extend(file.map(|file| PolicyPath(file.to_string_lossy().into())));
        self
    }
}

impl std::fmt::Display for Network {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::All => f.write_str("all"),
            Self::Allowlist(domains) if !domains.is_empty() => write!(f, "only {}", list(domains)),
            Self::None | Self::Allowlist(_) => f.write_str("none"),
        }
    }
}

/// `items` as one line for a person.
pub(super) fn list(items: &[impl ToString]) -> String {
    if items.is_empty() {
        return "nothing".into();
    }
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// A path in a policy: absolute, under `~`, or relative to the working folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct PolicyPath(String);

impl PolicyPath {
    /// Patterns and unknown variables are refused. As a literal name one would match no file, and under
    /// `blocked` that would silently leave the real files open.
    pub fn parse(written: &str) -> Result<Self, String> {
        let mut text = written.trim().to_owned();
        if cfg!(windows) {
            text = text.replace('\\', "/");
        }
        for (variable, short) in
            [("$HOME", "~"), ("${HOME}", "~"), ("%USERPROFILE%", "~"), ("$PWD", "."), ("${PWD}", ".")]
        {
            if let Some(rest) = text.strip_prefix(variable).filter(|r| r.is_empty() || r.starts_with('/')) {
                text = format!("{short}{rest}");
            }
        }
        let cause = if text.is_empty() {
            "is empty; write \".\" for the working folder"
        } else if text.contains(|c: char| c.is_control() || c == '\\') {
            "has a backslash or a control character; separate folders with /"
        } else if text.contains(['*', '?']) {
            "is a pattern; name the file, or a folder, which covers all that is in it"
        } else if text.starts_with(['$', '%']) || text.contains("/$") || text.contains("${") {
            "has a variable; only a leading ~, $HOME or $PWD is understood"
        } else if text.starts_with('~') && text != "~" && !text.starts_with("~/") {
            "starts with ~ but not with ~/; write ~/name, or another user's folder in full"
        } else {
            let end = text.trim_end_matches('/').len().max(1);
            text.truncate(end);
            return Ok(Self(text));
        };
        Err(format!("the path {written:?} {cause}."))
    }

    #[cfg(unix)]
    pub fn locate(&self, cwd: &Path, home: &Path) -> PathBuf {
        match self.0.strip_prefix('~') {
            Some(rest) => home.join(rest.trim_start_matches('/')),
            None => cwd.join(&self.0),
        }
    }
}

impl std::fmt::Display for PolicyPath {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
