//! fish 3 and 4. It keeps no line that begins with a space in its history.

use super::{Family, Start, Startup};

pub struct Fish;

impl Family for Fish {
    fn start(&self, launch: &mut Startup, start: &Start) {
        launch.args.extend((!start.rc).then(|| "--no-config".into()));
        launch.args.extend(start.login.then(|| "--login".into()));
        launch
            .args
            .extend(["-i", "--init-command", &format!("source {}", quote(start.hooks))].map(Into::into));
    }

    fn assign(&self, name: &str, value: &str) -> String {
        format!("set -g {name} {}\n", quote(value))
    }

    fn export(&self, name: &str, value: &str) -> String {
        format!("set -gx {name} {}\n", quote(value))
    }

    fn unset_if(&self, name: &str, value: &str) -> String {
        format!("test \"${name}\" = {}; and set -e {name}\n", quote(value))
    }

    fn if_in(&self, dir: &str, then: &str) -> String {
        format!("test \"$PWD\" != {}; or {then}", quote(dir))
    }

    fn mend_path(&self) -> &'static str {
        include_str!("../hooks/path.fish")
    }

    fn if_not_utf8(&self, name: &str, then: &str) -> String {
        format!("string match -qir '^(C|POSIX|)$|utf' -- \"${name}\"; or {then}")
    }

    fn wide_ps(&self) -> &'static str {
        "functions -q ps; or function ps; env COLUMNS=10000 ps $argv; end\n"
    }

    fn hooks(&self) -> &'static str {
        include_str!("../hooks/hooks.fish")
    }

    /// fish's own `read` would put each line through its editor, so sh does the reading.
    fn bootstrap(&self, key: &str) -> String {
        format!(
            " set -g __tmcp_reader 'printf \"\\033]7331;%s;send\\007\" $0 >/dev/tty; \
             while IFS= read -r l && [ \"$l\" != \" :\" ]; do case $l in \" : \"*) printf %b \"${{l#???}}\";; esac; done'; \
             eval (/bin/sh -c $__tmcp_reader {key} | string collect)\n"
        )
    }

    fn trigger(&self) -> &'static str {
        " eval $__tm\n"
    }
}

fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}
