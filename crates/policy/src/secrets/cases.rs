//! Texts with and without secrets, and a token of each format. Each is made up when the test runs.

use super::*;

/// `template` with random text for each `{a9}`.
fn fill(template: &str, random: &mut fastrand::Rng) -> String {
    static BLANK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([ahUldbw])(\d+)\}").unwrap());
    let all = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let filled = BLANK.replace_all(template, |blank: &regex::Captures| {
        let alphabet = match &blank[1] {
            "a" => all.to_owned(),
            "h" => all[..16].to_owned(),
            "U" => all[..36].to_uppercase(),
            "l" => all[..36].to_owned(),
            "d" => all[..10].to_owned(),
            "b" => format!("{all}+/"),
            _ => format!("{all}-_"),
        };
        String::from_iter(
            (0..blank[2].parse().unwrap()).map(|_| char::from(*random.choice(alphabet.as_bytes()).unwrap())),
        )
    });
    filled.replace("{BEGIN}", "BEGIN").replace('⏎', "\n")
}

/// The text as a terminal shows it when it arrives in pieces, and whether any byte was changed.
fn streamed(text: &str, random: &mut fastrand::Rng) -> (String, bool) {
    let text = text.replace('\n', "\r\n");
    let bytes = tests::in_pieces(Masker::for_terminal(Secrets::default()), text.as_bytes(), random);
    let mut screen = term::screen::Screen::new(term::screen::Size { cols: 1000, rows: 10 }, 0);
    screen.feed(&bytes);
    (screen.text(), bytes != text.as_bytes())
}

/// The cases that go wrong, each with what became of it.
fn failures(cases: &str, seed: u64) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut failures = Vec::new();
    for case in cases.lines().filter(|line| !line.starts_with('#')) {
        let marked = fill(&case[2..], &mut random);
        let text = marked.replace(['«', '»'], "");
        let whole = Secrets::default().mask(&text).into_owned();
        let (shown, is_changed) = streamed(&text, &mut random);
        let is_right = if case.starts_with('-') {
            whole == text && !is_changed
        } else {
            // These are known only by what follows them.
            let is_known_late =
                text.contains("@tcp(") || (text.contains("-----END") && !text.contains("BEGIN"));
            let results = if !is_known_late { vec![&whole, &shown] } else { vec![&whole] };
            // A placeholder may be named after the token's prefix.
            let results = Vec::from_iter(results.into_iter().map(|it| replace_placeholders(it, "SECRET")));
            let mut pieces =
                marked.split(['«', '»']).skip(1).step_by(2).flat_map(|it| it.as_bytes().windows(7));
            !pieces.any(|piece| results.iter().any(|it| it.contains(str::from_utf8(piece).unwrap())))
        };
        failures.extend((!is_right).then(|| format!("{case}\n    {whole:?}\n    {shown:?}")));
    }
    failures
}

