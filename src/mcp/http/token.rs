//! The bearer token. No message here may quote it.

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
            let bytes = os::read_small_file(&process::expand(file, &process::current_dir()));
            let bytes = bytes.map_err(|error| Error::invalid(format!("{source}: {error}.")))?;
            (source, term::utf8::decode_file(&bytes))
        }
        (None, Some(text)) => ("TERMINAL_MCP_TOKEN".to_owned(), text),
        (None, None) => return Ok(None),
    };
    let token = text.trim();
    if token.is_empty() || text.len() > MAX_TOKEN_BYTES || !token.bytes().all(|byte| byte.is_ascii_graphic())
    {
        return Err(Error::invalid(format!(
            "{source} must hold one token of 1 to {MAX_TOKEN_BYTES} ASCII characters, with no spaces. \
             `openssl rand -hex 32` makes one."
        )));
    }
    Ok(Some(token.to_owned()))
}
