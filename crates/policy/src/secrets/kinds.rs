//! What a name says of its value.

use super::values::{Kind, is_listed};

/// A name that ends in one of these is about a secret, and does not hold it.
const HARMLESS_ENDINGS: &str = "FILE PATH DIR SOCK ID NAME USER USERNAME TYPE MODE METHOD URL URI HOST DOMAIN ENDPOINT \
    PROVIDER BACKEND STORE HELPER COMMAND BINDINGS HEADER HASH DIGEST FINGERPRINT ARN VERSION STRATEGY \
    PREFIX ADDRESS ACCOUNT REGION CHECKSUM";
/// After one of these, a key or a token says where something is.
const HARMLESS_KINDS: &str = "CACHE SORT PARTITION FOREIGN IDEMPOTENCY ROUTING OBJECT S3 GPG PGP HOST SITE \
    NEXT PAGE PAGINATION CONTINUATION SYNC STARTING CHANGE LOCK IMPORT SOCKET";
/// After one of these, a key is a secret.
const SECRET_KINDS: &str = "API SECRET ACCESS PRIVATE SIGNING ENCRYPTION MASTER LICENSE AUTH CLIENT ACCOUNT APP SHARED \
    APPLICATION CONSUMER SUBSCRIPTION ADMIN WRITE HMAC JWT PRESHARED UNSEAL RECOVERY INTEGRATION";

pub fn is_harmless_ending(word: &str) -> bool {
    HARMLESS_ENDINGS.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

/// What a name says of its value, whether it is written `DB_PASSWORD`, `dbPassword` or `db-password`.
pub fn kind_of(name: &str) -> Option<Kind> {
    let mut spaced = String::new();
    for (at, letter) in name.char_indices() {
        // The second is for `DBPass`.
        let starts_word = name[..at].ends_with(char::is_lowercase)
            || name[at..].get(1..).is_some_and(|it| at > 1 && it.starts_with(char::is_lowercase));
        spaced.extend((letter.is_uppercase() && starts_word).then_some('_'));
        spaced.push(letter.to_ascii_uppercase());
    }
    let mut words = Vec::from_iter(spaced.split(['_', '-', '.']).filter(|it| !it.is_empty()));
    words.pop_if(|last| {
        is_listed("DATA BASE VALUE BASE64 B64 HEX STRING TEXT", last) || last.parse::<u32>().is_ok()
    });
    let kind = |at: usize| {
        let (word, before) = (words[at], at.checked_sub(1).map_or("", |it| words[it]));
        let ends = |list: &str| list.split(' ').any(|it| word.ends_with(it));
        match word {
            _ if is_listed(HARMLESS_KINDS, before) && is_listed("KEY TOKEN", word) => None,
            _ if ends(
                "PASSWORD PASSWD PASSPHRASE REQUIREPASS MASTERAUTH STOREPASS KEYPASS SSHPASS BINDPW ROOTPW",
            ) =>
            {
                Some(Kind::Password)
            }
            "PASS" | "PWD" | "PW" if at > 0 || matches!(name, "Pwd" | "pwd" | "pass") => Some(Kind::Password),
            _ if ends("TOKEN SECRET CREDENTIAL CREDENTIALS APIKEY SECRETKEY ACCESSKEY") => Some(Kind::Token),
            "KEY" if is_listed(SECRET_KINDS, before) => Some(Kind::Token),
            "PSK" => Some(Kind::Password),
            "AUTH" if words.len() == 1 => Some(Kind::Token),
            "KEY" | "PAT" | "AUTH" | "SECRETS" | "SALT" if words.len() > 1 => Some(Kind::Maybe),
            _ => None,
        }
    };
    let last = words.len().checked_sub(1)?;
    let kind = kind(last).or_else(|| (0..last).find_map(kind).and(Some(Kind::Maybe)))?;
    let is_harmless = is_harmless_ending(words[last])
        || words.iter().any(|it| is_listed("PUBLIC PUBLISHABLE STARSHIP", it))
        || name.starts_with("GIT_CONFIG_KEY_")
        || name.starts_with("__tm");
    (!is_harmless).then_some(kind)
}
