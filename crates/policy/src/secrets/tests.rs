use term::screen::{Screen, Size};

use super::*;

const VALUE: &str = "s3cr3t/Value+with=odd&chars";

fn secrets(variables: &[(&str, &str)]) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.learn(variables.iter().filter_map(|(name, value)| in_variable(name, value, &[])));
    secrets
}

fn in_pieces(mut masker: Masker, bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let (mut masked, mut rest) = (Vec::new(), bytes);
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(random.usize(1..=rest.len().min(12)));
        masked.extend(masker.mask(piece.to_vec()));
        rest = after;
    }
    [masked, masker.mask_last(b"")].concat()
}

#[test]
fn a_value_is_found_at_any_split_wrap_and_colour() {
    for seed in 0..2000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let value: String = (0..random.usize(8..60)).map(|_| random.alphanumeric()).collect();
        let mut printed = String::from("before \x1b[1m");
        for (index, letter) in value.chars().enumerate() {
            printed += match random.u8(..12) {
                0 => "\x1b[38;5;208m",
                1 => "\x1b(B\x1b[m",
                2 if index > 3 => "\r\n",
                _ => "",
            };
            printed.push(letter);
        }
        printed += "\x1b[0m after";
        let known = secrets(&[("API_KEY", &value)]);
        for masker in [Masker::for_terminal(known.clone()), Masker::for_pipe(known)] {
            let mut screen = Screen::new(Size::DEFAULT, 0);
            screen.feed(&in_pieces(masker, printed.as_bytes(), &mut random));
            assert_eq!(screen.text(), "before <secret:API_KEY> after", "seed {seed}");
        }
    }
}

#[test]
fn encoded_forms_are_found() {
    let known = secrets(&[("TOKEN", VALUE)]);
    assert_eq!(known.mask(&STANDARD.encode(VALUE)), "<secret:TOKEN>");
    assert_eq!(known.mask(&STANDARD.encode(format!("{VALUE}\n"))), "<secret:TOKEN>");
    assert_eq!(known.mask("?t=s3cr3t%2FValue%2Bwith%3Dodd%26chars&a"), "?t=<secret:TOKEN>&a");
    for user in ["a:", "ab:", "abc:"] {
        assert!(known.mask(&STANDARD.encode(format!("{user}{VALUE}!"))).contains("<secret:TOKEN>"));
    }
    assert_eq!(known.mask(&format!("\x1b]0;{VALUE}\x07")), "\x1b]0;<secret:TOKEN>\x07");
}

#[test]
fn tokens_and_private_keys_are_known_by_their_shape() {
    let line = "QUJD".repeat(16);
    let (begin, end) = (format!("-----BEGIN RSA PRIVATE {}", "KEY-----"), "-----END RSA PRIVATE KEY-----");
    let pgp = |word| format!("-----{word} PGP PRIVATE {}", "KEY BLOCK-----");
    for (text, masked) in [
        (
            format!("{}\n\n{line}\nQQ==\n{}", pgp("BEGIN"), pgp("END")),
            format!("{}\n\n<secret:PRIVATE_KEY>\n{}", pgp("BEGIN"), pgp("END")),
        ),
        (format!("a\nghp_{}\nnext", "a1".repeat(18)), "a\n<secret:GITHUB_TOKEN>\nnext".to_owned()),
        (format!("id=AKIA{}.", "A7".repeat(8)), "id=<secret:AWS_ACCESS_KEY_ID>.".into()),
        (
            format!("{begin}\n{line}\n{line}\nQQ==\n{end}\n{line}"),
            format!("{begin}\n<secret:PRIVATE_KEY>\n{end}\n{line}"),
        ),
        (
            format!("{begin}\n  {line}\n  QQ==\n"),
            format!("{begin}\n  <secret:PRIVATE_KEY>\n  <secret:PRIVATE_KEY>\n"),
        ),
    ] {
        for seed in 0..50 {
            let masker = Masker::for_pipe(Secrets::default());
            let got = in_pieces(masker, text.as_bytes(), &mut fastrand::Rng::with_seed(seed));
            assert_eq!(String::from_utf8_lossy(&got), masked, "seed {seed}");
        }
    }
}

