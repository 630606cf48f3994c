//! Following links. `fs::canonicalize` will not do: a path that is to be blocked or written may not
//! exist yet, and the links on the way to an allowed one must be made again inside.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

/// Each link's path and target.
pub type Links = BTreeMap<PathBuf, PathBuf>;

/// Linux has the same limit, so a path with more links cannot be opened anyway.
const MAX_LINKS: usize = 40;

/// The absolute `path` without links, `.` or `..`. What does not exist is kept as written.
pub fn resolve(path: &Path) -> PathBuf {
    resolve_with_links(path, &mut Links::new())
}

pub fn resolve_with_links(path: &Path, links: &mut Links) -> PathBuf {
    let mut real = PathBuf::new();
    walk(&mut real, path, links, &mut 0);
    if cfg!(target_os = "macos") { in_stored_case(real) } else { real }
}

fn walk(real: &mut PathBuf, path: &Path, links: &mut Links, followed: &mut usize) {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            Component::RootDir | Component::Prefix(_) => real.push(part),
            Component::Normal(name) => {
                real.push(name);
                if *followed < MAX_LINKS
                    && let Ok(target) = real.read_link()
                {
                    *followed += 1;
                    links.insert(real.clone(), target.clone());
                    real.pop();
                    walk(real, &target, links, followed);
                }
            }
        }
    }
}

/// On a Mac ~/.SSH opens ~/.ssh, and only the spelling on the disk can be compared.
fn in_stored_case(path: PathBuf) -> PathBuf {
    let stored = path.ancestors().find_map(|existing| {
        let mut stored = existing.canonicalize().ok()?;
        stored.extend(path.strip_prefix(existing).ok()?);
        Some(stored)
    });
    stored.unwrap_or(path)
}
