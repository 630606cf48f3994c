//! Which files hold secrets.

use std::path::{Path, PathBuf};

use super::kinds::kind_of;

/// Whether it is named like `.env`, `.env.local` or `prod.env`, and is no template for one.
pub fn is_dotenv(path: &Path) -> bool {
    let name = path.file_name().and_then(|it| it.to_str()).unwrap_or_default();
    (name.starts_with(".env") || name.ends_with(".env") || name == ".dev.vars" || name == ".npmrc")
        && !["example", "sample", "template", "dist"].iter().any(|it| name.contains(it))
}

/// The files that a command may load variables from. With a name, that variable gets the whole file.
pub fn loaded_by(command: &str) -> Vec<(PathBuf, Option<&str>)> {
    let (mut dir, mut files) = (PathBuf::new(), Vec::new());
    // A longer command is mostly the text of a file that it writes.
    for statement in command[..command.floor_char_boundary(4096)].split([';', '&', '|', '\n']) {
        let words =
            statement.split([' ', '\t', '(', ')', '{', '}', '"', '\'', '`', '<']).filter(|it| !it.is_empty());
        let mut words = words.skip_while(|it| ["then", "do", "else"].contains(it));
        let (Some(first), rest) = (words.next(), Vec::from_iter(words)) else { continue };
        let assigned = [first].into_iter().chain(rest.clone()).filter_map(|word| word.split_once('='));
        let name =
            assigned.filter(|it| ["", "$"].contains(&it.1)).map(|it| it.0).find(|it| kind_of(it).is_some());
        for (index, word) in rest.iter().enumerate() {
            let path = dir.join(word.strip_prefix("$HOME/").map_or(word.to_string(), |it| format!("~/{it}")));
            match first {
                "cd" => dir = path,
                _ if name.is_some() || is_dotenv(&path) => files.push((path, name)),
                "." | "source" if index == 0 => files.push((path, None)),
                "export" | "eval" | "env" if rest[0] == "$" => files.push((path, None)),
                _ => {}
            }
        }
    }
    files
}
