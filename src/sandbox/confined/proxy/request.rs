//! What a client asks of the proxy.

use crate::sandbox::domain::{is_host, normalize};

const MAX_HEADERS: usize = 128;
/// The longest name that DNS has.
const MAX_HOST_BYTES: usize = 253;

/// Headers that are for the proxy, or that we write ourselves.
const DROPPED_HEADERS: [&str; 5] =
    ["host", "connection", "keep-alive", "proxy-connection", "proxy-authorization"];

#[derive(Debug, PartialEq, Eq)]
pub struct Request {
    /// Holds only what a host name or an address can, so it is safe to print.
    pub host: String,
    pub port: u16,
    pub is_tunnel: bool,
    /// The first bytes to send to the host.
    pub forward: Vec<u8>,
}

impl Request {
    /// `None` until the head is whole.
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>, &'static str> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let parsed = head.parse(bytes).map_err(|_| "this is an HTTP proxy, and that was not HTTP")?;
        let (httparse::Status::Complete(length), Some(method), Some(target), Some(version)) =
            (parsed, head.method, head.path, head.version)
        else {
            return Ok(None);
        };
        let is_tunnel = method == "CONNECT";
        let mut forward = Vec::new();
        let (host, port) = if is_tunnel {
            split(target, 443)
        } else {
            let url = target.strip_prefix("http://").ok_or("ask for an http:// address, or use CONNECT")?;
            let (authority, path) = url.split_at(url.find(['/', '?']).unwrap_or(url.len()));
            let slash = if path.starts_with('/') { "" } else { "/" };
            // One request a connection: the client's next might be meant for another host.
            let start = format!(
                "{method} {slash}{path} HTTP/1.{version}\r\nHost: {authority}\r\nConnection: close\r\n"
            );
            forward.extend(start.bytes());
            for header in head.headers.iter() {
                if !DROPPED_HEADERS.iter().any(|name| header.name.eq_ignore_ascii_case(name)) {
                    forward.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
                }
            }
            forward.extend(b"\r\n");
            split(authority, 80)
        }
        .ok_or("the request names no valid host and port")?;
        forward.extend(&bytes[length..]);
        Ok(Some(Self { host, port, is_tunnel, forward }))
    }
}

fn split(authority: &str, default_port: u16) -> Option<(String, u16)> {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (normalize(host), port.parse().ok()?),
        _ => (normalize(authority), default_port),
    };
    (host.len() <= MAX_HOST_BYTES && is_host(&host)).then_some((host, port))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Option<(String, u16, String)>, &'static str> {
        let request = Request::parse(text.as_bytes())?;
        Ok(request.map(|request| (request.host, request.port, String::from_utf8(request.forward).unwrap())))
    }

    #[test]
    fn a_tunnel_passes_on_only_what_follows_its_head() {
        let parsed = parse("CONNECT Example.COM.:8443 HTTP/1.1\r\nHost: other\r\n\r\nhello");
        assert_eq!(parsed, Ok(Some(("example.com".into(), 8443, "hello".into()))));
        assert_eq!(parse("CONNECT [0::1]:22 HTTP/1.1\r\n\r\n"), Ok(Some(("::1".into(), 22, "".into()))));
        assert_eq!(parse("CONNECT example.com:443 HTTP/1.1\r\nHo"), Ok(None));
    }

    #[test]
    fn a_plain_request_goes_to_the_host_of_its_address() {
        let parsed =
            parse("PUT http://a.test?q HTTP/1.1\r\nhost: b.test\r\nProxy-Connection: x\r\nA: b\r\n\r\nbody");
        let forward = "PUT /?q HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\nA: b\r\n\r\nbody";
        assert_eq!(parsed, Ok(Some(("a.test".into(), 80, forward.into()))));
    }

    #[test]
    fn an_unclear_host_is_refused() {
        for line in [
            "GET /path",
            "GET ftp://a.test/",
            "GET http://a.test@b.test/",
            "GET http://a.test:80@b.test/",
            "GET http://b.test#.a.test/",
            "GET http:///",
            "CONNECT a.test:99999",
            "CONNECT b.test%00.a.test:443",
            "\u{5}\u{1}",
        ] {
            assert!(parse(&format!("{line} HTTP/1.1\r\n\r\n")).is_err(), "{line}");
        }
    }
}
