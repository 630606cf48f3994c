//! Whether the folders that we write in can be written in.

use std::io;
use std::io::Write;
use std::path::Path;

use term::error::{Error, Result};

use crate::os;

pub fn runtime() -> Result<String> {
    let dir = os::runtime_dir()?;
    let hint = "Free some space there, or set XDG_RUNTIME_DIR to another folder of your own";
    try_writing(&dir).map_err(|cause| write_error(&dir, &cause, hint))?;
    Ok(format!("{} is private and writable", dir.display()))
}

/// Does not create a missing folder: it is enough that it could be made.
pub fn recordings(dir: &Path) -> Result<String> {
    let nearest = dir.ancestors().find(|it| it.symlink_metadata().is_ok()).unwrap_or(dir);
    let hint = "Choose another folder with --record-dir or TERMINAL_MCP_RECORD_DIR";
    try_writing(nearest).map_err(|cause| write_error(dir, &cause, hint))?;
    Ok(format!(
        "{} {}",
        dir.display(),
        if nearest == dir { "is writable" } else { "will be made at first use" }
    ))
}

/// Writes a byte, since an empty file can be created even on a full disk.
fn try_writing(dir: &Path) -> io::Result<()> {
    tempfile::tempfile_in(dir)?.write_all(b"\n")
}

fn write_error(dir: &Path, cause: &io::Error, hint: &str) -> Error {
    Error::io(format_args!("write in {}", dir.display()), format_args!("{}. {hint}", cause.kind()))
}
