//! Programs that run another command, and where in their arguments it is.

use super::Syntax;
use super::word::{self, ONE_WORD, Word};

/// The word that `<(…)` comes to.
pub const PROCESS_SUBSTITUTION: &str = "/dev/fd/63";

const MAX_PARALLEL_JOBS: usize = 16;

pub enum Inner {
    Command(Vec<Word>),
    /// A command that needs no rule of its own to allow it.
    Guess(Vec<Word>),
    /// Words that are joined and given to a shell.
    Script(Vec<Word>, Syntax),
    /// A shell reads its script from stdin.
    Stdin(Syntax),
    Unknown,
    /// It is unknown in a way that is common in everyday commands.
    Unlisted,
}

/// The names, the options that take a value, and how many operands come before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    (
        "builtin command nohup setsid noglob nocorrect busybox toybox unbuffer chronic - torsocks cross-env entr",
        "",
        0,
    ),
    ("sudo doas run0 pkexec", "-u -g -h -p -C -D -R -r -t -T -U --user --group --host --prompt --chdir", 0),
    ("env", "-u -C -P -a --unset --chdir --argv0", 0),
    ("exec", "-a", 0),
    ("time", "-f -o --format --output", 0),
    ("nice ionice", "-n -c --adjustment --class --classdata", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("stdbuf", "-i -o -e --input --output --error", 0),
    ("caffeinate", "-t -w", 0),
    ("chroot taskset chrt repeat", "--userspec --groups", 1),
    ("flock", "-w -E --timeout --conflict-exit-code", 1),
    ("strace ltrace", "-a -e -E -I -o -p -P -s -u", 0),
    ("unshare nsenter fakeroot valgrind setpriv prlimit", "-t -S -G --target --reuid --regid", 0),
    (
        "systemd-run",
        "-u -p -E -M -H --unit --property --setenv --machine --host --uid --gid --slice --description --working-directory",
        0,
    ),
    ("runuser", "-u -g -G --user --group", 0),
    ("xvfb-run dotenv", "-s -n -e -f --server-args", 0),
    ("screen", "-S -c -t -T -h", 0),
    ("wsl", "-d -u --distribution --user --cd", 0),
    ("gosu su-exec", "", 1),
    ("sshpass", "-p -f -d -P", 0),
    ("npx bunx uvx", "-p --package --from --with", 0),
    ("xargs", "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars", 0),
];
/// Programs that run a command only under a subcommand: the names, the subcommand, and then as above.
const SUBCOMMANDS: &[(&str, &str, &str, usize)] = &[
    (
        "docker podman nerdctl docker-compose podman-compose",
        "exec",
        "-e -u -w -H --env --env-file --user --workdir --context",
        1,
    ),
    (
        "uv poetry pipenv pdm hatch rye pixi",
        "run",
        "--with --python -p -e --project --directory --extra --group",
        0,
    ),
    ("conda mamba micromamba", "run", "-n -p -r --name --prefix --cwd", 0),
    ("rbenv pyenv nodenv asdf", "exec", "", 0),
    ("direnv", "exec", "", 1),
    ("rustup", "run", "", 1),
    ("npm pnpm yarn bundle", "exec", "-w --workspace --package", 0),
];
/// These run what follows `--`.
const AFTER_DASHES: &str = "kubectl oc lxc incus mise aws-vault op doppler devbox multipass watchexec";
const TMUX_STARTS: &str = "new new-session neww new-window splitw split-window respawn-pane respawn-window run run-shell \
    popup display-popup send send-keys";
const PARALLEL_OPTIONS: &str =
    "-j -n -N -a -S -P -L -I --jobs --halt --joblog --colsep --timeout --delay --retries --results";
const FISH_KEYWORDS: &[&str] = &["and", "or", "not", "begin", "if", "else", "while"];
const SSH_OPTIONS: &str = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w";
const COMPOSE_OPTIONS: &str = "-f -p --file --project-name --project-directory --env-file --profile";
const OWN_OPTIONS: &str = "-s --session --timeout --until --cwd --shell";
const RUN_OPTIONS: &str = "-v -e -w -u -p -m -h -l --volume --mount --env --env-file --workdir --user --publish --name \
    --network --net --platform --entrypoint --memory --cpus --gpus --device --label --add-host --cap-add --pid --pull";
const GIT_OPTIONS: &str = "-C -c --git-dir --work-tree --namespace --config-env";