#[test]
fn ordinary_output_is_untouched() {
    let known = secrets(&[("TOKEN", VALUE), ("DB_PASSWORD", "12345678")]);
    let numbers: String = (1..200).map(|it| format!("{it}\r\n")).collect();
    let names = "task-runner npm_config_cache ASIA_PACIFIC 550e8400-e29b-41d4-a716-446655440000 s3cr3t \r";
    for text in [
        include_str!("../../../../Cargo.lock"),
        include_str!("../../../../package-lock.json"),
        &numbers,
        names,
    ] {
        let masker = Masker::for_terminal(known.clone());
        assert!(in_pieces(masker, text.as_bytes(), &mut fastrand::Rng::with_seed(1)) == text.as_bytes());
    }
}

#[test]
fn held_text_is_released_and_its_rest_still_masked() {
    let mut masker = Masker::for_terminal(secrets(&[("TOKEN", VALUE)]));
    assert_eq!(masker.mask(b"a s3".to_vec()), b"a s3");
    assert_eq!(masker.hold_time(), None);
    assert_eq!(masker.mask(b"cr3t".to_vec()), b"");
    assert!(masker.hold_time().is_some());
    assert_eq!(masker.release(), b"cr3t");
    let rest = masker.mask(format!("{}\n", &VALUE[6..]).into());
    assert_eq!(rest, format!("{}<secret:TOKEN>\n", "\x08 \x08".repeat(6)).as_bytes());
}

#[test]
fn a_name_says_whether_its_value_is_a_secret() {
    let is_secret = |name| in_variable(name, "long-enough", &["CHOSEN".into()]).is_some();
    assert_eq!(
        ["GITHUB_TOKEN", "PGPASSWORD", "aws_secret_access_key", "DB_PASS", "CHOSEN"].map(is_secret),
        [true; 5]
    );
    assert_eq!(
        ["PWD", "SSH_AUTH_SOCK", "TOKEN_FILE", "TOKENIZERS", "KEYBOARD", "GIT_AUTHOR_NAME"].map(is_secret),
        [false; 6]
    );
    assert!(in_variable("TOKEN", "short", &[]).is_none());
    assert_eq!(in_variable("DATABASE_URL", "pg://me:long-enough@db/x", &[]).unwrap().value, "long-enough");
    let command = "export A_KEY='first one' B_KEY=second-one; C_KEY=$(cat f) D_KEY=joined-to$x; set -gx E_KEY third-one";
    let values = Vec::from_iter(assigned_in(command, &[]).into_iter().map(|it| it.value));
    assert_eq!(values, ["first one", "second-one", "third-one"]);
}

#[test]
fn clones_share_what_any_of_them_learns() {
    let mut one = Secrets::default();
    let mut other = one.clone();
    assert!(one.learn(typed("tiger-lily")));
    assert_eq!(other.mask("a tiger-lily"), "a <secret:PASSWORD>");
    // Each session must hear of it once, to mask what its screen already shows.
    assert!(other.learn(typed("tiger-lily")));
    assert!(!other.learn(typed("tiger-lily")));
}

#[test]
fn a_flood_of_secrets_leaves_those_of_the_environment() {
    let mut secrets = Secrets::default();
    secrets.learn_environment(&Env::from([("API_TOKEN".into(), "from-the-start".into())]), &[]);
    for round in 0..2 {
        secrets.learn((0..MAX_SECRETS).filter_map(|number| typed(&format!("{number}-flood-{round}"))));
    }
    assert_eq!(secrets.mask("from-the-start"), "<secret:API_TOKEN>");
}
