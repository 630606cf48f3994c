//! Tells a secret from ordinary text by its looks.

/// How surely a name says that its value is a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// As `KEY`, which also names what things are looked up by.
    Maybe,
    Token,
    /// A person may have made it up from words.
    Password,
}

/// What people put in a password, and not in a name.
pub const SYMBOLS: [char; 9] = ['!', '#', '%', '^', '*', '+', '@', '$', '&'];
/// For each letter, those that commonly follow it in English and in code.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwy", "aeijlorsuy", "acehiklorstu", "adeilorsu", "abcdefgilmnopqrstvwxy", "aefilorstuy",
    "aehilnorsu", "aeiortu", "abcdefglmnoprstvxz", "es", "eis", "adeilostuy", "abeimopsu", "acdefgiklnopstuvy",
    "abcdfgiklmnoprstuvw", "adehiloprstu", "u", "acdefgiklmnorstuvy", "acehiklopstuwy", "acehiloprstuwy",
    "abcdefgilmnprst", "aeio", "aehinors", "eipt", "nops", "e",
];
/// Pieces of stand-ins, and of the examples that RFCs and vendors publish, in lower case.
const EXAMPLES: &str = "example xxxxx placeholder redacted changeme \
    your_ your- sflkxwrjsmekkf2q mf_9.b5f 2yotnfzfejr1zcsi tgzv3jokf0xg5qx2 4ec39hqlyjwdarjt eby8vdm02xnocqfl \
    16c7e42f292c6912 aqodyxdzejr czzcagrsa3f0 0685bd9184jfhq22 abcd1234 thisisa -0000-0000- \
    geheim$parole rest-of-my-password";
/// Words that make a value a stand-in, unless it is random.
const STAND_INS: &str =
    "your change changeit replace insert here todo dummy fake sample xxx foo bar insecure";
/// Words that a stand-in is made of, as in `my-secret-pw` and `password123`.
const FILLERS: &str = "password passwd passw pass pwd pw secret token api key access refresh auth my the some new \
    old dev test admin root user default local abc rd";

/// How many pairs of neighbouring letters and digits would be odd in a word, and how many there are.
fn oddity(value: &[u8]) -> (usize, usize) {
    let is_odd = |pair: &[u8]| match (pair[0].is_ascii_alphabetic(), pair[1].is_ascii_alphabetic()) {
        (true, true) => {
            let followers = FOLLOWERS[usize::from((pair[0] | 0x20) - b'a')].as_bytes();
            Some(!followers.contains(&(pair[1] | 0x20)) || (pair[0] >= b'a' && pair[1] < b'a'))
        }
        (false, false) => None,
        _ => pair.iter().all(u8::is_ascii_alphanumeric).then_some(true),
    };
    value.windows(2).filter_map(is_odd).fold((0, 0), |(odd, all), it| (odd + usize::from(it), all + 1))
}

pub fn is_random(value: &[u8]) -> bool {
    let (odd, all) = oddity(value);
    odd >= 5 && odd * 5 >= all * 2
}

/// Whether it looks as keys that programs make do, and as no word, hash, id or path does.
pub fn is_generated(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    let first = value.split(['/', '-', '_']).next().unwrap_or_default();
    value.len() >= 16
        && count(u8::is_ascii_uppercase).min(count(u8::is_ascii_lowercase)) >= 3
        && !value.contains(['.', ':', ' '])
        && !is_wordy(first.as_bytes())
        && is_secret(value, Kind::Maybe, false)
}

/// Whether it was made by drumming on the keyboard's middle row, as examples in documents are.
pub fn is_drummed(value: &str) -> bool {
    let count = |letters: &str| value.chars().filter(|it| letters.contains(*it)).count();
    value.len() <= 20
        && count("sghjkl") >= 3
        && !value.contains(char::is_uppercase)
        && count("asdfghjkl") >= 2 * count("qwertyuiopzxcvbnm")
}

