//! One entry of `allowedDomains`.

use std::net::IpAddr;

/// A host name, an IP address, or `*.` and a name. Always in lower case.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) struct Domain(pub(super) String);

impl Domain {
    pub fn parse(written: &str) -> Result<Self, String> {
        let text = normalize(written.trim());
        if is_host(&text) || text.strip_prefix("*.").is_some_and(is_name) {
            return Ok(Self(text));
        }
        let fix = if text == "*" {
            "to allow every host, set the mode to \"all\""
        } else if !text.is_ascii() {
            "write an international name in its xn-- form"
        } else {
            "write it like example.com or *.example.com, with no scheme, port or path"
        };
        Err(format!("{written:?} is not a domain; {fix}."))
    }
}

impl std::fmt::Display for Domain {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// One spelling for each host: no capitals, no final dot, no brackets round an IPv6 address.
pub(super) fn normalize(host: &str) -> String {
    let bare = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(host);
    match bare.parse::<IpAddr>() {
        Ok(address) => address.to_string(),
        Err(_) => host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase(),
    }
}

pub(super) fn is_host(text: &str) -> bool {
    is_name(text) || text.parse::<IpAddr>().is_ok()
}

fn is_name(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    text.split('.').all(|label| !label.is_empty() && label.bytes().all(is_plain))
}
