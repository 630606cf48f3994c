//! What a command's text says about where it leads, as far as that shows without running it.

use crate::shell::{is_relay, is_shell};

/// Relays whose shell stays on the machine that they run on.
const LOCAL_RELAYS: &[&str] = &["sudo", "su", "doas", "script", "tmux", "screen", "zellij"];
/// Relays that give a shell with no option to ask for one.
const LOGINS: &[&str] = &["ssh", "autossh", "mosh", "telnet", "su"];

/// Whether a relay of this name leads to another machine or a container.
pub fn leads_away(relay: &str) -> bool {
    !LOCAL_RELAYS.contains(&relay.split(':').next().unwrap_or_default())
}

/// The characters that are outside quotes and comments, and not escaped.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut closer, mut is_escaped, mut previous) = (None, false, ' ');
    text.char_indices().filter(move |&(_, next)| {
        let before = std::mem::replace(&mut previous, next);
        match (closer, next) {
            _ if std::mem::take(&mut is_escaped) => {}
            (None | Some('"'), '\\') => is_escaped = true,
            (Some(end), _) if end == next => return closer.take() == Some('\n'),
            (Some(_), _) => {}
            (None, '\'' | '"') => closer = Some(next),
            (None, '#') if before.is_whitespace() => closer = Some('\n'),
            (None, _) => return true,
        }
        false
    })
}

/// The words of each statement, without what is quoted, and programs without their folders.
fn statements(command: &str) -> Vec<Vec<String>> {
    let bare = String::from_iter(unquoted(command).map(|(_, it)| it)).replace("&&", ";");
    let words = |text: &str| {
        Vec::from_iter(text.split_whitespace().filter_map(|it| it.rsplit('/').next()).map(String::from))
    };
    bare.split([';', '\n']).map(words).filter(|words| !words.is_empty()).collect()
}

fn opens_shell(words: &[String]) -> bool {
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let asks_for_one = has(&["-it", "-ti", "-t", "--tty", "-i", "-s", "--login", "shell", "attach"]);
    LOGINS.contains(&words[0].as_str())
        || (words.len() == 1 && is_shell(&words[0]))
        || (is_relay(&words[0])
            && (asks_for_one || has(LOGINS) || words.last().is_some_and(|it| is_shell(it))))
}

/// Whether it opens a shell on another machine or in a container.
pub fn connects(command: &str) -> bool {
    let is_far = |word: &String| (is_relay(word) || word == "mosh") && leads_away(word);
    statements(command).iter().any(|words| opens_shell(words) && words.iter().any(is_far))
}

/// Whether more of it follows the statement that opens a shell.
pub fn goes_on_after_shell(command: &str) -> bool {
    let all = statements(command);
    let is_start = |words: &Vec<String>| {
        opens_shell(words) || (words[0] == "do" && words.len() > 1 && opens_shell(&words[1..]))
    };
    all.iter().position(is_start).is_some_and(|index| all[index + 1..].iter().any(|words| words != &["fi"]))
}

/// Whether it ends by leaving the shell, on purpose and not after a failure.
pub fn leaves_shell(command: &str) -> bool {
    // Most commands have neither word, and some are megabytes.
    (command.contains("exit") || command.contains("logout"))
        && statements(command).last().is_some_and(|words| ["exit", "logout"].contains(&words[0].as_str()))
}

/// Whether it has an `&` that is no part of `&&` or of a redirection.
pub fn may_start_job(command: &str) -> bool {
    let is_alone = |(at, _)| {
        !command[..at].ends_with(['&', '>', '<', '|']) && !command[at + 1..].starts_with(['&', '>'])
    };
    command.match_indices('&').any(is_alone)
}

/// Takes CRLF for a line end. In quotes and here-documents it is data, unless the first line ends in it too.
pub fn mend_line_ends(command: &mut String) {
    if !command.contains('\r') {
        return;
    }
    let ends = Vec::from_iter(unquoted(command).filter(|(_, it)| *it == '\n').map(|(at, _)| at));
    let is_crlf = |end: &usize| command[..*end].ends_with('\r');
    let mut mended = command.replace("\r\n", "\n");
    if !ends.first().is_some_and(is_crlf) {
        let body = command.find("<<").unwrap_or(command.len());
        let is_kept =
            |(at, it): &(usize, char)| *it != '\r' || *at > body || ends.binary_search(&(at + 1)).is_err();
        mended = command.char_indices().filter(is_kept).map(|(_, it)| it).collect();
    }
    *command = mended.strip_suffix('\r').unwrap_or(&mended).to_owned();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lone_ampersand_starts_a_job() {
        assert!(may_start_job("a &") && may_start_job("a & b") && may_start_job("a 2>&1 &"));
        assert!(!may_start_job("a && b 2>&1 |& c &>f"));
    }

    fn assert_tells(test: fn(&str) -> bool, yes: &[&str], no: &[&str]) {
        yes.iter().for_each(|command| assert!(test(command), "{command}"));
        no.iter().for_each(|command| assert!(!test(command), "{command}"));
    }

    #[test]
    fn tells_where_a_command_leads() {
        assert_tells(
            connects,
            &["ssh web", "cd x && /usr/bin/ssh -t db psql", "sudo ssh web", "kubectl exec -it api -- sh"],
            &["sudo -i", "docker compose up", "echo 'ssh web'", "cd docker && bash", "npm run dev # ssh"],
        );
        assert_tells(
            goes_on_after_shell,
            &["ssh web\nhostname", "sudo -i && id", "bash; rm x", "for h in a b; do ssh $h; done"],
            &[
                "cd x\nssh web\n",
                "ssh web 'a; b'",
                "ssh web # then; more",
                "docker build .; docker run -it x",
            ],
        );
        assert_tells(
            leaves_shell,
            &["exit", "sync; logout\n", "rm x && exit 3"],
            &["make || exit 1", "echo exit", "(exit 3)"],
        );
    }

    #[test]
    fn crlf_ends_a_line_unless_it_is_data() {
        for (command, mended) in [
            ("mkdir out\r\ncd out\r\n", "mkdir out\ncd out\n"),
            ("a \\\r\n b # c\r\ncat <<E\r\nx\r\nE\r\n", "a \\\n b # c\ncat <<E\nx\nE\n"),
            ("a\nb\r\nc\r", "a\nb\nc"),
            ("printf 'a\r\nb'", "printf 'a\r\nb'"),
            ("cat >f <<E\nx\r\nE", "cat >f <<E\nx\r\nE"),
        ] {
            let mut command = command.to_owned();
            mend_line_ends(&mut command);
            assert_eq!(command, mended);
        }
    }
}
