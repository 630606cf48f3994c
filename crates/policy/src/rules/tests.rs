use super::Decision::{Allow, Ask, Deny};
use super::*;

const RULES: &str = r#"{
  // A comment, and a trailing comma.
  "version": 1,
  "deny": ["rm -rf *", "git push *--force*", "curl * | sh", "* > /dev/sd*"],
  "ask": ["git push *"],
}"#;

#[allow(clippy::disallowed_types, reason = "the parser needs a larger stack")]
fn judge(rules: &str, text: &str, syntax: Syntax, source: Entered) -> Verdict {
    let rules = Rules::parse(rules.as_bytes()).unwrap();
    let script = Script { source, ..Script::command(text, syntax) };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(move || rules.judge(&script)).unwrap().join().unwrap()
}

fn expect(decision: Decision, syntax: Syntax, source: Entered, scripts: &[&str]) {
    let verdicts = scripts.iter().map(|text| (text, judge(RULES, text, syntax, source.clone())));
    let wrong = Vec::from_iter(verdicts.filter(|(_, verdict)| verdict.decision != decision));
    let wrong = Vec::from_iter(wrong.iter().map(|(text, verdict)| format!("{text}: {}", verdict.reason)));
    assert!(wrong.is_empty(), "not {decision}:\n{}", wrong.join("\n"));
}

/// The cases of a fixture, one to a line. After the first blank line, blank lines separate them.
fn cases(fixture: &str) -> Vec<&str> {
    let (single, multiple) = fixture.split_once("\n\n").unwrap_or((fixture, ""));
    single.lines().chain(multiple.split("\n\n").filter(|it| !it.is_empty())).collect()
}

const RUN: Entered = Entered::Command { stdin: None };

#[test]
fn every_spelling_of_a_denied_command_is_denied() {
    let denied = cases(include_str!("cases/denied.txt"));
    assert!(denied.len() >= 60);
    expect(Deny, Syntax::Posix, RUN, &denied);
    expect(Deny, Syntax::Posix, Entered::Typed, &denied);
}

#[test]
fn what_cannot_be_known_is_asked() {
    expect(Ask, Syntax::Posix, RUN, &cases(include_str!("cases/unknown.txt")));
}

#[test]
fn a_mention_is_not_a_command() {
    let everyday = cases(include_str!("cases/everyday.txt"));
    assert!(everyday.len() >= 60);
    expect(Allow, Syntax::Posix, RUN, &everyday);
    expect(Allow, Syntax::Posix, Entered::Typed, &everyday);
}

#[test]
fn a_typed_command_may_be_unfinished_but_may_not_recall_another() {
    let typed = |decision, scripts: &[&str]| expect(decision, Syntax::Posix, Entered::Typed, scripts);
    typed(
        Allow,
        &["", "for f in a b; do", "cat <<END\nrm -rf x", "echo 'a\nrm -rf x", "ls |", "fc -l", "echo hi!"],
    );
    typed(Deny, &["rm -rf x\nfor f in a; do", "rm -rf x\necho 'a", "{ rm -rf x }", "rm \\\n-rf x"]);
    typed(Ask, &["!!", "sudo !!", "!rm", "^echo^", "fc -s", "r"]);
    expect(Allow, Syntax::Posix, Entered::MaybeTyped, &["print(x[1)", "$x", "it's", "y"]);
    expect(Deny, Syntax::Posix, Entered::MaybeTyped, &["exit()\nrm -rf x"]);
}

#[test]
fn fish_and_powershell_have_their_plain_commands_judged() {
    expect(
        Deny,
        Syntax::Fish,
        RUN,
        &["rm -rf x", "true; and rm -rf x", "echo (rm -rf x)", "not sudo rm -rf x"],
    );
    expect(Ask, Syntax::Fish, RUN, &["echo (date)", r"\x72m -rf x", "$cmd -rf x", r"echo 'a\'; b'"]);
    expect(Allow, Syntax::Fish, RUN, &["ls -l | grep 'rm -rf (x)'", "set -x A b; echo $A"]);
    expect(
        Deny,
        Syntax::PowerShell,
        RUN,
        &["GIT.exe Push --force", "git.EXE push --force", r"C:\bin\git push --force", "& rm -rf x"],
    );
    expect(Ask, Syntax::PowerShell, RUN, &["ls | % { $_ }", "iex $x", "r`x", "pwsh -enc AAAA"]);
    expect(Allow, Syntax::PowerShell, RUN, &[r"Get-ChildItem C:\Users | Select-Object -First 1"]);
}