/// What `program` runs when it is given `arguments` by a shell with `syntax`.
pub fn inner(program: &str, arguments: &[Word], syntax: Syntax) -> Vec<Inner> {
    let has = |wanted: &[&str]| arguments.iter().position(|it| wanted.contains(&it.value.as_str()));
    let script = |words: &[Word]| Inner::Script(words.to_vec(), Syntax::Posix);
    if let Some(shell) = Syntax::of(program) {
        return Vec::from_iter(shell_script(shell, arguments));
    }
    if let Some((_, command)) = container(program, arguments) {
        return vec![Inner::Guess(command.to_vec())];
    }
    let inner = match program {
        _ if program.starts_with("python") && has(&["-m"]) == Some(0) => {
            Inner::Guess(arguments[1..].to_vec())
        }
        "eval" => Inner::Script(operands(arguments, "").to_vec(), syntax),
        _ if ["iex", "invoke-expression"].contains(&program.to_ascii_lowercase().as_str()) => Inner::Unknown,
        _ if syntax == Syntax::Fish && FISH_KEYWORDS.contains(&program) => Inner::Command(arguments.to_vec()),
        "." if syntax == Syntax::PowerShell => Inner::Command(arguments.to_vec()),
        // As in `source <(kubectl completion bash)`.
        "source" | "." if has(&[PROCESS_SUBSTITUTION]) == Some(0) => Inner::Unlisted,
        "source" | "." => return Vec::from_iter(script_file(arguments.first(), syntax)),
        "trap" => return Vec::from_iter(operands(arguments, "").get(..1).map(script)),
        "alias" => return arguments.iter().filter_map(|it| alias(it, syntax)).collect(),
        "watch" => script(operands(arguments, "-n -q --interval")),
        "parallel" => return parallel(operands(arguments, PARALLEL_OPTIONS)),
        "tmux" => {
            return operands(arguments, "-L -S -f").split(|it| it.value == ";").filter_map(tmux).collect();
        }
        "hyperfine" | "concurrently" => {
            return arguments
                .iter()
                .filter(|it| it.text.contains(' '))
                .map(|it| script(std::slice::from_ref(it)))
                .collect();
        }
        "nix-shell" => {
            return Vec::from_iter(
                has(&["--run", "--command"]).and_then(|at| arguments.get(at + 1..at + 2)).map(script),
            );
        }
        "nix" => {
            return Vec::from_iter(
                has(&["-c", "--command"]).map(|at| Inner::Command(arguments[at + 1..].to_vec())),
            );
        }
        "vagrant" => return Vec::from_iter(script_option(arguments)),
        "terminal-mcp" if has(&["run", "send"]) == Some(0) => script(operands(&arguments[1..], OWN_OPTIONS)),
        "ssh" => match operands(operands(arguments, SSH_OPTIONS).get(1..).unwrap_or_default(), SSH_OPTIONS) {
            [] => Inner::Stdin(Syntax::Posix),
            command => script(command),
        },
        "su" | "sg" | "script" => script_option(arguments).unwrap_or(Inner::Stdin(Syntax::Posix)),
        "find" => return find(arguments, &["-exec", "-execdir", "-ok", "-okdir"]),
        "fd" | "fdfind" => return find(arguments, &["-x", "-X", "--exec", "--exec-batch"]),
        "git" => return Vec::from_iter(git(operands(arguments, GIT_OPTIONS))),
        _ if AFTER_DASHES.split(' ').any(|it| it == program) => {
            Inner::Command(arguments[has(&["--"]).map_or(arguments.len(), |at| at + 1)..].to_vec())
        }
        "docker" | "podman" | "nerdctl" if has(&["compose", "container"]) == Some(0) => {
            return Vec::from_iter(wrapped(program, operands(&arguments[1..], COMPOSE_OPTIONS)));
        }
        "command" if has(&["-v", "-V", "-q", "-s"]) == Some(0) => return Vec::new(),
        _ => return Vec::from_iter(wrapped(program, arguments)),
    };
    vec![inner]
}

/// The options and the command of a container that is started.
pub fn container<'a>(program: &str, arguments: &'a [Word]) -> Option<(&'a [Word], &'a [Word])> {
    let at = arguments.iter().take(6).position(|it| it.value == "run")?;
    let is_start = ["docker", "podman", "nerdctl"].iter().any(|it| program.starts_with(it))
        && !arguments[..at].iter().any(|it| it.value == "exec");
    let (_image, command) = operands(&arguments[at + 1..], RUN_OPTIONS).split_first().filter(|_| is_start)?;
    Some((&arguments[at + 1..arguments.len() - command.len()], command))
}

