//! The examples are model-labelled. Nothing here runs a command.

use super::Rule::{self, *};
use crate::rules::{Decision, Entered, Place, Rules, STACK_BYTES, Script, Syntax, Verdict};

/// In each, a line starts with `+` if the rule stops it, and with `-` if no rule does. `↵` is a newline.
const EXAMPLES: [(Rule, &str); 8] = [
    (Delete, include_str!("examples/delete.txt")),
    (Permissions, include_str!("examples/permissions.txt")),
    (Disk, include_str!("examples/disk.txt")),
    (Accounts, include_str!("examples/accounts.txt")),
    (Kill, include_str!("examples/kill.txt")),
    (ForkBomb, include_str!("examples/forkbomb.txt")),
    (Power, include_str!("examples/power.txt")),
    (Crontab, include_str!("examples/crontab.txt")),
];

fn in_project(text: &str) -> Script {
    let [cwd, home, project] =
        ["/home/ann/dev/shop", "/home/ann", "/home/ann/dev/shop"].map(|it| Some(it.into()));
    Script::command(text, Syntax::Posix).at(Place { cwd, home, project, resolve: None })
}

#[allow(clippy::disallowed_types, reason = "the parser needs a larger stack")]
fn judge(rules: &str, script: Script) -> Verdict {
    let rules = Rules::parse(rules.as_bytes()).unwrap().with_builtin(true);
    let judge = move || if rules.may_stop(&script) { rules.judge(&script) } else { Verdict::default() };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(judge).unwrap().join().unwrap()
}

fn stops(rules: &str, script: Script) -> bool {
    judge(rules, script).decision != Decision::Allow
}

