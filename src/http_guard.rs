//! The header checks of our two HTTP servers: MCP and the live page.
//!
//! A web page reaches a local port either from its own origin, which the browser names in `Origin`,
//! or by pointing its own domain at this machine (DNS rebinding), which shows in `Host`.
//!
//! MCP serves any client, so it accepts [`AllowedHosts`]. The live page serves only its own script, so it
//! requires [`is_same_origin_localhost`].

use std::net::IpAddr;

use axum::http::header::{AUTHORIZATION, HOST, HeaderMap, HeaderName, ORIGIN};
use axum::http::uri::Authority;
use subtle::ConstantTimeEq;
use term::error::{Error, Result};

/// Whether the request carries `token`. The time taken does not reveal how much of a guess is right.
pub fn has_token(headers: &HeaderMap, token: &str) -> bool {
    let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    header.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer") && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
    })
}

/// Whether `Host` is spelled exactly `127.0.0.1` or `localhost`, and any `Origin` is that same host.
/// Any port is accepted, so that `ssh -L` works.
pub fn is_same_origin_localhost(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(HOST).and_then(|host| host.to_str().ok()) else { return false };
    let Some(address) = HostPort::parse(host) else { return false };
    ["127.0.0.1", "localhost"].iter().any(|&name| address.host == name && host.starts_with(name))
        && headers.get(ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
}

/// Loopback, and the hosts and origins that the user added.
pub struct AllowedHosts {
    /// Off loopback, a port mapping or NAT hides the address that a client dials. Accepting any IP
    /// address is safe, because only a domain can be rebound.
    any_address: bool,
    hosts: Vec<HostPort>,
    origins: Vec<Origin>,
}

/// A host in lower case and without brackets, and its port if one is written.
#[derive(Debug, Clone, PartialEq, Eq)]
struct HostPort {
    host: String,
    port: Option<u16>,
}

/// The port is left out if it is the scheme's default, as browsers do.
#[derive(Debug, PartialEq, Eq)]
struct Origin {
    scheme: String,
    address: HostPort,
}

impl HostPort {
    fn parse(text: &str) -> Option<Self> {
        if text.contains(['@', '*']) {
            return None;
        }
        let authority: Authority = text.parse().ok()?;
        let port = match text.strip_prefix(authority.host())? {
            "" => None,
            rest => Some(rest.strip_prefix(':')?.parse().ok()?),
        };
        let host = authority.host().trim_matches(['[', ']']).to_ascii_lowercase();
        (!host.is_empty()).then_some(Self { host, port })
    }

    fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
    }
}

impl Origin {
    fn parse(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let scheme = scheme.to_ascii_lowercase();
        let mut address = HostPort::parse(rest.trim_end_matches('/'))?;
        address.port.take_if(|port| matches!((scheme.as_str(), *port), ("http", 80) | ("https", 443)));
        Some(Self { scheme, address })
    }
}

impl AllowedHosts {
    pub fn new(is_local: bool, hosts: &[String], origins: &[String]) -> Result<Self> {
        Ok(Self {
            any_address: !is_local,
            hosts: parse_all(
                hosts,
                HostPort::parse,
                "--allow-host",
                "mcp.example.com or mcp.example.com:8080",
            )?,
            origins: parse_all(origins, Origin::parse, "--allow-origin", "https://app.example.com")?,
        })
    }

    pub fn add_host(&mut self, name: &str) {
        self.hosts.extend(HostPort::parse(name));
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), String> {
        let refusal = |what, flag| {
            format!("This server does not answer to that {what}. Start it with {flag} if it should.")
        };
        let host = single_value(headers, HOST).and_then(|host| self.host(host));
        let host = host.ok_or_else(|| refusal("Host", "--allow-host NAME"))?;
        if headers.contains_key(ORIGIN)
            && !single_value(headers, ORIGIN).is_some_and(|origin| self.allows_origin(origin, &host))
        {
            return Err(refusal("Origin", "--allow-origin ORIGIN"));
        }
        Ok(())
    }

