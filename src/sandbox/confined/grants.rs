//! Which of the allowed paths can be trusted.
//!
//! A link in a writable folder may have been made by an earlier sandboxed command. A path through such a
//! link is *untrusted*: it may restrict access, but must not grant any that the other paths do not.

use std::path::{Path, PathBuf};

use term::error::{Error, Result};

use super::resolve::{Links, resolve_with_links};
use super::view::{Access, View, is_socket};

/// One allowed path.
pub struct Grant {
    pub real: PathBuf,
    pub access: Access,
    /// The links that were followed to reach `real`.
    pub links: Links,
}

impl Grant {
    pub fn new(path: &Path, access: Access) -> Self {
        let mut links = Links::new();
        Self { real: resolve_with_links(path, &mut links), access, links }
    }

    /// The first of its links that a command under `view` could have made.
    pub fn writable_link(&self, view: &View) -> Option<&PathBuf> {
        self.links.keys().find(|link| view.parent_access(link) == Access::Write)
    }

    /// Fails if this path, which goes through the writable `link`, grants more than `trusted` does.
    pub fn check(&self, link: &Path, trusted: &View) -> Result<()> {
        let real = &self.real;
        let (key, grants_more) = if self.access == Access::Write {
            let opens_socket = is_socket(real) && !trusted.sockets.contains(real);
            ("readWrite", opens_socket || trusted.access(real) != Access::Write)
        } else {
            ("readOnly", trusted.access(real) == Access::Hidden)
        };
        if !grants_more || trusted.is_denied(real) {
            return Ok(());
        }
        let link = link.display();
        let real = real.display();
        Err(Error::invalid(format!(
            "The sandbox will not follow the link {link} to {real}: it is in a writable folder, so a command \
             may have made it. Remove the link or, if it is yours, name the real path {real} in {key}."
        )))
    }
}

/// The view that `grants` alone give. Of two grants for the same path, the later wins.
pub fn view<'a>(grants: impl IntoIterator<Item = &'a Grant>) -> View {
    let allowed = grants.into_iter().map(|grant| (grant.real.clone(), grant.access)).collect();
    View { allowed, ..View::default() }
}

/// Where a command may have written. An untrusted read-only path is ignored: if it pointed at a writable
/// folder, it would make the other links there look safe.
pub fn ever_writable(grants: &[Grant]) -> View {
    let writes = |grant: &&Grant| grant.access == Access::Write;
    let widest = view(grants.iter().filter(writes));
    view(grants.iter().filter(|grant| writes(grant) || grant.writable_link(&widest).is_none()))
}
