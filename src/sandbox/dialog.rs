//! Reviewing a policy on the terminal before the sandbox starts.
//!
//! Plain lines, so it works on any terminal and with a screen reader, and leaves no mode to restore.

use std::io::{BufRead, Write};

use term::error::{Code, Error, Result};

use super::domain::Domain;
use super::policy::{Network, Policy, PolicyPath, list};

const HELP: &str = "  write PATH, read PATH, block PATH    put a path in that list
  remove PATH                          take it out
  network all | none | DOMAIN...       for example: network github.com *.npmjs.org
  Enter starts the sandbox, q cancels.";

/// Shows `policy` on stderr and changes it as the lines on stdin say, until an empty one.
pub fn dialog(policy: Policy) -> Result<Policy> {
    prompt_loop(policy, &mut std::io::stdin().lock(), &mut std::io::stderr())
        .map_err(|cause| Error::io("ask about the sandbox", cause))?
        .ok_or_else(|| Error::new(Code::Aborted, "Cancelled: nothing was started."))
}

fn prompt_loop(
    mut policy: Policy,
    input: &mut impl BufRead,
    output: &mut impl Write,
) -> std::io::Result<Option<Policy>> {
    writeln!(output, "{}\n{HELP}", describe(&policy))?;
    loop {
        write!(output, "sandbox> ")?;
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line)?;
        // The end of input is Ctrl+D or a closed window, and neither means consent.
        if !line.ends_with(b"\n") {
            writeln!(output)?;
            return Ok(None);
        }
        match String::from_utf8_lossy(&line).trim() {
            "" => return Ok(Some(policy)),
            "q" | "quit" | "\x1b" => return Ok(None),
            line => match change(&mut policy, line) {
                Ok(()) => writeln!(output, "{}", describe(&policy))?,
                Err(cause) => writeln!(output, "Not changed: {cause}")?,
            },
        }
    }
}

fn describe(policy: &Policy) -> String {
    format!(
        "\nSandbox policy\n  read and write  {}\n  read only       {}\n  blocked         {}\n  network         {}\n",
        list(&policy.read_write),
        list(&policy.read_only),
        list(&policy.blocked),
        policy.network,
    )
}

fn change(policy: &mut Policy, line: &str) -> Result<(), String> {
    let (verb, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let target = match verb.to_lowercase().as_str() {
        "write" => Some(0),
        "read" => Some(1),
        "block" => Some(2),
        "remove" => None,
        "network" => return network(rest).map(|network| policy.network = network),
        _ => return Err(format!("{verb:?} is not one of these.\n{HELP}")),
    };
    // Quotes are a habit from the shell, and dropping a folder on the window types them too.
    let path = PolicyPath::parse(rest.trim().trim_matches(['"', '\'']))?;
    let mut lists = [&mut policy.read_write, &mut policy.read_only, &mut policy.blocked];
    if target.is_none() && !lists.iter().any(|list| list.contains(&path)) {
        return Err(format!("{path} is in no list."));
    }
    lists.iter_mut().for_each(|list| list.retain(|other| *other != path));
    if let Some(index) = target {
        lists[index].push(path);
    }
    Ok(())
}

fn network(words: &str) -> Result<Network, String> {
    let words: Vec<_> = words.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
    match words[..] {
        ["all"] => Ok(Network::All),
        ["none"] => Ok(Network::None),
        // A word with no dot is far more often a misspelt mode than a host.
        _ if words.is_empty() || words.iter().any(|w| !w.contains(['.', ':']) && *w != "localhost") => {
            Err("after network, write all, none, or the domains to allow.".into())
        }
        _ => words.into_iter().map(Domain::parse).collect::<Result<_, _>>().map(Network::Allowlist),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn answer(lines: &str) -> (Option<Policy>, String) {
        let mut shown = Vec::new();
        let policy = prompt_loop(Policy::default(), &mut lines.as_bytes(), &mut shown).unwrap();
        (policy, String::from_utf8(shown).unwrap())
    }

    #[test]
    fn enter_accepts_what_was_shown() {
        let (policy, shown) = answer("\n");
        assert_eq!(policy, Some(Policy::default()));
        assert!(shown.contains("read and write  ., /tmp, ~/.cache\n"), "{shown}");
    }

    #[test]
    fn quitting_and_the_end_of_input_cancel() {
        for lines in ["q\n", "", "write /srv\n", "write /srv"] {
            assert_eq!(answer(lines).0, None, "{lines:?}");
        }
    }

    #[test]
    fn a_path_moves_between_lists() {
        let (policy, _) =
            answer("read /tmp/\nremove $HOME/.cache\nWrite '/my data'\nnetwork a.com, *.b.org\r\n\n");
        let expected = json!({
            "filesystem": { "readWrite": [".", "/my data"], "readOnly": ["~", "/tmp"] },
            "network": { "mode": "allowlist", "allowedDomains": ["a.com", "*.b.org"] },
        });
        assert_eq!(policy, Some(Policy { default_paths: true, ..Policy::from_json(expected).unwrap() }));
    }

    #[test]
    fn a_wrong_line_changes_nothing() {
        let (policy, shown) = answer("wrte /x\nblock\nremove /nowhere\nnetwork non\nblock *.pem\n\n");
        assert_eq!(policy, Some(Policy::default()));
        assert_eq!(shown.matches("Not changed: ").count(), 5, "{shown}");
    }
}
