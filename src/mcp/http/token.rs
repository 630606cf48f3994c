//! The bearer token. No message here may quote it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use term::error::{Error, Result};

use crate::{os, process};

/// Proxies refuse headers not much longer, so a longer token means that the wrong file was given.
const MAX_TOKEN_BYTES: usize = 4096;
const RANDOM_BYTES: usize = 32;

pub fn generate() -> String {
    os::random_hex(RANDOM_BYTES)
}

/// The token from the file, or else from the variable.
pub fn load(file: Option<&Path>, variable: Option<String>) -> Result<Option<String>> {
    let (source, text) = match (file, variable) {
        (Some(file), _) => {
            let source = format!("--token-file {}", file.display());
            let text = read(file).map_err(|error| Error::invalid(format!("{source}: {error}.")))?;
            (source, text)
        }
        (None, Some(text)) => ("TERMINAL_MCP_TOKEN".to_owned(), text),
        (None, None) => return Ok(None),
    };
    let token = text.trim_start_matches('\u{feff}').trim();
    if token.is_empty() || text.len() > MAX_TOKEN_BYTES || !token.bytes().all(|byte| byte.is_ascii_graphic())
    {
        return Err(Error::invalid(format!(
            "{source} must hold one token of 1 to {MAX_TOKEN_BYTES} ASCII characters, with no spaces. \
             `openssl rand -hex 32` makes one."
        )));
    }
    Ok(Some(token.to_owned()))
}

fn read(file: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    File::open(process::expand(file, &process::current_dir()))?
        .take(MAX_TOKEN_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
