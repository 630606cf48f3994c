//! Tokens that are known by their prefix, and private keys.

use std::ops::Range;

use super::hit::{Hit, MAX_JUDGED_BYTES, State};
use super::values::{is_example, is_random, is_wordy};
use super::visible::Text;

/// A name; its prefixes; the least and most bytes that follow; what may be among those beside letters and
/// digits; and what must be. A prefix that begins with `.`, `:` or a digit and `Q` is in mid-token.
type Format = (&'static str, &'static str, usize, usize, &'static str, &'static str);

const ANY: usize = usize::MAX;
#[rustfmt::skip]
pub const FORMATS: &[Format] = &[
    ("1PASSWORD_KEY", "A3-", 36, 37, "-", "-"), ("1PASSWORD_TOKEN", "ops_eyJ", 40, ANY, "+/=_-", ""),
    ("ADOBE_SECRET", "p8e-", 32, 32, "_-", ""), ("AGE_KEY", "AGE-SECRET-KEY-1", 58, 58, "", ""),
    ("AIRTABLE_TOKEN", "pat", 79, 79, ".", "."), ("ALIBABA_KEY", "LTAI", 20, 20, "", ""),
    ("API_KEY", "sk-", 32, ANY, "_-", ""), ("API_KEY", "gsk_ xai- pplx- r8_ nvapi- tvly- lsv2_ pcsk_", 32, ANY, "_-", ""),
    ("ARTIFACTORY_KEY", "AKCp cmVmd", 59, 69, "", ""), ("ATLASSIAN_TOKEN", "ATATT3 ATCTT3", 40, ANY, "_-=", ""),
    ("AUTHRESS_KEY", ".acc_ .acc-", 41, ANY, "+/=._-", "."), ("AWS_ACCESS_KEY_ID", "AKIA ASIA ABIA ACCA", 16, 16, "", ""),
    ("AWS_ACCESS_KEY_ID", "A3T", 17, 17, "", ""), ("AWS_BEDROCK_KEY", "ABSK bedrock-api-key-", 100, ANY, "+/=", ""),
    ("AZURE_SECRET", "7Q~ 8Q~", 31, 34, "_~.-", ""), ("CLOJARS_TOKEN", "CLOJARS_", 60, 60, "", ""),
    ("CLICKHOUSE_KEY", "4b1d", 38, 38, "", ""), ("CLOUDFLARE_KEY", "v1.0-", 171, 171, "-", ""),
    ("DATABRICKS_TOKEN", "dapi", 32, 34, "-", ""), ("DIGITALOCEAN_TOKEN", "doo_v1_ dop_v1_ dor_v1_", 64, 64, "", ""),
    ("DOCKER_TOKEN", "dckr_pat_ dckr_oat_", 24, ANY, "_-", ""), ("DOPPLER_TOKEN", "dp.pt. dp.st. dp.ct. dp.sa.", 40, ANY, "._-", ""),
    ("DUFFEL_TOKEN", "duffel_test_ duffel_live_", 43, 43, "_-=", ""), ("DYNATRACE_TOKEN", "dt0c01.", 89, 89, ".", ""),
    ("EASYPOST_TOKEN", "EZAK EZTK", 54, 54, "", ""), ("FACEBOOK_TOKEN", "EAAM EAAC", 100, ANY, "", ""),
    ("FLUTTERWAVE_KEY", "FLWSECK- FLWSECK_TEST- FLWPUBK_TEST-", 12, 34, "-", ""), ("FLY_TOKEN", "fo1_ fm1a_ fm1r_ fm2_", 43, ANY, "+/=_-", ""),
    ("FRAMEIO_TOKEN", "fio-u-", 64, 64, "_-=", ""), ("GITHUB_TOKEN", "ghp_ gho_ ghu_ ghs_ ghr_", 30, ANY, "", ""),
    ("GITHUB_TOKEN", "github_pat_", 50, ANY, "_", ""), ("GITLAB_SESSION", "_gitlab_session=", 32, 32, "", ""),
    ("GITLAB_TOKEN", "glpat- glcbt- gldt- glffct- glft- glimt- glagent- gloas- glptt- glrt- glsoat- GR1348941", 20, ANY, "._-", ""),
    ("GOOGLE_API_KEY", "AIza", 35, 35, "_-", ""), ("GOOGLE_TOKEN", "ya29. GOCSPX- 1//0", 28, ANY, "._-", ""),
    ("GRAFANA_TOKEN", "eyJrIjoi glc_ glsa_", 32, ANY, "+/=_", ""), ("HARNESS_KEY", "pat. sat.", 68, 68, "._-", "."),
    ("HEROKU_KEY", "HRKU-", 36, ANY, "_-", ""), ("HUGGING_FACE_TOKEN", "hf_ api_org_", 34, 40, "", ""),
    ("INFRACOST_TOKEN", "ico-", 32, 32, "", ""), ("INTRA42_SECRET", "s-s4t2ud- s-s4t2af-", 64, 64, "", ""),
    ("JWT", "eyJ", 40, ANY, "._-", ".ey"), ("JWT", "ZXlKaGJHY2lPaU ZXlKMGVYQWlPaU ZXlKcmFXUWlPaU", 40, ANY, "+/=_-", ""),
    ("LINEAR_KEY", "lin_api_", 40, 40, "", ""), ("NEW_RELIC_KEY", "NRAK- NRII- NRJS-", 19, 32, "-", ""),
    ("NOTION_TOKEN", "ntn_", 46, 46, "", ""), ("NPM_TOKEN", "npm_", 36, ANY, "", ""),
    ("OCTOPUS_KEY", "API-", 26, 32, "", ""), ("OPENSHIFT_TOKEN", "sha256~", 43, 43, "_-", ""),
    ("PLANETSCALE_TOKEN", "pscale_tkn_ pscale_oauth_ pscale_pw_", 32, 64, "=._-", ""), ("POSTMAN_KEY", "PMAK-", 59, 59, "-", ""),
    ("PREFECT_KEY", "pnu_ pnb_", 36, 36, "", ""), ("PULUMI_TOKEN", "pul-", 40, 40, "", ""),
    ("PASSWORD_HASH", ":$1$ :$5$ :$6$ :$y$ :$2a$ :$2b$ :$2y$ :$apr1$", 28, ANY, "$./=", ""),
    ("AWS_SESSION_TOKEN", "IQoJb3JpZ2lu FwoGZXIvYXdz", 100, ANY, "+/=", ""), ("DOCKER_CONFIG", "eyJhdXRocyI6 ewoJImF1dGhz", 60, ANY, "+/=", ""),
    // A database's URL, and the first line of a PEM file, in base64.
    ("DATABASE_URL", "cG9zdGdyZXM6Ly cG9zdGdyZXNxbD cG9zdGdyZXNxbCt bXlzcWw6Ly bW9uZ29kYjov bW9uZ29kYitzcnY6 cmVkaXM6Ly cmVkaXNzOi8v", 32, ANY, "+/=", ""),
    ("PRIVATE_KEY", "LS0tLS1CRUdJTiBQUklWQVRF LS0tLS1CRUdJTiBSU0EgUFJJ LS0tLS1CRUdJTiBFQyBQUklW LS0tLS1CRUdJTiBPUEVOU1NI", 60, ANY, "+/=", ""),
    ("PYPI_TOKEN", "pypi-AgE", 50, ANY, "_-", ""), ("README_KEY", "rdme_", 70, 70, "", ""),
    ("RUBYGEMS_KEY", "rubygems_", 48, 48, "", ""), ("SCALINGO_TOKEN", "tk-us-", 48, 48, "_-", ""),
    ("SENDGRID_KEY", "SG.", 66, 67, "=._-", ""), ("BREVO_KEY", "xkeysib-", 81, 81, "-", ""),
    ("SENTRY_TOKEN", "sntrys_ sntryu_", 64, ANY, "+/=_", ""), ("SETTLEMINT_TOKEN", "sm_aat_ sm_pat_ sm_sat_", 16, 16, "", ""),
    ("SHIPPO_TOKEN", "shippo_live_ shippo_test_", 40, 40, "", ""), ("SHOPIFY_TOKEN", "shpat_ shpca_ shppa_ shpss_", 32, 32, "", ""),
    ("SLACK_TOKEN", "xoxa- xoxb- xoxe- xoxe. xoxo- xoxp- xoxr- xoxs- xapp-", 10, ANY, ".-", ""), ("SONAR_TOKEN", "squ_ sqp_ sqa_", 40, 40, "", ""),
    ("SOURCEGRAPH_TOKEN", "sgp_", 40, 57, "_", ""), ("SQUARE_TOKEN", "sq0atp- sq0csp-", 22, 60, "_-", ""), ("SQUARE_TOKEN", "EAAA", 60, 60, "_-", ""),
    ("STRIPE_KEY", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", 10, ANY, "", ""), ("SUPABASE_KEY", "sbp_ sb_secret_", 30, ANY, "_-", ""),
    ("TAILSCALE_KEY", "tskey-", 30, ANY, "-", ""), ("TELEGRAM_TOKEN", ":AA", 33, 33, "_-", ""),
    ("TERRAFORM_TOKEN", ".atlasv1.", 60, ANY, "=_-", ""), ("TWILIO_KEY", "SK", 32, 32, "", ""),
    ("VAULT_TOKEN", "hvs. hvb. hvr.", 24, ANY, "_-", ""),
    ("WEBHOOK", "hooks.slack.com/ discord.com/api/webhooks/ .webhook.office.com/", 44, ANY, "+/@_-", "/"),
];

/// A token that has this much of its body is worth waiting for.
const MIN_OPEN_BYTES: usize = 8;
/// The shortest run of base64 that counts as a whole line of a private key.
const MIN_KEY_LINE: usize = 40;
/// The most text before a key's first line, which leaves room for its headers, and between two lines.
const MAX_KEY_HEADER: usize = 120;
const MAX_KEY_GAP: usize = 24;
const MAX_KEY_BYTES: usize = 16 << 10;

/// The token with this `prefix` at `at`.
pub fn token(text: &Text, at: usize, prefix: &str, format: &Format) -> Option<Hit> {
    let &(name, _, least, most, extra, needed) = format;
    let fits = |byte: u8| byte.is_ascii_alphanumeric() || extra.as_bytes().contains(&byte);
    let from = at + prefix.len();
    let is_short = text[from..].iter().take(least.min(MIN_OPEN_BYTES)).any(|it| !fits(*it));
    let is_infix = prefix.starts_with(['.', ':', '7', '8']);
    // A short prefix inside a longer run, such as base64, is a coincidence.
    let is_bare = prefix.len() < 12 && prefix.bytes().all(|it| it.is_ascii_alphanumeric());
    let is_inside = || text.follows_word(at) || (is_bare && text.follows(at, b"+/") && name != "JWT");
    if is_short || (!is_infix && is_inside()) {
        return None;
    }
    let end = text.run(from, MAX_JUDGED_BYTES, fits);
    let is_open = text.is_open(end);
    let body = text.string(from..end);
    let body = if body.len() > most || most == ANY { body.trim_end_matches('.') } else { &body };
    let has_alphabet = match prefix {
        "SK" | "dapi" => body.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-'),
        "AKIA" | "ASIA" | "ABIA" | "ACCA" | "A3T" | "A3-" | "API-" => !body.contains(char::is_lowercase),
        // Base64 of binary data has these prefixes too.
        _ => {
            !is_bare
                || !(body.contains("AAAA")
                    || text.get(end).is_some_and(|it| b"+/".contains(it) && name != "JWT"))
        }
    };
    if !has_alphabet || body.len() > most || is_wordy(body.as_bytes()) || is_example(body) {
        return None;
    }
    let state = match body.len() >= least && body.contains(needed) {
        true if is_open => State::Growing,
        true => State::Whole,
        false if is_open => State::Partial { holds: body.len() >= MIN_OPEN_BYTES },
        false => return None,
    };
    let start = if is_infix { text.run_back(at, 64, |it| it.is_ascii_alphanumeric()) } else { at };
    let start = if prefix.starts_with(":$") { at + 1 } else { start };
    let end = if end - from < MAX_JUDGED_BYTES { from + body.len() } else { text.run(from, ANY, fits) };
    Some(Hit::guess(start.min(at), start..end, name.to_owned(), state, text))
}

/// Where the last lines of `raw` begin, if they may be a private key's, which only its last line will tell.
pub fn unended_key(raw: &[u8]) -> Option<usize> {
    let is_whole = |line: &[u8]| {
        let line = line.trim_ascii();
        matches!(line.len(), 64 | 70)
            && line.iter().all(|it| it.is_ascii_alphanumeric() || b"+/=".contains(it))
            && !line.iter().all(u8::is_ascii_hexdigit)
    };
    let lines = || raw[raw.len().saturating_sub(4096)..].rsplit(|it| *it == b'\n');
    // A short line, and the start of the last one, may have come after them.
    let skipped = lines().take(3).position(is_whole)?;
    let count = skipped + lines().skip(skipped).take_while(|it| is_whole(it)).count();
    Some(raw.len() + 1 - lines().take(count).map(|it| it.len() + 1).sum::<usize>())
}

/// The lines of the private key whose first or last line has `PRIVATE KEY` at `at`.
pub fn key(text: &Text, at: usize) -> Vec<Hit> {
    let endings = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"];
    let Some(ending) = endings.iter().find(|it| text[at..].starts_with(it.as_bytes())) else {
        return Vec::new();
    };
    let label = text.run_back(at, 32, |it| it.is_ascii_uppercase() || it == b' ');
    let (from, dashes) = (at + ending.len(), label.saturating_sub(5));
    let is_end = text[label..].starts_with(b"END");
    let range = if is_end {
        dashes.saturating_sub(MAX_KEY_BYTES)..dashes
    } else {
        from..text.len().min(from + MAX_KEY_BYTES)
    };
    // In JSON a key's lines are separated by a backslash and an n.
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=\\".contains(&byte);
    let mut lines: Vec<Range<usize>> = Vec::new();
    let (mut start, mut limit) = (range.start, range.start + MAX_KEY_HEADER);
    while start < range.end && (is_end || start <= limit) {
        let end = text.run(start + 1, range.end - start - 1, is_base64);
        let (run, is_next) = (&text[start..end], !lines.is_empty() && start <= limit);
        let is_last = run.ends_with(b"=") || text[end..].trim_ascii_start().starts_with(b"-----END");
        if !is_base64(run[0]) {
            start += 1;
            continue;
        } else if (run.len() >= MIN_KEY_LINE || (is_last && is_random(run) && !run.contains(&b'\\')))
            && !is_wordy(run)
            || (is_next && is_last)
        {
            if !is_next {
                lines.clear();
            }
            let joined = lines.pop_if(|line| line.end == start).map_or(start, |line| line.start);
            lines.push(joined..end);
            limit = end + MAX_KEY_GAP;
        }
        start = end;
    }
    let is_over =
        is_end || text.is_last || text[from..start.min(text.len())].windows(8).any(|it| it == b"-----END");
    let is_open = !is_over && text.len() <= limit + MIN_KEY_LINE;
    let hit = |range, state| Hit::guess(dashes, range, "PRIVATE_KEY".into(), state, text);
    match lines.last() {
        None if is_open => vec![hit(text.len()..text.len(), State::Partial { holds: false })],
        Some(_) if is_end && limit < range.end => Vec::new(),
        _ if lines.iter().any(|it| text.string(it.clone()).contains("EXAMPLE")) => Vec::new(),
        _ => lines
            .into_iter()
            .map(|line| hit(line, if is_open { State::Growing } else { State::Whole }))
            .collect(),
    }
}
