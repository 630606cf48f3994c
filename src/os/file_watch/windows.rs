//! Windows keeps our files in the user's profile, which no cleaner empties, so they are not watched.

use std::io;
use std::path::Path;

pub struct FileWatch;

impl FileWatch {
    pub fn new(_path: &Path) -> io::Result<Self> {
        Ok(Self)
    }

    pub async fn changed(&self) -> io::Result<()> {
        std::future::pending().await
    }
}
