//! Where output goes when it outgrows a log's memory: a file, or more memory while the disk is full.

use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use term::output::Spill;

/// For all logs together.
const MAX_IN_MEMORY: usize = 128 << 20;
static IN_MEMORY: AtomicUsize = AtomicUsize::new(0);

pub fn open() -> io::Result<Box<dyn Spill>> {
    Ok(Box::new(Overflow { file: open_file().ok(), memory: Cursor::default() }))
}

/// The file has no name, so that not even SIGKILL leaves it behind.
fn open_file() -> io::Result<Box<dyn Spill>> {
    let dir = match cfg!(unix) {
        true => crate::os::own_environment().path("TMPDIR").unwrap_or_else(|| "/tmp".into()),
        false => std::env::temp_dir(),
    };
    let file = tempfile::tempfile_in(dir).or_else(|error| match crate::os::runtime_dir() {
        // A server or a host can outlive the TMPDIR that it was started with.
        Ok(dir) if error.kind() == ErrorKind::NotFound => tempfile::tempfile_in(dir),
        _ => Err(error),
    });
    Ok(Box::new(file?))
}

/// It is in `file` until that fails, and from then on in `memory`.
struct Overflow {
    file: Option<Box<dyn Spill>>,
    memory: Cursor<Vec<u8>>,
}

impl Overflow {
    fn place(&mut self) -> &mut dyn Spill {
        self.file.as_deref_mut().unwrap_or(&mut self.memory)
    }

    /// Makes `memory` at least `length` long.
    fn grow(&mut self, length: u64) -> io::Result<()> {
        let bytes = self.memory.get_mut();
        let added = (length as usize).saturating_sub(bytes.len());
        let add = |used| Some(used + added).filter(|all| *all <= MAX_IN_MEMORY);
        IN_MEMORY.fetch_update(Relaxed, Relaxed, add).map_err(|_| ErrorKind::StorageFull)?;
        bytes.resize(bytes.len() + added, 0);
        Ok(())
    }

    fn leave_file(&mut self) -> io::Result<()> {
        let (at, length) = (self.stream_position()?, self.seek(SeekFrom::End(0))?);
        self.grow(length)?;
        if let Some(file) = &mut self.file {
            file.rewind()?;
            file.read_exact(&mut self.memory.get_mut()[..length as usize])?;
        }
        self.file = None;
        self.memory.set_position(at);
        Ok(())
    }
}

impl Write for Overflow {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.file.as_mut().map(|file| file.write(bytes)) {
            Some(Ok(count)) => return Ok(count),
            Some(Err(_)) => self.leave_file()?,
            None => {}
        }
        self.grow(self.memory.position() + bytes.len() as u64)?;
        self.memory.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Overflow {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.place().read(buffer)
    }
}

impl Seek for Overflow {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.place().seek(to)
    }
}

impl Drop for Overflow {
    fn drop(&mut self) {
        IN_MEMORY.fetch_sub(self.memory.get_ref().len(), Relaxed);
    }
}
