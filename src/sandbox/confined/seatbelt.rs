//! A [`View`] as a Seatbelt profile. Pure, so it is tested on every platform.
//!
//! No path is ever part of the profile's text. Each is a parameter, so none needs quoting and none
//! can add a rule.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::view::{Access, View};

const BASE: &str = include_str!("seatbelt.sbpl");

/// On macOS, certificates are verified by these services.
const CERTIFICATES: &str = r#"(allow mach-lookup (global-name "com.apple.trustd" "com.apple.trustd.agent" "com.apple.TrustEvaluationAgent"))"#;

/// IP only. `network*` would open every Unix socket as well, the person's tmux among them.
const ALL_NETWORK: &str = r#"(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.dnssd.service" "com.apple.SystemConfiguration.configd"
                                "com.apple.SystemConfiguration.DNSConfiguration"))"#;

/// There is one loopback for the whole machine, and to Seatbelt any of its addresses is `localhost`.
const LOCAL_PORTS: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"#;

#[derive(Clone, Copy)]
pub enum NetworkAccess {
    All,
    Nothing,
    /// Only this port on loopback.
    Proxy(u16),
    /// Every port of this machine, to listen on or to reach.
    Local,
}

pub struct Profile {
    text: String,
    /// The values of the parameters P0, P1 and so on.
    paths: Vec<PathBuf>,
}

impl Profile {
    pub fn new(view: &View, network_access: NetworkAccess) -> Self {
        let mut profile = Self { text: BASE.into(), paths: Vec::new() };
        // A folder comes before what is in it, so the most specific rule is the last to match.
        for (path, access) in &view.allowed {
            if *access == Access::Write {
                profile.rule("allow file-read* file-write*", "subpath", path);
            } else {
                profile.rule("allow file-read*", "subpath", path);
                profile.rule("deny file-write*", "subpath", path);
            }
        }
        for socket in &view.sockets {
            profile.rule("allow network-outbound", "literal", socket);
        }
        let closed = || view.blocked.iter().chain(&view.private);
        for path in closed() {
            profile.rule("deny file-read* file-write*", "subpath", path);
        }
        for folder in &view.hook_dirs {
            profile.rule("allow file-read*", "subpath", folder);
            profile.rule("deny file-write*", "subpath", folder);
        }
        // Rules match by path, so renaming a parent folder would move files out of a rule's reach.
        let held = view.allowed.keys().filter(|path| view.access(path) == Access::Read).chain(closed());
        let above = held.flat_map(|path| path.ancestors().skip(1));
        for folder in above.filter(|folder| view.access(folder) == Access::Write).collect::<BTreeSet<_>>() {
            profile.rule("deny file-write-unlink", "literal", folder);
        }
        profile.text += &match network_access {
            NetworkAccess::All => format!("{CERTIFICATES}\n{ALL_NETWORK}\n"),
            NetworkAccess::Nothing => String::new(),
            NetworkAccess::Local => format!("{CERTIFICATES}\n{LOCAL_PORTS}\n"),
            NetworkAccess::Proxy(port) => {
                format!("{CERTIFICATES}\n(allow network-outbound (remote tcp \"localhost:{port}\"))\n")
            }
        };
        profile
    }

    fn rule(&mut self, verdict: &str, extent: &str, path: &Path) {
        if self.paths.last().is_none_or(|last| last != path) {
            self.paths.push(path.into());
        }
        self.text += &format!("({verdict} ({extent} (param \"P{}\")))\n", self.paths.len() - 1);
    }