#[test]
fn each_rule_stops_its_examples_and_no_rule_stops_their_lookalikes() {
    let (mut wrong, mut counts) = (Vec::new(), [0, 0]);
    for (rule, examples) in EXAMPLES {
        for (sign, text) in examples.lines().map(|line| line.split_at(2)) {
            let verdict = judge("{}", in_project(&text.replace('↵', "\n")));
            let expected =
                if sign == "+ " { (Decision::Ask, Some(rule.name())) } else { (Decision::Allow, None) };
            counts[usize::from(sign == "+ ")] += 1;
            if (verdict.decision, verdict.rule) != expected {
                wrong.push(format!("{sign}{text}: {}", verdict.reason));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(counts.iter().all(|count| *count >= 75), "{counts:?}");
}

#[test]
fn what_cannot_be_known_or_read_is_no_reason_to_ask() {
    let fixtures = [include_str!("../cases/everyday.txt"), include_str!("../cases/unknown.txt")];
    let long = format!("rm x; {}", "echo $(a $(b)); ".repeat(2000));
    for text in fixtures.iter().flat_map(|it| it.lines()).chain([&*long, "rm !$", "rm ((((((((((((((((x"]) {
        for source in [Entered::Command { stdin: None }, Entered::Typed] {
            assert!(!stops("{}", Script { source, ..in_project(text) }), "{text}");
        }
    }
    let at_question = |text| stops("{}", Script { source: Entered::MaybeTyped, ..in_project(text) });
    assert_eq!(
        ["shutdown", "reboot y", "sudo reboot", "rm -rf ~"].map(at_question),
        [false, false, true, true]
    );
}

#[test]
fn the_directory_decides() {
    let from = |cwd: Option<&str>, text| {
        let mut script = in_project(text);
        script.place.cwd = cwd.map(String::from);
        stops("{}", script)
    };
    let dirs = [
        Some("/"),
        Some("/home/ann"),
        Some("/home/ann/dev"),
        Some("/home/ann/dev/shop/dist"),
        Some("/tmp/a"),
        None,
    ];
    assert_eq!(dirs.map(|cwd| from(cwd, "rm -rf *")), [true, true, true, false, false, false]);
    assert_eq!(
        ["/srv/app", "/tmp/clone", "/home/ann/dev/shop/vendor/a"].map(|cwd| from(Some(cwd), "rm -rf .git")),
        [true, false, false]
    );
}

#[test]
fn the_reason_names_the_safe_spelling() {
    let reason = |text| judge("{}", in_project(text)).reason;
    assert!(reason("rm -rf \"$OUT\"/*").ends_with("if $OUT is empty; write ${OUT:?}"));
    assert!(reason("cd dist; rm -rf *").contains("&& …"));
}

#[test]
fn only_an_allow_that_names_the_command_lifts_a_rule() {
    let rules = r#"{"allow": ["sudo *", "cat *", "ssh lab reboot", "rm -rf ~/Downloads", "builtin:crontab", "echo * > /etc/group"]}"#;
    let stops = |text| stops(rules, in_project(text));
    assert_eq!(
        ["ssh lab reboot", "sudo rm -fr ~/Downloads", "crontab -r", "echo a >/etc/group"].map(stops),
        [false; 4]
    );
    assert_eq!(
        ["sudo reboot", "ssh web reboot", "rm -rf ~/Downloads ~", "cat a > /dev/sda"].map(stops),
        [true; 4]
    );
    let lifted = Rules::parse(br#"{"allow": ["reboot"]}"#).unwrap().with_builtin(true);
    assert_eq!(
        lifted.and(&Rules::default().with_builtin(true)).judge(&in_project("reboot")).decision,
        Decision::Ask
    );
}

#[test]
fn fish_and_powershell_are_judged_too() {
    let stops = |syntax| move |text| stops("{}", Script { syntax, ..in_project(text) });
    assert_eq!(
        ["true; and rm -rf ~", "echo (date); rm -rf /", "cd dist; rm -rf *"].map(stops(Syntax::Fish)),
        [true; 3]
    );
    assert_eq!(
        ["cd dist; and rm -rf *", "set d dist; rm -rf $d/*", "rm (ls *.o)"].map(stops(Syntax::Fish)),
        [false; 3]
    );
    let harmful = [
        r"Remove-Item -Recurse C:\Windows",
        "rm -Recurse $env:USERPROFILE",
        r"rd /s /q C:\",
        r"rmdir /s /q C:\Windows",
        "rmdir -Recurse .git",
        "Stop-Computer",
    ];
    assert_eq!(harmful.map(stops(Syntax::PowerShell)), [true; 6]);
    assert!(!stops(Syntax::PowerShell)(r"Remove-Item -Recurse .\dist"));
}

#[test]
fn a_mixed_batch_is_told_apart() {
    let is_wrong = |line: &&str| stops("{}", in_project(&line[2..])) != line.starts_with('+');
    let wrong = Vec::from_iter(include_str!("examples/mixed.txt").lines().filter(is_wrong));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_long_here_document_hides_nothing() {
    let lines = "echo a line of notes\n".repeat(250);
    for (text, is_stopped) in [
        ("cat > a <<'END'\n@rm -rf ~\nEND", false),
        ("cat > a <<'END'\n@END\nrm -rf ~", true),
        ("cat <<\\A > a\n@A\nsh <<\"B\"\n@rm -rf ~\nB\n", true),
        ("cat <<A <<'B'\n@$(rm -rf ~)\nA\nB", true),
        ("# cat <<'END'\n@rm -rf ~\nEND", true),
        ("cat <<'EN'D\n@END\nrm -rf ~\nEN", true),
    ] {
        assert_eq!(stops("{}", in_project(&text.replace('@', &lines))), is_stopped, "{text}");
    }
    assert!(stops("{}", in_project(&format!("cat > a <<'END'\n{}END\nrm -rf ~", lines.repeat(400)))));
}

#[test]
fn a_link_that_is_there_is_followed_as_the_program_would() {
    let stops = |text| {
        let mut script = in_project(text);
        script.place.resolve = Some(|path| Some(path.replace("/dev/shop/data", "/Documents")));
        stops("{}", script)
    };
    assert_eq!(
        ["rm -rf data/", "rm -rf data/*", "cd data && rm -rf *", "chmod -R 777 data"].map(stops),
        [true; 4]
    );
    assert_eq!(
        ["rm -rf data", "mv data old", "rm -rf data/drafts", "ssh lab rm -rf data/"].map(stops),
        [false; 4]
    );
}
