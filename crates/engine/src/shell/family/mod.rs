//! What differs between shell languages: a file for each.

mod bourne;
mod fish;
mod powershell;

use std::ffi::OsString;
use std::path::Path;

pub use bourne::Bourne;
pub use fish::Fish;
use policy::Env;
pub use powershell::{PowerShell, quote as quote_for_powershell};

/// Well under the shortest line that any kernel's line mode holds.
const PAYLOAD_LINE: usize = 500;

/// How a shell is to be started.
pub struct Start<'a> {
    pub folder: &'a Path,
    pub env: &'a Env,
    /// The file to evaluate once the user's own have been.
    pub hooks: &'a str,
    pub rc: bool,
    pub login: bool,
    /// [`before_system`] for a login shell, and otherwise empty.
    pub front: &'a str,
}

/// What is added to a shell's launch, and the files to put in its folder first.
#[derive(Default)]
pub struct Startup {
    pub files: Vec<(&'static str, String)>,
    pub args: Vec<OsString>,
    pub env: Env,
}

/// [`super::Dialect`] says what each of these is for.
pub trait Family {
    fn start(&self, launch: &mut Startup, start: &Start);

    /// A line of script that sets a global variable.
    fn assign(&self, name: &str, value: &str) -> String;

    /// A line of script that sets an environment variable.
    fn export(&self, name: &str, value: &str) -> String;

    /// A line of script that removes an environment variable if it has this value.
    fn unset_if(&self, _name: &str, _value: &str) -> String {
        String::new()
    }

    /// A line of script that runs `then` if the shell is in `dir`, as its marks name that.
    fn if_in(&self, dir: &str, then: &str) -> String;

    /// Script that puts `__tmcp_front` back in PATH, if [`Self::start`] cannot see to that.
    fn mend_path(&self) -> &'static str {
        ""
    }

    /// A line of script that runs `then` if a locale variable names another encoding than UTF-8.
    fn if_not_utf8(&self, _name: &str, _then: &str) -> String {
        String::new()
    }

    /// Script that keeps `ps` from cutting its lines at the terminal's edge, which it does with no sign.
    /// COLUMNS is for it alone, since a full-screen program would draw by that too.
    fn wide_ps(&self) -> &'static str {
        ""
    }

    fn hooks(&self) -> &'static str;

    fn bootstrap(&self, key: &str) -> String;

    fn trigger(&self) -> &'static str;

    /// Ctrl+U.
    fn erase_line(&self) -> &'static str {
        "\x15"
    }

    /// Lines for `printf %b`, with every character escaped that any shell, terminal or ssh acts on.
    ///
    /// A relay may die having read half a line. Spaces and each line's end are escaped too, so the other half
    /// is one word that names no command.
    fn encode(&self, script: &str) -> Vec<String> {
        let (mut lines, mut line) = (Vec::new(), String::new());
        let mut characters = script.chars().peekable();
        while let Some(character) = characters.next() {
            let is_last = line.len() >= PAYLOAD_LINE;
            if !is_last
                && (character.is_ascii_alphanumeric()
                    || !character.is_ascii()
                    || "_./+-,:".contains(character))
            {
                line.push(character);
            } else if !is_last && character < '@' && characters.peek().is_some_and(|next| !next.is_digit(8)) {
                line += &format!("\\0{:02o}", character as u8);
            } else {
                character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| line += &format!("\\0{byte:03o}"));
                lines.extend(is_last.then(|| std::mem::take(&mut line)));
            }
        }
        lines.push(line);
        lines
    }

    fn newline(&self) -> &'static str {
        "\n"
    }
}

/// The folders of `path` that come before the system's, each with a colon after it. On macOS the system's
/// profile moves them to the end, which would run Apple's `python3` and `git` in place of the user's.
pub fn before_system(path: &str) -> String {
    let folders = path.split(':').take_while(|folder| !["/usr/bin", "/bin"].contains(folder));
    folders.filter(|folder| !folder.is_empty()).flat_map(|folder| [folder, ":"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_folders_are_those_before_the_systems() {
        let paths = ["/venv:/opt/brew:/usr/bin:/late", "/usr/bin:/bin", "/only", ""];
        assert_eq!(paths.map(before_system), ["/venv:/opt/brew:", "", "/only:", ""]);
    }

    #[test]
    fn the_end_of_a_line_is_one_word_that_ends_in_an_escape() {
        let lines = Bourne::Posix.encode(&"PATH=/x; rm -r é dir\n".repeat(100));
        assert!(lines.len() > 1);
        for line in lines.iter().filter(|line| !line.is_empty()) {
            assert!(!line.contains([' ', '=', ';']), "{line}");
            assert_eq!(line.rsplit('\\').next().map(str::len), Some(4), "{line}");
        }
    }
}
