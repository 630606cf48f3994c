use term::screen::{Screen, Size};

use super::*;

const VALUE: &str = "s3cr3t/Value+with=odd&chars";

fn secrets(variables: &[(&str, &str)]) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.learn(variables.iter().flat_map(|(name, value)| in_variable(name, value, &[])));
    secrets
}

pub fn in_pieces(mut masker: Masker, bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let (mut masked, mut rest) = (Vec::new(), bytes);
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(random.usize(1..=rest.len().min(12)));
        masked.extend(masker.mask(piece));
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
        // A start that is a word is let through, and can be erased only on its own line.
        let word = value.chars().skip(1).take_while(char::is_ascii_lowercase).count() + 1;
        for (index, letter) in value.chars().enumerate() {
            printed += match random.u8(..12) {
                0 => "\x1b[38;5;208m",
                1 => "\x1b(B\x1b[m",
                2 if index > word.max(3) => "\r\n",
                _ => "",
            };
            printed.push(letter);
        }
        printed += "\x1b[0m after";
        let mut known = Secrets::default();
        known.learn([Secret { name: "API_KEY".into(), value }]);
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
    assert_eq!(masker.mask(b"a s3"), b"a s3");
    assert_eq!(masker.hold_time(), None);
    assert_eq!(masker.mask(b"cr3t"), b"");
    assert!(masker.hold_time().is_some());
    assert_eq!(masker.release(), b"cr3t");
    let rest = masker.mask(format!("{}\n", &VALUE[6..]).as_bytes());
    assert_eq!(rest, format!("{}<secret:TOKEN>\n", "\x08 \x08".repeat(6)).as_bytes());
}