#[test]
fn secrets_are_hidden_and_ordinary_texts_are_left_alone() {
    let failures = Vec::from_iter((0..3).flat_map(|seed| failures(include_str!("cases.txt"), seed)));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_token_of_each_format_is_hidden() {
    let tokens = "A3-{U6}-{U11}-{U5}-{U5}-{U5} ops_eyJ{b260} p8e-{a32} AGE-SECRET-KEY-1{U58} pat{a14}.{h64} LTAI{a20} \
        sk-ant-admin01-{w93}AA sk-ant-api03-{w93}AA AKCp{a69} cmVmd{a59} ATATT3{w186} AKIA{U16} ABSK{b120}== \
        {a3}8Q~{w34} 4b1d{a38} CLOJARS_{l60} v1.0-{h24}-{h146} dapi{h32} doo_v1_{h64} dop_v1_{h64} dor_v1_{h64} \
        dp.pt.{a43} duffel_live_{w43} dt0c01.{U24}.{U64} EZAK{a54} EZTK{a54} EAAM{a120} FLWSECK_TEST-{h12} \
        FLWPUBK_TEST-{h32}-X FLWSECK_TEST-{h32}-X fo1_{w43} fm2_{b140} fio-u-{w64} AIza{w35} ghu_{a36} ghs_{a36} \
        github_pat_{a22}_{a59} gho_{a36} ghp_{a36} ghr_{a36} glcbt-{a2}_{w20} gldt-{w20} glffct-{w20} glft-{w20} \
        glimt-{w25} glagent-{w50} gloas-{w64} glpat-{w20} glpat-{w40}.{l9} glptt-{h40} GR1348941{w20} glrt-{w20} \
        glrt-t1_{w40}.{l9} glsoat-{w20} _gitlab_session={h32} eyJrIjoi{a90} glc_{b80} glsa_{a32}_{h8} \
        pat.{w22}.{a24}.{a20} {a14}.atlasv1.{w67} HRKU-AA{w58} hf_{a34} api_org_{a34} ico-{a32} s-s4t2ud-{h64} \
        eyJ{a30}.eyJ{w80}.{w43} ZXlKaGJHY2lPaU{a120} lin_api_{a40} NRAK-{U27} ntn_{d11}{a35} npm_{a36} API-{U26} \
        sk-proj-{w156} sk-{a48} sha256~{w43} pplx-{a48} pscale_tkn_{w43} pscale_oauth_{w43} pscale_pw_{w43} \
        PMAK-{h24}-{h34} pnu_{a36} pul-{h40} pypi-AgEIcHlwaS5vcmc{w150} rdme_{l70} rubygems_{h48} tk-us-{w48} \
        SG.{w22}.{w43} xkeysib-{h64}-{a16} sntrys_eyJpYXQiO{b120}_{b43} sntryu_{h64} sm_aat_{a16} sm_pat_{a16} \
        sm_sat_{a16} shippo_live_{h40} shpat_{h32} shpca_{h32} shppa_{h32} shpss_{h32} xapp-1-{U11}-{d13}-{h64} \
        xoxb-{d12}-{d12}-{a24} xoxe.xoxp-1-{U164} xoxe-1-{U146} xoxb-{d11}-{a24} xoxs-{d10}-{d10}-{d10}-{h10} \
        xoxa-2-{a30} xoxp-{d12}-{d12}-{d12}-{h32} sgp_{h16}_{h40} sq0atp-{w22} sk_live_{a24} SK{h32} hvb.{w150} hvs.{w95}";
    let cases = String::from_iter(tokens.split(' ').map(|token| format!("+ got «{token}», then\n")));
    let failures = failures(&cases, 1);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn scrambled_cases_cause_no_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let source = fill(include_str!("cases.txt"), &mut random).replace(['«', '»'], "").into_bytes();
    let noise: [&[u8]; 8] =
        [b"\x1b[?1049h", b"\x1b[?1049l", b"\x1b[1", b" \r", b"\r\n", b"\xff", "é".as_bytes(), b""];
    let mut secrets = Secrets::default();
    secrets.learn(typed("password"));
    for mut masker in [Masker::for_terminal(secrets.clone()), Masker::for_pipe(secrets.clone())] {
        let mut at = 0;
        for _ in 0..8000 {
            at = if at + 80 > source.len() || random.u8(..6) == 0 {
                random.usize(..source.len() - 80)
            } else {
                at
            };
            let length = random.usize(..80);
            let piece = [&source[at..at + length], noise[random.usize(..24).min(7)]].concat();
            at += length;
            masker.mask(&piece);
            in_file(&String::from_utf8_lossy(&piece), &[]);
            match random.u8(..20) {
                0 => drop(masker.release()),
                1 => drop(masker.mask_last(b"")),
                _ => {}
            }
        }
        masker.mask_last(b"");
        assert_eq!(masker.hold_time(), None);
    }
}