fn wrapped(program: &str, arguments: &[Word]) -> Option<Inner> {
    let names = |list: &str| list.split(' ').any(|name| name == program);
    let (arguments, valued, skipped) = match WRAPPERS.iter().find(|row| names(row.0)) {
        Some((_, valued, skipped)) => (arguments, valued, skipped),
        None => {
            let (_, subcommand, valued, skipped) = SUBCOMMANDS.iter().find(|row| names(row.0))?;
            let (_, rest) =
                operands(arguments, valued).split_first().filter(|it| it.0.value == *subcommand)?;
            (rest, valued, skipped)
        }
    };
    let after_options = operands(arguments, valued);
    let options = &arguments[..arguments.len() - after_options.len()];
    let (before, command) = after_options.split_at_checked(*skipped)?;
    if command.is_empty() && before.iter().any(Word::may_vanish) {
        return Some(Inner::Unlisted);
    }
    let is_assignment = |word: &&Word| word.value.find('=').is_some_and(|at| at > 0) || word.value == "--";
    let mut command = Vec::from_iter(command.iter().skip_while(is_assignment).cloned());
    match program {
        "env" => {
            if let Some(split) =
                option_value(&arguments[..arguments.len().min(options.len() + 1)], 'S', "--split-string")
            {
                let rest = command.into_iter().filter(|word| *word != split);
                return Some(Inner::Script([split.clone()].into_iter().chain(rest).collect(), Syntax::Posix));
            }
        }
        // A `-c` further on is the wrapped command's own.
        "flock" if command.first().is_some_and(is_command_option) => return script_option(&command),
        "runuser" if arguments.iter().take_while(|it| it.value != "--").any(is_command_option) => {
            return script_option(arguments);
        }
        "npx" | "bunx" | "uvx" if command.first()?.is_known() => {
            command[0] = Word::known(word::program_name(&command[0].value).split('@').next()?)
        }
        "sudo" | "doas" if command.is_empty() => return Some(Inner::Stdin(Syntax::Posix)),
        "xargs" if !command.is_empty() => {
            let is_default = options.iter().any(|it| matches!(&*it.value, "-i" | "--replace"));
            match option_value(options, 'I', "--replace") {
                _ if is_default => fill_in(&mut command, "{}"),
                Some(token) if token.value.is_empty() => {}
                Some(token) => fill_in(&mut command, &token.value),
                None => command.push(Word { likely: "{}".into(), ..Word::unknown("…") }),
            }
        }
        _ => {}
    }
    Some(Inner::Command(command))
}

fn is_command_option(word: &Word) -> bool {
    matches!(&*word.value, "-c" | "--command")
}

/// The script that follows `-c` or `--command`.
fn script_option(arguments: &[Word]) -> Option<Inner> {
    Some(Inner::Script(vec![option_value(arguments, 'c', "--command")?], Syntax::Posix))
}

fn fill_in(command: &mut [Word], token: &str) {
    for word in command {
        word.value = word.value.replace(token, &ONE_WORD.to_string());
        word.likely = word.likely.replace(token, "{}");
    }
}

/// What follows the leading options. Those in `valued` take a value.
fn operands<'a>(mut arguments: &'a [Word], valued: &str) -> &'a [Word] {
    let is_valued = |option: &str| valued.split(' ').any(|it| it == option);
    while let Some((first, rest)) = arguments.split_first() {
        let Some(letters) = first.value.strip_prefix('-') else { break };
        if letters == "-" {
            return rest;
        }
        // In `-abc`, the first letter that takes a value has the rest of the word as that.
        let valued_at = letters.char_indices().find(|(_, letter)| is_valued(&format!("-{letter}")));
        let takes_next = match letters.starts_with('-') {
            true => is_valued(&first.value),
            false => valued_at.is_some_and(|(at, _)| at + 1 == letters.len()),
        };
        arguments = rest.get(usize::from(takes_next)..).unwrap_or_default();
    }
    arguments
}

/// The value of `-c VALUE`, `-lc VALUE`, `-cVALUE`, `--long VALUE` or `--long=VALUE`.
fn option_value(arguments: &[Word], letter: char, long: &str) -> Option<Word> {
    arguments.iter().enumerate().find_map(|(index, word)| {
        let start = match word.value.strip_prefix(long) {
            Some(rest) => long.len() + usize::from(rest.starts_with('=')),
            None if !word.value.starts_with('-') => return None,
            None => {
                let at = word.value.find(letter)?;
                word.value[1..at].chars().all(|it| it.is_ascii_alphanumeric()).then_some(at + 1)?
            }
        };
        if start == word.value.len() {
            return arguments.get(index + 1).cloned();
        }
        Some(Word {
            value: word.value[start..].into(),
            text: word.text.get(start..)?.into(),
            likely: word.likely.get(start..)?.into(),
            has_glob: false,
        })
    })
}