#[test]
fn a_name_says_whether_its_value_is_a_secret() {
    let is_secret = |name| !in_variable(name, VALUE, &["CHOSEN".into()]).is_empty();
    assert_eq!(
        ["GITHUB_TOKEN", "PGPASSWORD", "aws_secret_access_key", "DB_PASS", "CHOSEN"].map(is_secret),
        [true; 5]
    );
    assert_eq!(
        ["PWD", "SSH_AUTH_SOCK", "TOKEN_FILE", "TOKENIZERS", "KEYBOARD", "GIT_AUTHOR_NAME"].map(is_secret),
        [false; 6]
    );
    assert!(in_variable("TOKEN", "short", &[]).is_empty());
    assert_eq!(in_variable("DATABASE_URL", "pg://me:long-enough@db/x", &[])[0].value, "long-enough");
    let command = "export A_PASS='first one' B_PASS=second-one; C_PASS=$(cat f) D_PASS=joined-to$x; set -gx E_PASS third-one";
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
fn no_secret_is_forgotten() {
    let mut secrets = Secrets::default();
    secrets.learn(typed("tiger-lily"));
    secrets.learn((0..3000).filter_map(|number| typed(&format!("{number}-flood"))));
    assert_eq!(secrets.mask("tiger-lily 0-flood 2999-flood"), ["<secret:PASSWORD>"; 3].join(" "));
}

#[test]
fn only_a_value_that_looks_like_a_secret_is_learnt() {
    let learnt =
        |(name, value)| Vec::from_iter(in_variable(name, value, &[]).into_iter().map(|it| it.value)).concat();
    for ordinary in [
        ("POSTGRES_PASSWORD", "postgres"),
        ("DATABASE_URL", "postgres://postgres:postgres@db/app"),
        ("CACHE_KEY", "node_modules"),
        ("AUTH_STRATEGY", "database"),
        ("SESSION_KEY", "connect.sid"),
        ("JWT_SECRET", "change-me-later"),
        ("REFRESH_TOKEN", "86400000"),
        ("SIGNING_KEY", "certs/signing.pem"),
        ("OAUTH_TOKEN", "https://login.shop.test/token"),
    ] {
        assert_eq!(learnt(ordinary), "", "{ordinary:?}");
    }
    let value = ["Zq8xV2mK", "9pLw4Rt7"].concat();
    for (name, around) in [
        ("BROKER", "amqp://app:@@@mq/"),
        ("DB", "Server=db;Password=@@;Encrypt=true"),
        ("DSN", "host=db password=@@ sslmode=require"),
        ("FEED", "https://shop.test/feed?api_key=@@&page=2"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=@@,x-set=main"),
        ("EXTRA", "Authorization=Bearer%20@@"),
    ] {
        let mut known = Secrets::default();
        known.learn(in_variable(name, &around.replacen("@@", &value, 1), &[]));
        assert_eq!(known.mask(&value), format!("<secret:{name}>"));
    }
}

#[test]
fn files_of_each_kind_give_their_secrets() {
    let value = ["Zq8xV2mK", "9pLw4Rt7"].concat();
    for file in [
        "# keys\r\nexport A_TOKEN=\"@@\" # mine\r\nPORT=3000\r\n",
        "A_TOKEN = @@ # mine",
        "[default]\naws_secret_access_key = @@\n",
        "machine shop.test login me password @@",
        "machine shop.test login me password\u{A0}@@\u{A0}\n",
        "---\nBUNDLE_GEMS__SHOP__TEST: \"me:@@\"\n",
        "https://me:@@@git.shop.test\n",
        "db:5432:*:me:@@\n",
        "A_TOKEN=@@\rPORT=3000\r",
        "users:\n- user:\n    token: @@\n",
        &format!(r#"{{"auths":{{"shop.test":{{"auth":"{}"}}}}}}"#, STANDARD.encode(format!("me:{value}"))),
    ] {
        let found = in_file(&file.replacen("@@", &value, 1), &[]);
        assert!(found.iter().any(|it| it.value == value), "{file}");
    }
    let loaded =
        loaded_by("cd app && . ./vars; export A_KEY=\"$(cat key)\"; grep . notes; cat ../.env.local");
    let expected =
        [("app/vars", Use::Loaded), ("app/key", Use::Assigned("A_KEY")), ("app/../.env.local", Use::Loaded)];
    assert!(expected.iter().all(|(path, name)| loaded.contains(&(path.into(), *name))), "{loaded:?}");
    assert!(loaded.contains(&("app/notes".into(), Use::Printed)));
}

#[test]
fn a_short_secret_is_not_found_inside_a_word() {
    let mut known = Secrets::default();
    known.learn(typed("postgres"));
    let text = b"/usr/lib/postgresql mypostgres postgres_data -U postgres\r\n";
    for seed in 0..50 {
        let mut screen = Screen::new(Size::DEFAULT, 0);
        screen.feed(&in_pieces(
            Masker::for_terminal(known.clone()),
            text,
            &mut fastrand::Rng::with_seed(seed),
        ));
        assert_eq!(
            screen.text().trim_end(),
            "/usr/lib/postgresql mypostgres postgres_data -U <secret:PASSWORD>"
        );
    }
}

#[test]
fn a_typed_word_is_not_found_in_a_path_or_the_name_of_a_file_or_host() {
    let mut known = Secrets::default();
    known.learn(["postgres", "hunter22"].into_iter().filter_map(typed));
    let names =
        r"/var/lib/@@/data /home/@@ @@/data C:\@@ @@.conf ~/.@@ db.@@.test @@-1 my-@@ app@@@ @@:5432 @@://db";
    let alone = r#"@@ is @@. "@@\n" PASSWORD=@@ app:@@@db app/@@@db @@: wait...@@ -p@@"#;
    let (word, hidden) = ("postgres", "<secret:PASSWORD>");
    let names = names.replace("app@@@", "app@postgres").replace("@@", word);
    for (text, shown) in [
        (names.clone(), names),
        (alone.replace("@@", word), alone.replace("@@", hidden)),
        ("/srv/hunter22/a".into(), format!("/srv/{hidden}/a")),
    ] {
        assert_eq!(known.mask(&text), shown);
        for seed in 0..50 {
            let mut screen = Screen::new(Size { cols: 300, rows: 2 }, 0);
            let masker = Masker::for_terminal(known.clone());
            screen.feed(&in_pieces(masker, text.as_bytes(), &mut fastrand::Rng::with_seed(seed)));
            assert_eq!(screen.text().trim_end(), shown, "seed {seed}");
        }
    }
}

#[test]
fn prompts_and_echoes_are_not_held_back() {
    let mut masker = Masker::for_terminal(secrets(&[("DB_PASSWORD", "postgres-2031-x")]));
    for key in
        "Password: npm_config github_pat_ rubygems_ ASIA token=hello psql postgres https://me@host:8080"
            .bytes()
    {
        assert_eq!(masker.mask(&[key]), [key]);
    }
}

#[test]
fn the_rest_of_a_token_that_comes_late_is_hidden() {
    let mut masker = Masker::for_terminal(Secrets::default());
    let shown =
        [masker.mask(b"token=Zq8xV2mK9pLw4"), masker.release(), masker.mask(b"Rt7Y"), masker.mask(b"b3 ok")];
    assert_eq!(String::from_utf8_lossy(&shown.concat()), "token=<secret:TOKEN> ok");
}

#[test]
fn a_full_screen_program_keeps_its_layout() {
    let known =
        secrets(&[("A_LONG_NAME_FOR_A_TOKEN", "Zq8xV2mK9pLw"), ("TOKEN", VALUE), ("DB_PASS", "hunter22")]);
    let drawn =
        known.mask(&format!("\x1b[?1049h|Zq8xV2mK9pLw|{VALUE}|hunter22|\x1b[?1049l hunter22")).into_owned();
    assert_eq!(
        drawn,
        "\x1b[?1049h|<secret:A_L>|<secret:TOKEN>             |********|\x1b[?1049l <secret:DB_PASS>"
    );
}

#[test]
fn both_halves_of_a_value_that_was_cut_are_hidden() {
    let (mut head, mut tail) = (format!("a {}", &VALUE[..9]), format!("{} b", &VALUE[12..]));
    secrets(&[("TOKEN", VALUE)]).mask_cut(&mut head, &mut tail);
    assert_eq!([head, tail], ["a <secret:TOKEN>", "<secret:TOKEN> b"]);
}

#[test]
fn the_tail_of_an_unknown_key_is_hidden_when_it_comes_a_line_at_a_time() {
    let mut random = fastrand::Rng::with_seed(1);
    let lines = [64, 64, 64, 24].map(|width| String::from_iter((0..width).map(|_| random.alphanumeric())));
    for (last, is_shown) in [("-----END PRIVATE KEY-----", false), ("-----END CERTIFICATE-----", true)] {
        let mut masker = Masker::for_terminal(Secrets::default());
        let pieces = lines.iter().map(String::as_str).chain([last]).flat_map(|line| [line, "\r\n"]);
        let mut shown = Vec::from_iter(pieces.flat_map(|piece| masker.mask(piece.as_bytes())));
        shown.extend(masker.mask_last(b""));
        let shown = String::from_utf8(shown).unwrap();
        assert!(lines.iter().all(|line| shown.contains(line) == is_shown), "{shown}");
    }
}

#[test]
fn a_key_that_was_cut_short_is_hidden_and_another_with_its_prefix_is_not() {
    let key = ["Zq8xV2mK9pLw", "4Rt7Hn3bYc6dFj1s"].concat();
    let known = secrets(&[("A_TOKEN", &key)]);
    assert_eq!(known.mask(&format!("is {}...", &key[..20])), "is <secret:A_TOKEN>...");
    assert_eq!(known.mask(&key[..16]), "<secret:A_TOKEN>");
    let header = STANDARD.encode(r#"{"alg":"HS256","typ":"JWT"}"#);
    assert_eq!(secrets(&[("A_TOKEN", &format!("{header}.{key}"))]).mask(&header), header);
    for text in [format!("is {}...", &key[..8]), format!("is {}other", &key[..20])] {
        assert_eq!(known.mask(&text), text);
    }
}

#[test]
fn a_private_key_that_says_it_is_an_example_is_left_alone() {
    let (label, line) = (["PRIVATE", "KEY-----"].join(" "), "QUJD".repeat(14));
    let text = format!("-----BEGIN {label}\n{line}QUJD\n{line}EXAMPLE\n-----END {label}\n");
    assert_eq!(Secrets::default().mask(&text), text);
}
