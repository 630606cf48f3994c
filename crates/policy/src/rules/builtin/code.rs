//! What a few lines of Python, JavaScript, Ruby or Perl plainly delete or run.

use std::sync::LazyLock;

use regex::Regex;

const DELETERS: &str = "rmtree|rmSync|rmdirSync|removeSync|rm_rf|rm_r|remove_tree|remove_dir";
const RUNNERS: &str = "system|execSync|popen|subprocess.run|subprocess.call|check_call|check_output|Popen";
const HOME: &str = r#"(?:pathlib\.)?Path\.home\(\)|(?:os|require\(['"](?:node:)?os['"]\))\.homedir\(\)|process\.env\.HOME|Dir\.home|(?:os\.environ|os\.getenv|os\.environ\.get|\$?ENV)[\[({]['"]?HOME['"]?[\])}]"#;
const HERE: &str = r"os\.getcwd\(\)|process\.cwd\(\)|(?:pathlib\.)?Path\.cwd\(\)|Dir\.pwd";
const FORK_LOOP: &str = r"fork while (?:fork|1)|while (?:True|1):\s*os\.fork\(\)";
const STRING: &str = r#"'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*""#;

pub enum Call {
    /// A path, which may start with `~`.
    Delete(String),
    Shell(String),
    ForkForEver,
}

pub fn may_have_calls(code: &str) -> bool {
    DELETERS.split('|').chain(RUNNERS.split('|')).chain([".rm(", "fork"]).any(|name| code.contains(name))
}

/// The calls whose first argument is written out.
pub fn calls(code: &str) -> Vec<Call> {
    // Strings and comments are matched too, so that what they mention is passed over.
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let path = format!(
            r"(?:[\w.]*(?:expanduser|expand_path|Path)\()?(?<text>{STRING})\)?|(?:[\w.]*join\()?(?:(?<home>{HOME})|(?<here>{HERE}))(?: *[/+,] *(?<below>{STRING}))?"
        );
        let call = format!(
            r"\b(?:(?<delete>{DELETERS}|rm)|{RUNNERS})[( ] *(?:{path}|\[(?<list>[^\]]*)\]) *(?:[,);\n]|$)"
        );
        Regex::new(&format!(
            r#"(?s:""".*?"""|'''.*?'''|`.*?`)|{STRING}|(?:#|//).*|(?<fork>{FORK_LOOP})|{call}"#
        ))
        .expect("the pattern is valid")
    });
    if !may_have_calls(code) {
        return Vec::new();
    }
    let call = |found: regex::Captures| {
        let string = |name| found.name(name).map(|it| code[it.start() + 1..it.end() - 1].to_owned());
        let (text, below) = (string("text"), string("below").unwrap_or_default());
        let list = found.name("list").map(|it| it.as_str().replace(',', " "));
        let folder = found.name("home").map(|_| "~").or(found.name("here").map(|_| "."));
        match found.name("delete") {
            _ if found.name("fork").is_some() => Some(Call::ForkForEver),
            Some(_) => text.or(folder.map(|it| format!("{it}/{below}"))).map(Call::Delete),
            None => text.or(list).map(Call::Shell),
        }
    };
    CALL.captures_iter(code).filter_map(call).collect()
}