    /// Parses a `Host` header. None unless it names this server.
    fn host(&self, header: &str) -> Option<HostPort> {
        HostPort::parse(header).filter(|address| {
            let matches =
                |it: &HostPort| it.host == address.host && (it.port.is_none() || it.port == address.port);
            address.is_loopback()
                || (self.any_address && address.host.parse::<IpAddr>().is_ok())
                || self.hosts.iter().any(matches)
        })
    }

    /// Another port of this machine is another origin: any program may serve a page there.
    fn allows_origin(&self, header: &str, host: &HostPort) -> bool {
        Origin::parse(header).is_some_and(|origin| {
            let Origin { scheme, address } = &origin;
            let is_alias = address.is_loopback() && host.is_loopback() && address.port == host.port;
            (scheme == "http" && (address == host || is_alias)) || self.origins.contains(&origin)
        })
    }
}

/// None also for a repeated header, since a proxy might use the other value.
fn single_value(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    let (Some(value), None) = (values.next(), values.next()) else { return None };
    value.to_str().ok()
}

fn parse_all<T>(given: &[String], parse: fn(&str) -> Option<T>, flag: &str, example: &str) -> Result<Vec<T>> {
    let read = |text: &String| {
        parse(text.trim()).ok_or_else(|| {
            Error::invalid(format!("{flag}: cannot use {text:?}. Name each one in full, such as {example}."))
        })
    };
    given.iter().map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(is_local: bool) -> AllowedHosts {
        let hosts = ["Box.example".into(), "one.example:81".into()];
        AllowedHosts::new(is_local, &hosts, &["https://app.example:443/".into()]).unwrap()
    }

    fn headers(pairs: &[(HeaderName, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.clone(), value.parse().unwrap())).collect()
    }

    #[test]
    fn only_the_whole_token_passes() {
        for (value, expected) in [
            ("Bearer t", true),
            ("bearer  t", true),
            ("Bearer tt", false),
            ("Bearer ", false),
            ("Basic t", false),
        ] {
            assert_eq!(has_token(&headers(&[(AUTHORIZATION, value)]), "t"), expected, "{value}");
        }
    }

    #[test]
    fn the_page_is_stricter_than_mcp() {
        assert!(is_same_origin_localhost(&headers(&[(HOST, "localhost:1"), (ORIGIN, "http://localhost:1")])));
        for request in [
            headers(&[(HOST, "LOCALHOST")]),
            headers(&[(HOST, "[::1]:1")]),
            headers(&[(HOST, "127.0.0.1:1"), (ORIGIN, "http://localhost:1")]),
        ] {
            assert!(
                !is_same_origin_localhost(&request) && names(true).check(&request).is_ok(),
                "{request:?}"
            );
        }
    }

    #[test]
    fn a_host_is_ours_only_as_a_whole() {
        for ours in ["localhost", "LOCALHOST:1", "127.0.0.1:80", "[::1]:9", "box.example:5", "one.example:81"]
        {
            assert!(names(true).host(ours).is_some(), "{ours}");
        }
        let lookalikes =
            ["localhost.example", "127.0.0.1.example", "a@localhost", "localhost:x", "a.box.example"];
        for foreign in lookalikes.into_iter().chain(["", ":80", "one.example", "one.example:82"]) {
            assert!(names(true).host(foreign).is_none() && names(false).host(foreign).is_none(), "{foreign}");
        }
    }

    #[test]
    fn any_address_is_ours_only_off_loopback() {
        for address in ["192.0.2.1:8080", "[2001:db8::1]", "0.0.0.0:8080"] {
            assert!(names(true).host(address).is_none() && names(false).host(address).is_some(), "{address}");
        }
    }

    #[test]
    fn an_origin_must_match_in_scheme_host_and_port() {
        let allows = |origin| names(true).allows_origin(origin, &HostPort::parse("127.0.0.1:8080").unwrap());
        for ours in ["http://127.0.0.1:8080", "http://localhost:8080", "https://app.example"] {
            assert!(allows(ours), "{ours}");
        }
        for foreign in ["null", "", "http://localhost:3000", "http://app.example", "https://app.example:444"]
        {
            assert!(!allows(foreign), "{foreign}");
        }
    }
}