/// Whether it reads as words. Text with few letters is neither this nor random.
pub fn is_wordy(value: &[u8]) -> bool {
    let (odd, all) = oddity(value);
    all >= 4 && odd * 10 < all * 3
}

pub fn is_example(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    EXAMPLES.split(' ').any(|it| lower.contains(it))
        || (value.len() >= 32 && value.replace(char::is_alphabetic, "").contains("1234567890"))
        || (value.len() > 1 && value.bytes().all(|it| it == value.as_bytes()[0]))
}

pub fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// Whether `letters` are only fillers, run together.
fn is_filler(letters: &str) -> bool {
    letters.is_empty() || FILLERS.split(' ').any(|it| letters.strip_prefix(it).is_some_and(is_filler))
}

/// A template, a URL, a path, a host or a stand-in.
fn is_ordinary(value: &str, words: &[&str]) -> bool {
    let is_template =
        ["${", "$(", "{{", "%(", "#{", "://", "...", "***", "…"].iter().any(|it| value.contains(it))
            || (value.starts_with(['<', '{', '[', '(', '%']) && value.ends_with(['>', '}', ']', ')', '%']));
    // A key in base64 can begin with a slash too, but hardly ever with a plain word between two.
    let top = value.strip_prefix('/').and_then(|rest| rest.split_once('/')).map_or("", |it| it.0);
    let is_path = ["~/", "./", "../", "arn:"].iter().any(|it| value.starts_with(it))
        || value.get(1..3) == Some(":\\")
        || (top.len() > 2 && top.bytes().skip(1).all(|it| it.is_ascii_lowercase()));
    let is_plain = value.chars().all(|it| it.is_alphanumeric() || "/._-@:$".contains(it));
    let ending = value.rsplit_once('.').map_or("", |it| it.1);
    let is_file =
        value.contains('/') || (!ending.is_empty() && ending.bytes().all(|it| it.is_ascii_lowercase()));
    let has_year =
        value.split(|it: char| !it.is_numeric()).any(|it| it.len() == 4 && ("1940".."2100").contains(&it));
    let is_stand_in = words.iter().any(|it| is_listed(STAND_INS, it))
        || (value.len() < 64 && !has_year && is_filler(&words.concat()));
    is_template
        || is_path
        || is_example(value)
        || (!is_random(value.as_bytes())
            && (is_stand_in || (is_plain && (is_file || value.starts_with('$')))))
}

/// Whether `value` is a secret, under a name of this kind. Unless it `is_setting`, it may be code or prose.
pub fn is_secret(value: &str, kind: Kind, is_setting: bool) -> bool {
    let lower = value.to_lowercase();
    let words = Vec::from_iter(lower.split(|it: char| !it.is_alphabetic()).filter(|it| !it.is_empty()));
    if value.chars().count() < 7 || is_ordinary(value, &words) {
        return false;
    }
    // A short setting has too few pairs to be surely random.
    let is_random = is_random(value.as_bytes())
        || (is_setting && value.len() < 16 && oddity(value.as_bytes()).0 >= 3 && words.len() == 1);
    // Dates, versions and sizes begin with a digit, and have few letters.
    let is_mixed = value.contains(|it: char| it.is_ascii_digit() || SYMBOLS.contains(&it))
        && words.concat().len() >= 4
        && !value.contains(' ');
    let phrase = if value.contains(['_', '.', ':']) { 0 } else { words.len() };
    match kind {
        Kind::Maybe => {
            (is_random && value.len() >= 16) || (is_setting && phrase >= 4 && !value.contains(' '))
        }
        Kind::Token if is_setting => is_random || is_mixed || phrase >= 2,
        Kind::Token => is_random && value.len() >= 12,
        Kind::Password if is_setting => is_random || is_mixed || phrase >= 2 || words.concat().len() >= 18,
        Kind::Password => is_random || is_mixed,
    }
}
