//! This machine's end of a copy: the file that is read, or the one that appears once it is whole.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use engine::call::{self, Turn};
use engine::protocol::{ClientView, Direction, FileCopy, Outcome, Run};
use engine::shell::transfer::FileFacts;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use term::error::Result;

use super::Session;
use crate::os::{Pinned, mode_of, set_mode};
use crate::sandbox::Sandbox;
use crate::task::blocking;

pub async fn copy(
    session: &Session,
    run: &Run,
    copy: &FileCopy,
    client: &ClientView,
    turn: Turn,
) -> Result<Outcome> {
    let (sandbox, wanted) = (session.spec.sandbox.clone(), copy.clone());
    if copy.direction == Direction::Upload {
        let (file, facts) = blocking(move || open_source(&wanted, sandbox.as_deref())).await??;
        return Ok(call::copy(&session.link, (run, copy), (file, Some(facts)), client, turn).await?.0);
    }
    let draft = blocking(move || Draft::new(&wanted, sandbox.as_deref())).await??;
    let file = draft.file.as_file().try_clone().map_err(|error| copy.local_failure(error))?;
    let (outcome, facts) = call::copy(&session.link, (run, copy), (file, None), client, turn).await?;
    let overwrite = copy.overwrite;
    blocking(move || draft.keep(&facts, overwrite)).await?.map_err(|error| copy.local_failure(error))?;
    Ok(outcome)
}

fn open_source(copy: &FileCopy, sandbox: Option<&Sandbox>) -> Result<(File, FileFacts)> {
    let check = |path: &Path| sandbox.map_or(Ok(()), |sandbox| sandbox.check_read(path));
    // Also before, so that no error tells what exists out of reach.
    check(&copy.local)?;
    let pinned = Pinned::new(&copy.local).map_err(|error| copy.local_failure(error))?;
    check(&pinned.real)?;
    let open = || {
        check_regular(&pinned.path)?;
        let file = File::open(&pinned.path)?;
        let (size, sum) = sum_of(&file)?;
        let mode = mode_of(&file)?;
        io::Result::Ok((file, FileFacts { size, mode, sum }))
    };
    open().map_err(|error| copy.local_failure(error))
}

/// A download, beside the place that it is for. Dropping it removes it.
struct Draft {
    file: NamedTempFile,
    place: PathBuf,
    _folder: Pinned,
}

impl Draft {
    fn new(copy: &FileCopy, sandbox: Option<&Sandbox>) -> Result<Self> {
        let check = |path: &Path| sandbox.map_or(Ok(()), |sandbox| sandbox.check_write(path));
        check(&copy.local)?;
        // A link stays one, and the file that it leads to is replaced.
        let path = copy.local.canonicalize().unwrap_or(copy.local.clone());
        let is_named = !copy.local.to_string_lossy().ends_with(std::path::is_separator);
        let (Some(folder), Some(name), true) = (path.parent(), path.file_name(), is_named) else {
            return Err(copy.failure(true, "Is a directory"));
        };
        let folder = Pinned::new(folder).map_err(|error| copy.local_failure(error))?;
        check(&folder.real.join(name))?;
        let place = folder.path.join(name);
        let create = || {
            if place.symlink_metadata().is_ok() {
                check_regular(&place)?;
                if !copy.overwrite {
                    return Err(io::Error::other("File exists"));
                }
            }
            tempfile::Builder::new().prefix(".terminal-mcp.").tempfile_in(&folder.path)
        };
        Ok(Self { file: create().map_err(|error| copy.local_failure(error))?, place, _folder: folder })
    }

    fn keep(self, facts: &FileFacts, overwrite: bool) -> io::Result<()> {
        if sum_of(self.file.as_file())? != (facts.size, facts.sum.clone()) {
            return Err(io::Error::other("Checksum mismatch"));
        }
        set_mode(self.file.as_file(), facts.mode);
        if overwrite { self.file.persist(&self.place) } else { self.file.persist_noclobber(&self.place) }?;
        Ok(())
    }
}

fn check_regular(path: &Path) -> io::Result<()> {
    match path.metadata()? {
        found if found.is_file() => Ok(()),
        found => Err(io::Error::other(if found.is_dir() { "Is a directory" } else { "Not a regular file" })),
    }
}

/// The size and the sum. It leaves the file at its start.
fn sum_of(mut file: &File) -> io::Result<(u64, String)> {
    file.rewind()?;
    let mut sum = Sha256::new();
    let size = io::copy(&mut io::BufReader::with_capacity(1 << 16, file.by_ref()), &mut sum)?;
    file.rewind()?;
    Ok((size, format!("{:x}", sum.finalize())))
}
