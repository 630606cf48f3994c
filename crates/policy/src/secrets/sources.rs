//! Which files hold secrets.

use std::path::{Path, PathBuf};

use super::kinds::kind_of;

const PRINTERS: [&str; 10] = ["cat", "head", "tail", "sed", "awk", "grep", "less", "tac", "nl", "cut"];

/// Whether it is named like `.env`, `.env.local` or `prod.env`, and is no template for one.
pub fn is_dotenv(path: &Path) -> bool {
    let name = path.file_name().and_then(|it| it.to_str()).unwrap_or_default();
    (name.starts_with(".env") || name.ends_with(".env") || name == ".dev.vars" || name == ".npmrc")
        && !["example", "sample", "template", "dist"].iter().any(|it| name.contains(it))
}

/// What a command does with a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use<'a> {
    Loaded,
    /// This variable gets the whole of it.
    Assigned(&'a str),
    Printed,
}

/// The files that a command may load variables from, or print.
pub fn loaded_by(command: &str) -> Vec<(PathBuf, Use<'_>)> {
    let (mut dir, mut files) = (PathBuf::new(), Vec::new());
    // A longer command is mostly the text of a file that it writes.
    for statement in command[..command.floor_char_boundary(4096)].split([';', '&', '|', '\n']) {
        let words =
            statement.split([' ', '\t', '(', ')', '{', '}', '"', '\'', '`', '<']).filter(|it| !it.is_empty());
        let mut words = words.skip_while(|it| ["then", "do", "else", "sudo"].contains(it));
        let (Some(first), rest) = (words.next(), Vec::from_iter(words)) else { continue };
        let assigned = [first].into_iter().chain(rest.clone()).filter_map(|word| word.split_once('='));
        let name =
            assigned.filter(|it| ["", "$"].contains(&it.1)).map(|it| it.0).find(|it| kind_of(it).is_some());
        for (index, word) in rest.iter().enumerate() {
            let path = dir.join(word.strip_prefix("$HOME/").map_or(word.to_string(), |it| format!("~/{it}")));
            match first {
                "cd" => dir = path,
                _ if name.is_some() || is_dotenv(&path) => {
                    files.push((path, name.map_or(Use::Loaded, Use::Assigned)))
                }
                "." | "source" if index == 0 => files.push((path, Use::Loaded)),
                "export" | "eval" | "env" if rest[0] == "$" => files.push((path, Use::Loaded)),
                _ if PRINTERS.contains(&first) && index < 8 && !word.starts_with(['-', '>']) => {
                    files.push((path, Use::Printed))
                }
                _ => {}
            }
        }
    }
    files
}

/// The variables that a command names, and may fill with a secret that only its shell will know.
pub fn filled_by<'a>(command: &'a str, named: &[String]) -> Vec<&'a str> {
    let may_fill = ["(", "`", "read ", "source ", ". "].iter().any(|it| command.contains(it));
    let is_variable = |name: &&str| {
        name.starts_with(|it: char| it.is_ascii_alphabetic())
            && (named.iter().any(|it| it == name) || kind_of(name).is_some())
            && (!name.contains(char::is_lowercase)
                || ["$", "${"].iter().any(|it| command.contains(&[it, *name].concat())))
    };
    let start = &command[..if may_fill { command.floor_char_boundary(4096) } else { 0 }];
    let names = start.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(is_variable);
    Vec::from_iter(std::collections::BTreeSet::from_iter(names))
}