#[test]
fn a_shell_runs_its_stdin() {
    let stdin = || Entered::Command { stdin: Some("rm -rf x".into()) };
    expect(Deny, Syntax::Posix, stdin(), &["sh", "sudo bash -s"]);
    expect(Allow, Syntax::Posix, stdin(), &["cat > notes"]);
}

#[test]
fn the_strictest_match_wins_and_otherwise_takes_the_rest() {
    let rules = r#"{"allow": ["git *", "ls *"], "ask": ["git push *"], "deny": ["git push -f *"], "otherwise": "deny"}"#;
    let decide = |text| judge(rules, text, Syntax::Posix, RUN).decision;
    assert_eq!(["ls", "git -C x log | ls -l", "A=1"].map(decide), [Allow; 3]);
    assert_eq!(["git push", "git $verb"].map(decide), [Ask; 2]);
    assert_eq!(["git push -f", "lsblk", "ls $(id)", "ls; cat x"].map(decide), [Deny; 4]);
    assert_eq!(judge(rules, "ls && git push -f a", Syntax::Posix, RUN).rule.unwrap(), "git push -f *");
}

#[test]
fn claude_code_settings_give_their_deny_and_ask_rules() {
    let settings = r#"{"model": "x", "permissions": {"defaultMode": "plan", "allow": ["Bash(curl *)"],
        "deny": ["Read(./.env)", "Bash(curl:*)", "Bash(./deploy.sh *)"], "ask": ["Bash(npm publish)"]}}"#;
    let decide = |text| judge(settings, text, Syntax::Posix, RUN).decision;
    assert_eq!(["curl x", "bin/deploy.sh", "npm publish", "curlew"].map(decide), [Deny, Deny, Ask, Allow]);
}

