//! Whether the hooks may ask for a command's pipeline codes.
//!
//! `eval` resets them as it returns, so the hooks add a line to the command's own text. That line
//! must not become a part of the command.

use regex::regex;

/// What a line can end in and go on in the next.
const CONTINUING: &[&str] = &["|", "&&", "|&", "\\", "()", "<", ">"];
const CONTINUING_WORDS: &[&str] = &["and", "or", "not", "!", "time"];

/// Whether `command` has a pipe, and a line that follows it is sure to be a command of its own.
pub fn may_report_stages(command: &str) -> bool {
    command.contains('|') && !goes_on(command) && closes_its_documents(command)
}

fn goes_on(command: &str) -> bool {
    let mut lines = command.lines().rev().map(str::trim);
    let Some(last) = lines.find(|line| !line.is_empty() && !line.starts_with('#')) else { return true };
    // Any `#` may be the start of a comment.
    let ends = last.match_indices('#').map(|(at, _)| at).chain([last.len()]);
    ends.map(|end| last[..end].trim_end()).any(|code| {
        let word = code.rsplit([' ', '\t', ';']).next().unwrap_or_default();
        CONTINUING.iter().any(|end| code.ends_with(end)) || CONTINUING_WORDS.contains(&word)
    })
}

fn closes_its_documents(command: &str) -> bool {
    // The start of a here-document, with its delimiter if that is a plain word.
    let start =
        regex!(r#"(?-u)<<<|<<-?[ \t]*(?:'([\w.-]+)'|"([\w.-]+)"|\\?([\w.-]+))?((?u:[^ \t\n;&|<>)])?)"#);
    let mut rest = command;
    while let Some(found) = start.captures(rest) {
        let whole = found.get_match();
        let line_end = rest[whole.end()..].find('\n').map_or(rest.len(), |at| whole.end() + at);
        if whole.as_str() == "<<<" {
            rest = &rest[whole.end()..];
            continue;
        }
        let is_alone = found[4].is_empty() && !rest[whole.end()..line_end].contains("<<");
        let (true, Some(delimiter)) = (is_alone, (1..=3).find_map(|group| found.get(group))) else {
            return false;
        };
        let strips_tabs = whole.as_str().starts_with("<<-");
        let mut end = line_end;
        let is_closed = rest[line_end..].split_inclusive('\n').any(|line| {
            end += line.len();
            let line = line.trim_end_matches('\n');
            delimiter.as_str() == if strips_tabs { line.trim_start_matches('\t') } else { line }
        });
        if !is_closed {
            return false;
        }
        rest = &rest[end..];
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_added_only_after_a_finished_command() {
        for command in
            ["a | b", "a | b # c\n\n", "a <<< x | b", "a <<'E' | b\n<<F\nE", "a <<-E | b\n\tx\n\tE\n"]
        {
            assert!(may_report_stages(command), "{command}");
        }
        for command in [
            "a",
            "a |",
            "a | # b\n# c",
            "a | b &&\n",
            "a | b \\",
            "a | b; and",
            "a | b >f <<E\nx",
            "a | b <<E\n\tE",
            "a | b <<E'F'\nE",
            "a <<E | b <<F\nE",
            "a | b <<'E F'\nE",
        ] {
            assert!(!may_report_stages(command), "{command}");
        }
    }
}
