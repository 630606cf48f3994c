//! An asciicast v2 file that is being written. It always ends with a whole line.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use term::screen::Size;
use term::utf8;

use super::Opening;

/// A marker is a label in a player's list, and a command can be a megabyte long.
const MAX_MARKER_CHARS: usize = 200;

pub struct CastFile {
    file: File,
    length: u64,
    /// The start of a character whose other bytes have not come yet. JSON can hold only whole ones.
    partial: Vec<u8>,
}

/// Makes an empty file in `dir` that only the user can read, named `stem` or the next free `stem_N`.
pub fn create(dir: &Path, stem: &str) -> io::Result<(CastFile, PathBuf)> {
    let mut folders = DirBuilder::new();
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        options.mode(0o600);
    }
    folders.recursive(true).create(dir).map_err(|error| match error.kind() {
        // "File exists" would read as if the recording did.
        io::ErrorKind::AlreadyExists => io::ErrorKind::NotADirectory.into(),
        _ => error,
    })?;
    let mut path = dir.join(format!("{stem}.cast"));
    let mut number = 1;
    loop {
        match options.write(true).create_new(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            file => return Ok((CastFile { file: file?, length: 0, partial: Vec::new() }, path)),
        }
        path = dir.join(format!("{stem}_{number}.cast"));
    }
}

impl CastFile {
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Writes the header and the screen as it stands.
    pub fn begin(&mut self, opening: &Opening, idle_time_limit: Duration) -> io::Result<()> {
        let env = [("SHELL", opening.shell.as_str()), ("TERM", "xterm-256color")];
        self.append(&asciicast::Header {
            version: 2,
            width: opening.size.cols.into(),
            height: opening.size.rows.into(),
            timestamp: Some(chrono::Utc::now()),
            duration: None,
            idle_time_limit: Some(idle_time_limit.as_secs_f64()).filter(|limit| *limit > 0.0),
            command: None,
            title: Some(opening.title.clone()).filter(|title| !title.is_empty()),
            env: Some(env.into_iter().map(|(name, value)| (name.into(), value.into())).collect()),
        })?;
        self.output(Duration::ZERO, &opening.repaint)
    }

    pub fn output(&mut self, at: Duration, bytes: &[u8]) -> io::Result<()> {
        let mut all = std::mem::take(&mut self.partial);
        all.extend_from_slice(bytes);
        self.partial = all.split_off(utf8::complete_len(&all));
        if all.is_empty() { Ok(()) } else { self.event(at, "o", &String::from_utf8_lossy(&all)) }
    }

    pub fn resize(&mut self, at: Duration, size: Size) -> io::Result<()> {
        self.event(at, "r", &format!("{}x{}", size.cols, size.rows))
    }

    pub fn marker(&mut self, at: Duration, command: &str) -> io::Result<()> {
        let command = command.trim();
        let mut label: String = command.lines().next().unwrap_or("").chars().take(MAX_MARKER_CHARS).collect();
        if label.len() < command.len() {
            label.push('…');
        }
        self.event(at, "m", &label)
    }

    /// The `asciicast` crate's events cannot be resizes or markers.
    fn event(&mut self, at: Duration, code: &str, data: &str) -> io::Result<()> {
        self.append(&(at.as_micros() as f64 / 1e6, code, data))
    }

    /// One write and no buffer of ours: the kernel keeps it even if this process is killed.
    fn append(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        if let Err(error) = self.file.write_all(&line) {
            // A full disk takes part of a line, and asciinema stops with a traceback at one.
            let _ = self.file.set_len(self.length);
            return Err(error);
        }
        self.length += line.len() as u64;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn data(path: &Path) -> Vec<String> {
        let events = std::fs::read_to_string(path).unwrap();
        events.lines().map(|line| serde_json::from_str::<(f64, String, String)>(line).unwrap().2).collect()
    }

    #[test]
    fn however_bytes_are_split_the_text_is_the_same() {
        let dir = tempfile::tempdir().unwrap();
        let pieces: [&[u8]; 7] =
            [b"a", b"\xc3\xa9", "日".as_bytes(), "🙂".as_bytes(), b"\xff", b"\xf0\x9f", b"\x80"];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..50 {
            let bytes: Vec<u8> =
                (0..40).flat_map(|_| random.choice(pieces).unwrap()).chain(b".").copied().collect();
            let (mut file, path) = create(dir.path(), "split").unwrap();
            bytes.chunks(random.usize(1..6)).for_each(|chunk| file.output(Duration::ZERO, chunk).unwrap());
            assert_eq!(data(&path).concat(), String::from_utf8_lossy(&bytes));
        }
    }

    #[test]
    fn a_marker_is_one_short_line() {
        let dir = tempfile::tempdir().unwrap();
        let (mut file, path) = create(dir.path(), "marks").unwrap();
        for command in ["ls\n", "cat <<E\nx\nE", &"é".repeat(999)] {
            file.marker(Duration::ZERO, command).unwrap();
        }
        assert_eq!(data(&path), ["ls", "cat <<E…", &("é".repeat(MAX_MARKER_CHARS) + "…")]);
    }

    #[test]
    fn a_name_that_is_taken_gets_a_suffix() {
        let dir = tempfile::tempdir().unwrap();
        let names = [(); 3].map(|()| create(dir.path(), "x").unwrap().1);
        assert_eq!(names, ["x.cast", "x_2.cast", "x_3.cast"].map(|name| dir.path().join(name)));
    }
}