fn shell_script(shell: Syntax, arguments: &[Word]) -> Option<Inner> {
    if shell == Syntax::PowerShell {
        let is = |word: &Word, full: &str| {
            let name = word.value.to_ascii_lowercase();
            name.strip_prefix(['-', '/']).is_some_and(|name| !name.is_empty() && full.starts_with(name))
        };
        return match arguments.iter().position(|it| is(it, "command") || is(it, "k")) {
            _ if arguments.iter().any(|it| is(it, "encodedcommand") || is(it, "ec")) => Some(Inner::Unknown),
            Some(at) if arguments.get(at + 1).is_some_and(|it| it.value != "-") => {
                Some(Inner::Script(arguments[at + 1..].to_vec(), shell))
            }
            _ => Some(Inner::Stdin(shell)),
        };
    }
    if shell == Syntax::Fish
        && let Some(script) = option_value(arguments, 'c', "--command")
    {
        return Some(Inner::Script(vec![script], shell));
    }
    // `+e` is an option as `-e` is.
    let dashed = |word: &Word| match word.value.strip_prefix('+') {
        Some(letters) => Word::known(&format!("-{letters}")),
        None => word.clone(),
    };
    let arguments = Vec::from_iter(arguments.iter().map(dashed));
    let rest = operands(&arguments, "-o -O --rcfile --init-file");
    let options = &arguments[..arguments.len() - rest.len()];
    let letters =
        || options.iter().filter_map(|it| it.value.strip_prefix('-')).filter(|it| !it.starts_with('-'));
    let has = |letter| letters().any(|it| it.contains(letter));
    match rest.first() {
        Some(script) if has('c') => Some(Inner::Script(vec![script.clone()], shell)),
        Some(first) if first.may_vanish() || (rest.len() > 1 && first.program().is_none()) => {
            Some(Inner::Unlisted)
        }
        _ if has('s') => Some(Inner::Stdin(shell)),
        file => script_file(file, shell),
    }
}

/// A script in a real file is beyond the rules.
fn script_file(file: Option<&Word>, syntax: Syntax) -> Option<Inner> {
    match file.map(|it| it.value.as_str()) {
        None | Some("-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0") => Some(Inner::Stdin(syntax)),
        Some(path) => path.starts_with("/dev/fd/").then_some(Inner::Unknown),
    }
}

/// An alias is later used with any arguments.
fn alias(definition: &Word, syntax: Syntax) -> Option<Inner> {
    let (_, text) = definition.text.split_once('=')?;
    let body = Word { text: text.into(), ..definition.clone() };
    let takes_more = !text.trim_end().ends_with([';', '&', '}', ')']) && syntax == Syntax::Posix;
    Some(Inner::Script([body].into_iter().chain(takes_more.then(|| Word::known("$@"))).collect(), syntax))
}

fn find(arguments: &[Word], options: &[&str]) -> Vec<Inner> {
    let actions = arguments.split(|it| options.contains(&it.value.as_str())).skip(1);
    let command = |action: &[Word]| {
        let mut command =
            Vec::from_iter(action.iter().take_while(|it| !matches!(&*it.value, ";" | "+")).cloned());
        // As an argument a path is no option, but as the program it could be any.
        fill_in(command.get_mut(..1).unwrap_or_default(), "{}");
        Inner::Command(command)
    };
    actions.map(command).collect()
}

fn parallel(arguments: &[Word]) -> Vec<Inner> {
    let mut lists = arguments.split(|it| it.value.starts_with(":::"));
    let command = word::join(lists.next().unwrap_or_default());
    let given = Vec::from_iter(lists.flatten().map(|it| it.text.as_str()).take(MAX_PARALLEL_JOBS));
    let job = |argument: &str| {
        let text = if command.contains("{}") {
            command.replace("{}", argument)
        } else {
            format!("{command} {argument}")
        };
        Inner::Script(vec![Word::known(&text)], Syntax::Posix)
    };
    match given[..] {
        [] if command.is_empty() => vec![Inner::Stdin(Syntax::Posix)],
        [] => vec![job("{}")],
        _ => given.into_iter().map(job).collect(),
    }
}

fn tmux(command: &[Word]) -> Option<Inner> {
    let (name, rest) =
        command.split_first().filter(|it| TMUX_STARTS.split(' ').any(|name| name == it.0.value))?;
    let words = operands(rest, "-s -n -c -t -e -x -y -F -p -w -T -N");
    if name.value.starts_with("send") {
        let (_, typed) = words.split_last().filter(|(key, _)| matches!(&*key.value, "Enter" | "C-m"))?;
        return Some(Inner::Script(typed.to_vec(), Syntax::Posix));
    }
    Some(if words.len() == 1 {
        Inner::Script(words.to_vec(), Syntax::Posix)
    } else {
        Inner::Command(words.to_vec())
    })
}

fn git(arguments: &[Word]) -> Option<Inner> {
    let after = |name: &str| {
        Some(operands(&arguments[arguments.iter().position(|it| it.value == name)? + 1..], "").to_vec())
    };
    match &*arguments.first()?.value {
        "submodule" => Some(Inner::Script(after("foreach")?, Syntax::Posix)),
        "bisect" => Some(Inner::Command(after("run")?)),
        "rebase" => Some(Inner::Script(vec![option_value(arguments, 'x', "--exec")?], Syntax::Posix)),
        _ => None,
    }
}