    /// The options of `sandbox-exec`.
    pub fn arguments(self) -> Vec<OsString> {
        let mut arguments = vec!["-p".into(), self.text.into()];
        for (index, path) in self.paths.iter().enumerate() {
            let mut definition = OsString::from(format!("P{index}="));
            definition.push(path);
            arguments.extend(["-D".into(), definition]);
        }
        arguments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn view(project: &str) -> View {
        let at = |rest: &str| Path::new(project).join(rest);
        View {
            allowed: [
                ("/u".into(), Access::Read),
                (project.into(), Access::Write),
                (at(".git/hooks"), Access::Read),
            ]
            .into(),
            blocked: [at("keys/live")].into(),
            private: ["/run/ours".into()].into(),
            hook_dirs: ["/run/ours/1".into()].into(),
            sockets: ["/d.sock".into()].into(),
            ..View::default()
        }
    }

    /// The rules after the base, with each parameter's value in its place.
    fn rules(view: &View, network_access: NetworkAccess) -> Vec<String> {
        let Profile { text, paths } = Profile::new(view, network_access);
        let fill = |text: String, (index, path): (usize, &PathBuf)| {
            text.replace(&format!("(param \"P{index}\")"), &path.to_string_lossy())
        };
        paths.iter().enumerate().fold(text[BASE.len()..].to_owned(), fill).lines().map(Into::into).collect()
    }

    #[test]
    fn rules_go_from_the_general_to_the_specific_to_the_blocked() {
        assert_eq!(
            rules(&view("/u/p"), NetworkAccess::Nothing),
            [
                "(allow file-read* (subpath /u))",
                "(deny file-write* (subpath /u))",
                "(allow file-read* file-write* (subpath /u/p))",
                "(allow file-read* (subpath /u/p/.git/hooks))",
                "(deny file-write* (subpath /u/p/.git/hooks))",
                "(allow network-outbound (literal /d.sock))",
                "(deny file-read* file-write* (subpath /u/p/keys/live))",
                "(deny file-read* file-write* (subpath /run/ours))",
                "(allow file-read* (subpath /run/ours/1))",
                "(deny file-write* (subpath /run/ours/1))",
                "(deny file-write-unlink (literal /u/p))",
                "(deny file-write-unlink (literal /u/p/.git))",
                "(deny file-write-unlink (literal /u/p/keys))",
            ]
        );
    }

    #[test]
    fn no_path_changes_the_text() {
        let arguments = |project| Profile::new(&view(project), NetworkAccess::All).arguments();
        for project in ["/u/\")) (allow default) ;", "/u/back\\slash", "/u/two\nlines", "/u/a=b -D é"] {
            assert_eq!(arguments(project)[1], arguments("/u/p")[1]);
            assert_eq!(arguments(project)[4..6], ["-D", &format!("P1={project}")]);
        }
    }

    #[test]
    fn an_allowlist_opens_the_proxy_and_no_other_address() {
        let mut rules = rules(&View::default(), NetworkAccess::Proxy(4321));
        rules.retain(|rule| rule.contains("remote") || rule.contains("local "));
        assert_eq!(rules, ["(allow network-outbound (remote tcp \"localhost:4321\"))"]);
    }

    #[test]
    fn local_ports_can_be_listened_on_and_no_other_machine_can_be_reached() {
        let rules = rules(&View::default(), NetworkAccess::Local);
        assert!(rules.iter().any(|rule| rule.contains("network-bind network-inbound (local ip")));
        // A filter on the local end would match every outgoing connection.
        let outbound = Vec::from_iter(rules.iter().filter(|rule| rule.contains("network-outbound")));
        assert_eq!(outbound, ["(allow network-outbound (remote ip \"localhost:*\"))"]);
    }

    #[test]
    fn what_the_default_leaves_open_is_denied_by_name() {
        let at = |rule| BASE.find(rule).unwrap();
        assert!(at("\n(deny process-info*)") < at("\n(allow signal process-info* (target same-sandbox))"));
        assert!(BASE.contains("\n(deny system-fcntl (fcntl-command 80 110))"));
    }

    #[test]
    fn brackets_balance() {
        let text = Profile::new(&view("/u/p"), NetworkAccess::All).text;
        let code: String = text.lines().filter(|line| !line.starts_with(';')).collect();
        assert_eq!(code.matches('(').count(), code.matches(')').count());
        assert!(code.starts_with("(version 1)(deny default)"));
    }
}