#[test]
fn claude_code_rules_may_name_powershell_or_a_glob_of_tools() {
    for (rule, expected) in [
        ("PowerShell(git push:*)", [Allow, Deny]),
        ("PowerShell(git pull *)", [Allow, Allow]),
        ("PowerShell", [Allow, Deny]),
        ("*", [Deny, Deny]),
        ("B*", [Deny, Deny]),
        ("mcp__*", [Allow, Allow]),
    ] {
        let settings = format!(r#"{{"permissions": {{"deny": ["{rule}"]}}}}"#);
        let decide = |syntax| judge(&settings, "git push", syntax, RUN).decision;
        assert_eq!([Syntax::Posix, Syntax::PowerShell].map(decide), expected, "{rule}");
    }
}

#[test]
fn a_mistake_in_the_file_is_named_with_its_line() {
    for (text, line, cause) in [
        ("{\n\"denny\": []}", 2, "no key \"denny\""),
        ("{\"deny\": [],\n\n\"deny\": []}", 3, "twice"),
        ("{\r\"deny\": \"rm *\"}", 2, "list of strings"),
        ("{\"deny\": [\n\" \"]}", 2, "empty"),
        ("{\"deny\": [\"rm –rf\"]}", 1, "hyphens"),
        ("{\"version\": 2}", 1, "number 1"),
        ("{\"otherwise\": \"block\"}", 1, "must be"),
        ("{\"deny\": [\"a\"\n\"b\"]}", 1, "comma"),
        ("{\"deny\": [], \"permissions\": {}}", 1, "no key"),
        ("", 1, "empty"),
    ] {
        let mistake = Rules::parse(text.as_bytes()).unwrap_err();
        assert!(mistake.0 == line && mistake.1.contains(cause), "{text}: {mistake:?}");
    }
}

#[test]
fn a_script_of_any_shape_gets_a_verdict() {
    for opening in ["(", "$(", "${a:-", "$((", "{ ", "if ", "\"$(", "{a,", "eval ", "sudo ", "`", "[[ ! "] {
        // The rest of the line is read again for each `eval` or `sudo`, so many of them take seconds.
        let most = if matches!(opening, "eval " | "sudo ") { 5000 } else { 100_000 };
        for count in [11, 40, 1500, most] {
            let script = format!("rm -rf x; {}", opening.repeat(count));
            assert_ne!(judge(RULES, &script, Syntax::Posix, RUN).decision, Allow, "{opening} {count}");
        }
    }
}

#[test]
fn nested_brace_expansions_do_not_multiply_without_bound() {
    // 26 to the fourth power, were each expanded in full.
    let text = format!("echo {}{}", "{a..z}$(echo ".repeat(4), ")".repeat(4));
    assert!(Walker::walk(&Script::command(&text, Syntax::Posix)).len() < 200_000);
}

#[test]
fn of_several_sets_the_strictest_verdict_wins() {
    let parse = |text: &str| Rules::parse(text.as_bytes()).unwrap();
    let both = parse(r#"{"allow": ["a", "b"], "otherwise": "ask"}"#).and(&parse(r#"{"deny": ["b"]}"#));
    let stored: Rules = serde_json::from_value(serde_json::json!(both)).unwrap();
    let decide = |text| stored.judge(&Script::command(text, Syntax::Posix)).decision;
    assert_eq!(["a", "b", "c"].map(decide), [Allow, Deny, Ask]);
}

/// `+` is denied, `?` asked and `-` allowed, under the pattern that last stood alone on a line.
#[test]
fn a_pattern_matches_however_options_are_spelled_or_placed() {
    let (mut rules, mut wrong) = (String::new(), Vec::new());
    for line in include_str!("cases/spellings.txt").lines() {
        let (decision, text) = match line.split_at(2) {
            ("+ ", text) => (Deny, text),
            ("? ", text) => (Ask, text),
            ("- ", text) => (Allow, text),
            _ => {
                rules = serde_json::json!({"deny": [line]}).to_string();
                continue;
            }
        };
        wrong.extend(
            (judge(&rules, text, Syntax::Posix, RUN).decision != decision)
                .then(|| format!("{rules}: {line}")),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_allow_is_not_stretched_by_a_guess_or_a_redirection() {
    let allow = ["cat *", "git status *", "npm test *", "ls -la", "echo *", "echo * > out/*"];
    let rules = serde_json::json!({"allow": allow, "otherwise": "deny"}).to_string();
    let decide = |text| judge(&rules, text, Syntax::Posix, RUN).decision;
    let allowed =
        ["git -C x --no-pager status", "ls -a -l", "cat <a 2>&1 >/dev/null", "echo a >out/b", "cat a >&2"];
    assert_eq!(allowed.map(decide), [Allow; 5]);
    assert_eq!(["npm -g uninstall test", "git -c core.pager=x status", "ls -laR"].map(decide), [Deny; 3]);
    let writes = [
        "cat a > notes",
        "cat a >> notes",
        "cat a &> b",
        "> notes",
        "{ cat a; } >| b",
        "echo > a > out/b",
        "cat >&b",
    ];
    assert_eq!(writes.map(decide), [Deny; 7]);
    assert_eq!(["$CC a.c", "cat a; $(cat b)"].map(decide), [Ask; 2]);
}

#[test]
fn a_quoted_here_document_may_hold_any_number_of_expansions() {
    let write = format!("cat > a.js <<'END'\n{}END\n", "`${a} $(b)`\n".repeat(3000));
    expect(Allow, Syntax::Posix, RUN, &[&write]);
    expect(Deny, Syntax::Posix, RUN, &[&format!("{write}echo $(rm -rf x)")]);
}

#[test]
fn a_pattern_may_spell_a_path_as_powershell_does() {
    let rules = r#"{"deny": ["Remove-Item $env:USERPROFILE\\notes*", "del C:\\data\\*"]}"#;
    let decide = |text| judge(rules, text, Syntax::PowerShell, RUN).decision;
    for text in [
        r"Remove-Item $env:USERPROFILE\notes",
        r"remove-item $Env:UserProfile/notes",
        r"Remove-Item -Force $HOME\notes",
        r"del C:\data\a.txt",
    ] {
        assert_eq!(decide(text), Deny, "{text}");
    }
    assert_eq!(decide(r"Remove-Item $env:USERPROFILE\old"), Allow);
}
