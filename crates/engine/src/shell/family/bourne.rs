//! bash, zsh and sh.

use std::ffi::OsStr;

use super::{Family, Start, Startup};

pub enum Bourne {
    Bash,
    Zsh,
    Posix,
}

impl Family for Bourne {
    fn start(&self, launch: &mut Startup, start: &Start) {
        let load = format!("\\. {}", quote(start.hooks));
        let (rc, login) = (u8::from(start.rc), u8::from(start.login));
        let (front, load_quoted) = (quote(start.front), quote(&load));
        let settings =
            format!("__tmcp_rc={rc} __tmcp_login={login} __tmcp_front={front} __tmcp_load={load_quoted}\n");
        // The variable that we borrow to get in is put back before the user's files see it.
        let restore = |name: &str| match start.env.get(OsStr::new(name)) {
            Some(value) => self.assign(name, &value.to_string_lossy()),
            None => format!("unset {name}\n"),
        };
        match self {
            Self::Bash if start.rc => {
                launch.files.push(("bashrc", settings + include_str!("../hooks/start.bash")));
                launch.args.extend(["--rcfile".into(), start.folder.join("bashrc").into()]);
            }
            // Even with --rcfile, bash reads the system's bashrc.
            Self::Bash => {
                launch.args.push("--norc".into());
                launch.env.insert("PROMPT_COMMAND".into(), format!("unset PROMPT_COMMAND; {load}").into());
            }
            Self::Zsh => {
                let script = restore("ZDOTDIR") + &settings + include_str!("../hooks/start.zsh");
                launch.files.push((".zshenv", script));
                launch.env.insert("ZDOTDIR".into(), start.folder.into());
                launch.args.extend(start.login.then(|| "-l".into()));
            }
            Self::Posix => {
                let script = restore("ENV") + &settings + include_str!("../hooks/start.sh");
                launch.files.push(("shrc", script));
                launch.env.insert("ENV".into(), start.folder.join("shrc").into());
            }
        }
        launch.args.push("-i".into());
    }

    fn assign(&self, name: &str, value: &str) -> String {
        format!("{name}={}\n", quote(value))
    }

    fn export(&self, name: &str, value: &str) -> String {
        format!("\\export {}", self.assign(name, value))
    }

    fn unset_if(&self, name: &str, value: &str) -> String {
        format!("[ \"${{{name}-}}\" != {} ] || \\unset {name}\n", quote(value))
    }

    fn if_in(&self, dir: &str, then: &str) -> String {
        format!("[ \"${{PWD-}}\" != {} ] || {then}", quote(dir))
    }

    fn if_not_utf8(&self, name: &str, then: &str) -> String {
        format!("case ${{{name}-}} in '' | C | POSIX | *[Uu][Tt][Ff]*) ;; *) {then};; esac\n")
    }

    fn wide_ps(&self) -> &'static str {
        r#"{ \alias ps || \typeset -f ps; } >/dev/null 2>&1 ||
\eval 'ps() { if [ -t 1 ]; then \env COLUMNS=10000 ps "$@"; else \command ps "$@"; fi; }'
"#
    }

    fn hooks(&self) -> &'static str {
        match self {
            Self::Bash => concat!(
                include_str!("../hooks/common.sh"),
                include_str!("../hooks/hooks.bash"),
                include_str!("../hooks/windows.bash")
            ),
            Self::Zsh => concat!(include_str!("../hooks/common.sh"), include_str!("../hooks/hooks.zsh")),
            Self::Posix => concat!(include_str!("../hooks/common.sh"), include_str!("../hooks/hooks.sh")),
        }
    }

    fn bootstrap(&self, key: &str) -> String {
        format!(
            " __tmcp_text=; \\printf '\\033]7331;%s;send\\007' {key}; while IFS= \\read -r __tl && \
             [ \"$__tl\" != ' :' ]; do case $__tl in ' : '*) __tmcp_text=$__tmcp_text${{__tl#???}};; esac; done; \
             \\eval \"$(\\printf %b \"$__tmcp_text\")\"\n"
        )
    }

    /// It ends in a line feed, which unlike a carriage return still ends a line after `stty raw`.
    fn trigger(&self) -> &'static str {
        match self {
            // No redirection can silence the trace of an eval that zsh began with `set -x` on.
            Self::Zsh => " __tmcp_had=$-; \\set +x; \\eval \"$__tm\"\n",
            _ => " \\eval \"$__tm\"\n",
        }
    }
}

fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
