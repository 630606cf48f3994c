//! Which hosts the proxy may connect to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use crate::os::Env;
use crate::sandbox::domain::Domain;

#[derive(Debug)]
pub struct Allowlist(pub(in crate::sandbox) Vec<Domain>);

impl Allowlist {
    /// `*.example.com` is every name below example.com, and not example.com itself.
    pub(super) fn allows(&self, host: &str) -> bool {
        let is_name = host.parse::<IpAddr>().is_err();
        self.0.iter().any(|Domain(entry)| match entry.strip_prefix('*') {
            Some(suffix) => is_name && host.ends_with(suffix),
            None => host == entry,
        })
    }

    /// Whoever controls a name chooses its address. So an allowed name never gives access to a link-local
    /// address (a cloud's credentials service), and a wildcard, whose names anyone may own, never gives
    /// access to loopback, unless it is `*.localhost`.
    pub(super) fn allows_address(&self, host: &str, address: IpAddr) -> bool {
        let lists = |text: &str| self.0.iter().any(|Domain(entry)| entry == text);
        let address = address.to_canonical();
        let is_link_local = match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        let is_local = address.is_loopback() || address.is_unspecified();
        lists(&address.to_string()) || (!is_link_local && (!is_local || lists(host) || is_localhost(host)))
    }

    pub fn opens_loopback(&self) -> bool {
        self.0.iter().any(|Domain(entry)| {
            is_localhost(entry) || entry.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        })
    }

    /// Points programs at the proxy, replacing any proxy that they had.
    pub fn set_proxy_env(&self, port: u16, env: &mut Env) {
        // Unless the policy opens this machine's loopback, `localhost` means the sandbox's own.
        let direct = if self.opens_loopback() { "" } else { "localhost,127.0.0.1,::1" };
        let url = format!("http://127.0.0.1:{port}");
        for (name, value) in [
            ("http_proxy", url.as_str()),
            ("https_proxy", &url),
            ("all_proxy", &url),
            ("no_proxy", direct),
            ("npm_config_proxy", &url),
            ("npm_config_https_proxy", &url),
        ] {
            env.insert(name.into(), value.into());
            env.insert(name.to_uppercase().into(), value.into());
        }
        env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
    }
}

fn is_localhost(host: &str) -> bool {
    host == "localhost" || host.ends_with(".localhost")
}

pub(super) async fn lookup(host: &str, port: u16) -> std::io::Result<Vec<SocketAddr>> {
    // RFC 6761 gives these names to loopback, but many resolvers would ask DNS.
    if is_localhost(host) {
        return Ok(vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]);
    }
    Ok(tokio::net::lookup_host((host, port)).await?.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowlist(entries: &[&str]) -> Allowlist {
        Allowlist(entries.iter().map(|entry| Domain::parse(entry).unwrap()).collect())
    }

    #[test]
    fn a_name_matches_whole_labels_only() {
        let list = allowlist(&["One.test", "*.two.test", "*.0.1"]);
        for host in ["one.test", "a.two.test", "a.b.two.test"] {
            assert!(list.allows(host), "{host}");
        }
        for host in ["a.one.test", "xone.test", "one.test.x", "two.test", "xtwo.test", "127.0.0.1"] {
            assert!(!list.allows(host), "{host}");
        }
    }

    #[test]
    fn a_local_address_must_be_asked_for() {
        let list = allowlist(&["one.test", "*.two.test", "*.localhost", "169.254.7.7"]);
        for (host, address, allowed) in [
            ("a.two.test", "192.0.2.1", true),
            ("a.two.test", "127.0.0.1", false),
            ("a.two.test", "::ffff:127.0.0.1", false),
            ("a.two.test", "0.0.0.0", false),
            ("one.test", "127.0.0.1", true),
            ("a.localhost", "::1", true),
            ("one.test", "169.254.1.1", false),
            ("one.test", "fe80::1", false),
            ("one.test", "169.254.7.7", true),
        ] {
            assert_eq!(list.allows_address(host, address.parse().unwrap()), allowed, "{host} {address}");
        }
    }
}
