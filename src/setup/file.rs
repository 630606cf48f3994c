//! A user's configuration file: read as plain text with `\n`, and written back the way it was stored.

use std::fmt::Display;
use std::fs::Metadata;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use term::error::{Code, Error, Result};

const BYTE_ORDER_MARK: char = '\u{feff}';
const BACKUP_SUFFIX: &str = ".terminal-mcp.bak";

pub struct ConfigFile {
    path: PathBuf,
    /// `None` for a file that does not exist yet.
    stored: Option<(String, Metadata)>,
    pub text: String,
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<Self> {
        let stored = read_text(path).map_err(|why| refusal(path, why))?;
        let raw = stored.as_ref().map_or("", |(raw, _)| raw);
        let text = raw.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n");
        Ok(Self { path: path.to_owned(), stored, text })
    }

    pub fn refuse(&self, why: impl Display) -> Error {
        refusal(&self.path, why)
    }

    /// A rename would replace a read-only file without complaint, although its owner meant to protect it.
    pub fn check_writable(&self) -> Result<()> {
        match &self.stored {
            Some((_, metadata)) if metadata.permissions().readonly() => {
                Err(self.refuse("it is read-only. Make it writable, or add the entry where it is generated"))
            }
            _ => Ok(()),
        }
    }

    /// Saves a backup, then swaps in the new text in one step.
    pub fn replace(&self, text: &str) -> Result<()> {
        let raw = restore_line_endings(self.stored.as_ref().map_or("", |(raw, _)| raw), text);
        self.store(&raw).map_err(|why| self.refuse(format!("it could not be written: {why}")))
    }

    fn store(&self, raw: &str) -> io::Result<()> {
        let (old, metadata) = self.stored.as_ref().map(|(old, metadata)| (old, metadata)).unzip();
        let target = follow_links(&self.path);
        let new = stage(&target, raw, metadata)?;
        if let Some(old) = old {
            let mut backup = self.path.clone().into_os_string();
            backup.push(BACKUP_SUFFIX);
            stage(Path::new(&backup), old, metadata)?.persist(&backup)?;
        }
        // Claude Code rewrites its file all the time while it runs.
        if fs::read_to_string(&target).ok().as_ref() != old {
            return Err(io::Error::other("another program changed it meanwhile. Run setup again"));
        }
        new.persist(&target)?;
        Ok(())
    }
}

impl Display for ConfigFile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.path.display().fmt(out)
    }
}

fn refusal(path: &Path, why: impl Display) -> Error {
    Error::new(Code::InvalidArgument, format!("{} is left untouched: {why}.", path.display()))
}

fn read_text(path: &Path) -> io::Result<Option<(String, Metadata)>> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let bytes = fs::read(path)?;
    // UTF-16 without a byte order mark is valid UTF-8, but for its zeros.
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let text = text.split('\0').next().unwrap_or(text);
    if text.len() < bytes.len() {
        let line = text.matches('\n').count() + 1;
        return Err(io::Error::other(format!("line {line} is not UTF-8. Save the file as UTF-8")));
    }
    Ok(Some((text.to_owned(), metadata)))
}

/// Gives `text` the byte order mark and line endings of `old`. Lines before and after the change get
/// their own endings back, since a file that two programs have edited may hold both kinds.
fn restore_line_endings(old: &str, text: &str) -> String {
    let body = old.trim_start_matches(BYTE_ORDER_MARK);
    let before: Vec<_> = body.split_inclusive('\n').collect();
    let after: Vec<_> = text.split_inclusive('\n').collect();
    let same = |(old, new): &(&&str, &&str)| old.replace("\r\n", "\n") == **new;
    let head = before.iter().zip(&after).take_while(same).count();
    let tail = before[head..].iter().rev().zip(after[head..].iter().rev()).take_while(same).count();
    let mostly_crlf = body.matches("\r\n").count() * 2 > body.matches('\n').count();
    let changed =
        after[head..after.len() - tail].concat().replace('\n', if mostly_crlf { "\r\n" } else { "\n" });
    [
        &old[..old.len() - body.len()],
        &before[..head].concat(),
        &changed,
        &before[before.len() - tail..].concat(),
    ]
    .concat()
}

/// Renaming onto a link would cut it from the user's dotfiles. `canonicalize` fails on a link whose target
/// does not exist yet. A loop cannot get here: reading it fails first.
fn follow_links(path: &Path) -> PathBuf {
    match fs::read_link(path) {
        Ok(target) => follow_links(&path.with_file_name("").join(target)),
        Err(_) => path.to_owned(),
    }
}

/// Writes `content` beside `path`, ready to take its place. A new file is private, as these hold API keys.
fn stage(path: &Path, content: &str, like: Option<&Metadata>) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    staged.write_all(content.as_bytes())?;
    if let Some(metadata) = like {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // This matters under sudo. For any other user it may fail, but they already own the file.
            let _ = fchown(staged.as_file(), Some(metadata.uid()), Some(metadata.gid()));
        }
        staged.as_file().set_permissions(metadata.permissions())?;
    }
    staged.as_file().sync_all()?;
    Ok(staged)
}
