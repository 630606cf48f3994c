//! What keeps an agent's programs apart from the person's, and makes their output readable.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use engine::shell::{LOCALE_CATEGORIES, MULTIPLEXER_FOLDERS, MULTIPLEXER_SIGNS};
use policy::is_same_name;

use super::SessionSpec;
use crate::os::{self, Env};

pub const HISTORY_FILE: &str = "HISTFILE";

/// Changes `env`, but for the variables that the caller gave. A person's shared shell keeps all of theirs.
pub fn make_private(env: &mut Env, spec: &SessionSpec) {
    if !spec.behavior.private_shell {
        return;
    }
    let is_ours = |name: &OsStr| !spec.env.iter().any(|(given, _)| is_same_name(name, given));
    drop_launchers(env, is_ours);
    // A shell that the command starts has no hooks yet, and would add to the person's history or cut it short.
    if spec.command.is_some() && is_ours(HISTORY_FILE.as_ref()) {
        env.insert(HISTORY_FILE.into(), "".into());
    }
    if cfg!(windows) {
        return;
    }
    // A variable such as GPG_TTY would send a program's questions to the terminal that the client is in.
    let is_terminal = |value: &str| value.starts_with("/dev/pts/") || value.starts_with("/dev/ttys");
    let terminals = env.iter_mut().filter(|(name, it)| is_ours(name) && it.to_str().is_some_and(is_terminal));
    terminals.for_each(|(_, value)| value.clear());
    env.retain(|name, _| !is_ours(name) || MULTIPLEXER_SIGNS.iter().all(|(sign, _)| name != *sign));
    // Given a folder that does not exist, tmux turns to the person's. Given this file, it fails.
    let base = os::runtime_dir().unwrap_or("/dev/null".into());
    // A sandbox hides that folder, and puts an empty one over the person's.
    let folders = if spec.sandbox.is_some() { &[] } else { MULTIPLEXER_FOLDERS };
    for (name, folder) in folders.iter().filter(|(name, _)| is_ours(name.as_ref())) {
        env.insert(name.into(), base.join(folder).components().as_path().into());
    }
    for (name, value) in env.iter_mut().filter(|(name, value)| is_ours(name) && !value.is_empty()) {
        let is_locale = name == "LANG" || name == "LC_ALL" || name == "LC_CTYPE";
        // The text of each category comes in its own locale's encoding. That of C is plain ASCII.
        let is_category = LOCALE_CATEGORIES.iter().any(|it| name == *it) && value != "C" && value != "POSIX";
        if is_locale || is_category {
            *value = in_utf8(&value.to_string_lossy(), has_locale).into();
        }
    }
}

/// What a launcher sets for the one program that it starts, after the variable that shows its work.
/// zsh gives every command ARGV0 as its name, nvm refuses npm's prefix, and `npx -y` would answer for
/// every later npx.
#[rustfmt::skip]
const LAUNCHERS: &[(&str, Option<&str>, &[&str])] = &[
    ("ELECTRON_RUN_AS_NODE", None, &["ELECTRON_NO_ATTACH_CONSOLE", "ELECTRON_NO_ASAR"]),
    ("APPIMAGE", None, &["APPDIR", "ARGV0", "OWD"]),
    ("npm_lifecycle_event", Some("npx"), &[
        "npm_command", "npm_lifecycle_script", "npm_execpath", "npm_package_json", "npm_package_name",
        "npm_package_version", "npm_config_yes", "npm_config_package", "npm_config_call", "npm_config_prefix",
        "npm_config_global_prefix", "npm_config_local_prefix", "npm_config_user_agent", "INIT_CWD",
    ]),
];

/// Removes what was set in order to start the client, or us, and would mislead any other program.
fn drop_launchers(env: &mut Env, is_ours: impl Fn(&OsStr) -> bool) {
    let get = |name: &str| env.iter().find(|(it, _)| is_same_name(it, name)).map(|(_, value)| value);
    let used =
        LAUNCHERS.iter().filter(|(sign, value, _)| get(sign).is_some_and(|it| value.is_none_or(|v| it == v)));
    let names = Vec::from_iter(used.flat_map(|(sign, _, others)| others.iter().chain([sign])));
    let image = get("APPIMAGE").and(get("APPDIR")).map(PathBuf::from).filter(|it| it.parent().is_some());
    env.retain(|name, _| !is_ours(name) || !names.iter().any(|it| is_same_name(name, it)));
    // An AppImage puts its own programs and libraries first in every list of folders.
    let Some(image) = image else { return };
    env.retain(|name, value| {
        let all = Vec::from_iter(std::env::split_paths(value));
        let is_given = !is_ours(name) && name != "PATH";
        if is_given || name == "PWD" || !all.iter().any(|it| it.starts_with(&image)) {
            return true;
        }
        let others = all.iter().filter(|it| !it.starts_with(&image) && *it != Path::new(""));
        *value = std::env::join_paths(others).unwrap_or_default();
        !value.is_empty()
    });
}

/// The same language and country in UTF-8 if that is installed, and otherwise the platform's own.
fn in_utf8(locale: &str, exists: fn(&str) -> bool) -> String {
    let (rest, variant) = locale.split_at(locale.find('@').unwrap_or(locale.len()));
    let language = rest.split('.').next().unwrap_or_default();
    let is_utf8 = rest.to_ascii_lowercase().replace('-', "").ends_with("utf8");
    let choices = [locale.into(), format!("{language}.UTF-8{variant}"), format!("{language}.UTF-8")];
    let mut choices = choices.into_iter().skip(usize::from(!is_utf8));
    choices.find(|it| exists(it)).unwrap_or_else(|| os::utf8_locale().into())
}

#[cfg(unix)]
fn has_locale(name: &str) -> bool {
    let Ok(name) = std::ffi::CString::new(name) else { return false };
    // SAFETY: the name ends in a NUL, and a locale is freed only if one was made.
    unsafe {
        let locale = libc::newlocale(libc::LC_CTYPE_MASK, name.as_ptr(), std::ptr::null_mut());
        if !locale.is_null() {
            libc::freelocale(locale);
        }
        !locale.is_null()
    }
}

#[cfg(windows)]
fn has_locale(_name: &str) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_locale_keeps_its_language_if_it_can() {
        let exists = |name: &str| ["de_DE.UTF-8", "sr_RS.UTF-8@latin", "fr_FR.utf8"].contains(&name);
        for (given, wanted) in [
            ("de_DE.ISO-8859-1", "de_DE.UTF-8"),
            ("de_DE@euro", "de_DE.UTF-8"),
            ("sr_RS@latin", "sr_RS.UTF-8@latin"),
            ("fr_FR.utf8", "fr_FR.utf8"),
            ("ja_JP.eucJP", os::utf8_locale()),
            ("it_IT.UTF-8", os::utf8_locale()),
            ("POSIX", os::utf8_locale()),
        ] {
            assert_eq!(in_utf8(given, exists), wanted);
        }
    }
}
