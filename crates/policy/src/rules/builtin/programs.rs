//! What each program that can do lasting harm does with its arguments.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Effect::*;
use super::{Act, Effect, Rule, join, parts};
use crate::rules::word::{ANY_WORDS, ONE_WORD};

/// Stands for the ids of all processes, in what a command prints.
pub const EVERY_PROCESS: &str = "<every-process>";

type Row = (&'static str, &'static str, fn(&Arguments) -> Vec<Act>);

/// The names in lower case, the options that take a value, and what the program then does.
const PROGRAMS: &[Row] = &[
    ("rm grm srm", "", |it| {
        it.on_all(if it.has("-r -R --recursive -recurse") { DeleteTree } else { DeleteFile })
    }),
    ("rimraf remove-item ri del erase rd", "-exclude -filter", |it| {
        it.unless("-whatif -filter", it.on_all(DeleteTree))
    }),
    ("rmdir", "", |it| it.only_if("/s /S -recurse -r", it.on_all(DeleteTree))),
    ("unlink", "", |it| it.on_all(DeleteFile)),
    ("shred", "-n -s", |it| it.on_all(DeleteFile).into_iter().chain(it.on_all(Overwrite)).collect()),
    ("find gfind", "", |it| {
        if it.words.contains(&"-delete") { on(&found(it.words), DeleteTree) } else { Vec::new() }
    }),
    ("rsync", "-e -f --exclude --include --filter --exclude-from --rsh", rsync),
    ("git", "-C -c -e --exclude --git-dir --work-tree", git),
    ("tar", "-f -C", |it| it.only_if("--remove-files", it.on_all(DeleteTree))),
    ("mv", "-t -S --target-directory", mv),
    ("sed gsed perl ruby", "", edit_in_place),
    ("awk gawk", "", |it| it.only_if("inplace", it.on_all(Edit))),
    ("ed ex sd", "", |it| it.on_all(Edit)),
    ("cp install ln", "-t -m -o -g -S", |it| it.unless("-t -n -d", written(&it.operands))),
    ("tee sponge", "", |it| it.on_all(if it.has("-a --append") { Append } else { Overwrite })),
    ("truncate", "-s -r", |it| it.on_all(Overwrite)),
    ("dd dcfldd", "", |it| {
        on(&Vec::from_iter(it.words.iter().filter_map(|it| it.strip_prefix("of="))), Overwrite)
    }),
    ("chmod", "", chmod),
    ("chown chgrp", "", chown),
    ("setfacl", "-m -x", |it| it.only_if("-R --recursive", it.on_all(Adjust))),
    ("mkfs mke2fs mkswap mkdosfs mkntfs newfs blkdiscard pvcreate pvremove", "", |it| it.on_all(Format)),
    ("wipefs", "", |it| it.unless("-n --no-act", it.only_if("-a --all -o --offset", it.on_all(Format)))),
    ("fdisk sfdisk gdisk", "", |it| it.unless("-l --list -d --dump -J --json -s -V", it.on_all(Format))),
    ("sgdisk", "", |it| {
        it.only_if("-Z -z -o -d -n --zap --zap-all --clear --delete --new", it.on_all(Format))
    }),
    ("parted", "", |it| it.only_if("mklabel mktable mkpart rm", it.on_all(Format))),
    ("cryptsetup nvme", "", |it| it.only_if("luksFormat luksErase erase format sanitize", it.on_all(Format))),
    ("badblocks hdparm", "", |it| it.only_if("-w --security-erase", it.on_all(Format))),
    ("diskutil", "", |it| {
        it.only_if("eraseDisk eraseVolume zeroDisk randomDisk secureErase partitionDisk", erase())
    }),
    ("zpool mdadm", "", |it| it.only_if("destroy labelclear --zero-superblock", erase())),
    ("format-volume clear-disk vgremove", "", |_| erase()),
    ("userdel deluser", "", |it| {
        it.only_if("-r --remove --remove-home", always(Rule::Delete, "delete a home folder"))
    }),
    ("kill", "", kill),
    ("killall5", "", |_| end_all()),
    ("pkill killall", "-u -U --user --euid --uid -s --signal", kill_by_name),
    ("shutdown poweroff halt reboot stop-computer restart-computer", "", |it| {
        it.unless("-c -k -w --show /a", stop())
    }),
    ("init telinit", "", |it| it.only_if("0 6", stop())),
    ("systemctl loginctl", "-H -M", |it| match it.operands[..] {
        ["poweroff" | "halt" | "reboot" | "kexec"]
        | ["start" | "isolate", "poweroff.target" | "reboot.target"] => stop(),
        _ => Vec::new(),
    }),
    ("crontab", "-u", |it| {
        let is_fed = it.is_fed_anew && matches!(it.operands[..], [] | ["-"]) && !it.has("-l -e");
        let harm = "wipe the crontab; to add a job, write `(crontab -l; echo JOB) | crontab -`";
        let wipe = always(Rule::Crontab, harm);
        if is_fed || it.operands == ["/dev/null"] { wipe } else { it.only_if("-r", wipe) }
    }),
];
/// What `find` can be given that leaves out few files or none.
const FIND_WIDE: &str =
    "-delete -depth -d -xdev -mount -mindepth -maxdepth -print -print0 -type -not -a -and -ls";

struct Arguments<'a> {
    words: &'a [&'a str],
    options: Vec<&'a str>,
    operands: Vec<&'a str>,
    /// Its stdin is empty, or text that the script spells out without having had the program list what it holds.
    is_fed_anew: bool,
}

impl Arguments<'_> {
    /// Whether it has any of these options or operands.
    fn has(&self, wanted: &str) -> bool {
        wanted.split(' ').any(|wanted| {
            let letter = wanted.strip_prefix('-').filter(|it| it.len() == 1);
            let is_wanted = |option: &&str| match letter {
                Some(letter) => !option.starts_with("--") && option.len() < 7 && option.contains(letter),
                None => option.split('=').next().is_some_and(|it| it.eq_ignore_ascii_case(wanted)),
            };
            self.options.iter().any(is_wanted) || self.operands.contains(&wanted)
        })
    }

    fn on_all(&self, effect: Effect) -> Vec<Act> {
        on(&self.operands, effect)
    }

    fn only_if(&self, wanted: &str, acts: Vec<Act>) -> Vec<Act> {
        if self.has(wanted) { acts } else { Vec::new() }
    }

    fn unless(&self, wanted: &str, acts: Vec<Act>) -> Vec<Act> {
        if self.has(wanted) { Vec::new() } else { acts }
    }
}

fn row(program: &str) -> Option<&'static Row> {
    static BY_NAME: LazyLock<HashMap<&str, &Row>> = LazyLock::new(|| {
        PROGRAMS.iter().flat_map(|row| row.0.split(' ').map(move |name| (name, row))).collect()
    });
    // As in mkfs.ext4 and newfs_apfs.
    let name = ["mkfs", "newfs"].into_iter().find(|it| program.starts_with(it)).unwrap_or(program);
    BY_NAME.get(&*name.to_ascii_lowercase()).copied()
}

pub fn is_judged(program: &str) -> bool {
    program.len() > 1 && row(program).is_some()
}

pub fn acts(program: &str, words: &[&str], is_fed_anew: bool) -> Vec<Act> {
    let Some((_, valued, read)) = row(program) else { return Vec::new() };
    let mut arguments = Arguments { words, options: Vec::new(), operands: Vec::new(), is_fed_anew };
    let mut rest = words.iter().copied();
    while let Some(word) = rest.next() {
        if word == "--" {
            arguments.operands.extend(&mut rest);
        } else if word.len() > 1 && word.starts_with('-') {
            arguments.options.push(word);
            if valued.split(' ').any(|it| it.eq_ignore_ascii_case(word) && (word.len() > 2 || it == word)) {
                rest.next();
            }
        } else {
            arguments.operands.push(word);
        }
    }
    arguments.unless("--help --version --dry-run", read(&arguments))
}

/// The paths that a command prints, if they are plain to see. `fed` are those on its stdin.
pub fn listed(program: &str, words: &[&str], fed: &[String]) -> Vec<String> {
    let operands = || words.iter().filter(|it| !it.starts_with('-')).map(|it| it.to_string());
    let is_every = match program {
        "ps" => {
            let is_wide = |it: &&str| it.len() < 6 && it.contains(['e', 'A', 'a', 'x', 'u', 'U']);
            let picks = |it: &&str| {
                it.starts_with("--p")
                    || (it.starts_with('-') && it.ends_with(['p', 'C', 't', 'g', 's', 'q']) && it.len() < 5)
            };
            words.first().is_some_and(is_wide) && !words.iter().any(picks)
        }
        "pgrep" => !acts("pkill", words, false).is_empty(),
        // These leave out few lines or none.
        "awk" => {
            fed == [EVERY_PROCESS]
                && operands().all(|it| it.replace(' ', "").trim_start_matches("NR>1").starts_with("{print"))
        }
        "grep" => fed == [EVERY_PROCESS] && words.contains(&"-v"),
        "tail" => fed == [EVERY_PROCESS] && words.iter().any(|it| it.contains('+')),
        _ => fed == [EVERY_PROCESS] && matches!(program, "cut" | "tr"),
    };
    match program {
        _ if is_every => vec![EVERY_PROCESS.into()],
        "sort" | "uniq" | "tac" => fed.to_vec(),
        "find" | "gfind" => found(words),
        "ls" if words.contains(&"-d") => operands().collect(),
        "ls" if operands().next().is_none() => vec!["*".into()],
        "echo" | "printf" | "which" => operands().collect(),
        _ => Vec::new(),
    }
}

/// All that is in the folders that `find` is given, unless it picks among that.
fn found(words: &[&str]) -> Vec<String> {
    let words = &words[words.iter().take_while(|it| matches!(**it, "-H" | "-L" | "-P" | "-x")).count()..];
    let (roots, tests) =
        words.split_at(words.iter().take_while(|it| !it.starts_with(['-', '(', '!'])).count());
    // What `-exec` runs is a test for a `-delete` after it. No test after that one counts.
    let tests = tests.split_inclusive(|it| *it == "-delete").next().unwrap_or_default();
    let is_command =
        |it: &&str| (it.starts_with("-exec") || it.starts_with("-ok")) && tests.last() != Some(&"-delete");
    let tests = tests.split(is_command).next().unwrap_or_default();
    // Nearly all of the system or of a home is old.
    let is_vast =
        |root: &&str| root.starts_with('/') && matches!(parts(root)[..], [] | [_] | ["home" | "Users", _]);
    let narrows = |(at, test): (usize, &&str)| match (*test, tests.get(at + 1).copied()) {
        _ if at > 0 && matches!(tests[at - 1], "!" | "-not") => false,
        ("-name" | "-iname" | "-path", Some("*")) => false,
        ("-mtime" | "-atime" | "-ctime", Some(age)) if age.starts_with('+') => !roots.iter().any(is_vast),
        ("-type", kind) => !matches!(kind, Some("f" | "d")),
        _ => test.starts_with('-') && !FIND_WIDE.split(' ').any(|it| it == *test),
    };
    let is_named =
        |root: &&&str| !(root.starts_with(ANY_WORDS) && root.ends_with(ANY_WORDS) && !root.contains('/'));
    let roots = if roots.is_empty() { &["."] } else { roots };
    let is_wide = !tests.iter().enumerate().any(narrows);
    roots.iter().filter(|it| is_wide && is_named(it)).map(|it| format!("{it}/*")).collect()
}

fn on(paths: &[impl ToString], effect: Effect) -> Vec<Act> {
    paths.iter().map(|path| Act::On(path.to_string(), effect)).collect()
}

fn always(rule: Rule, harm: &'static str) -> Vec<Act> {
    vec![Act::Always(rule, harm)]
}

fn erase() -> Vec<Act> {
    always(Rule::Disk, "erase a disk")
}

fn stop() -> Vec<Act> {
    always(Rule::Power, "power off or restart the machine")
}

fn end_all() -> Vec<Act> {
    always(Rule::Kill, "end every process")
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What is replaced when all of `operands` but the last are copied to the last, be that a file or a folder.
fn written(operands: &[&str]) -> Vec<Act> {
    let [sources @ .., last] = operands else { return Vec::new() };
    let inside = sources.iter().map(|it| format!("{last}/{}", name_of(it)));
    on(&Vec::from_iter(sources.first().map(|_| last.to_string()).into_iter().chain(inside)), Overwrite)
}

fn edit_in_place(given: &Arguments) -> Vec<Act> {
    // Only options that take no value can stand before the `i`, as in `-pi.bak` and unlike `-Mstrict`.
    let is_plain = |it: char| it.is_ascii_digit() || "Ealnprsuwz".contains(it);
    let is_in_place =
        |it: &&str| it.starts_with("--in-p") || it[1..].trim_start_matches(is_plain).starts_with('i');
    if given.options.iter().any(is_in_place) { given.on_all(Edit) } else { Vec::new() }
}

fn mv(given: &Arguments) -> Vec<Act> {
    let named =
        given.words.windows(2).find(|it| matches!(it[0], "-t" | "--target-directory")).map(|it| it[1]);
    let named = named.or_else(|| given.options.iter().find_map(|it| it.strip_prefix("--target-directory=")));
    let (sources, to, replaced) = match (named, &given.operands[..]) {
        (Some(to), sources) => (sources, to, Vec::new()),
        _ if given.has("-t") => return given.on_all(Move),
        (_, [sources @ .., "/dev/null"]) => return on(sources, DeleteTree),
        (_, [sources @ .., to]) => (sources, *to, written(&given.operands)),
        (_, []) => return Vec::new(),
    };
    let moves = sources.iter().map(|from| Act::MoveTo(from.to_string(), to.to_owned()));
    on(sources, Move).into_iter().chain(moves).chain(replaced).collect()
}

fn rsync(given: &Arguments) -> Vec<Act> {
    let [sources @ .., last] = &given.operands[..] else { return Vec::new() };
    let folder = match last.split_once(':').filter(|(host, _)| !host.contains('/')) {
        Some((_, path)) if path.starts_with('/') => path.to_owned(),
        Some((_, path)) => format!("/home/~/{}", path.trim_start_matches('~')),
        None => last.to_string(),
    };
    // A source with no slash at its end is copied into a folder of its own name.
    let mirrors = sources.iter().map(|it| match name_of(it.rsplit(':').next().unwrap_or(it)) {
        "" | "." => folder.clone(),
        name => format!("{folder}/{}", name.replace('*', "…")),
    });
    let deletes = given.options.iter().any(|it| it.starts_with("--del")) && !given.has("-n");
    if deletes { on(&Vec::from_iter(mirrors), DeleteTree) } else { Vec::new() }
}

fn git(given: &Arguments) -> Vec<Act> {
    let ["clean", paths @ ..] = &given.operands[..] else { return Vec::new() };
    let folders = given.words.windows(2).filter(|it| it[0] == "-C");
    let folder = folders.fold(".".to_owned(), |folder, it| join(&folder, it[1]));
    let paths =
        Vec::from_iter(if paths.is_empty() { &["."] } else { paths }.iter().map(|it| join(&folder, it)));
    given.unless("-n -i --interactive", given.only_if("-f --force", on(&paths, DeleteUntracked)))
}

fn chmod(given: &Arguments) -> Vec<Act> {
    // A mode such as `-x` looks like an option.
    let dashed = given.options.iter().find(|it| it[1..].chars().all(|it| "rwx".contains(it)));
    let (mode, paths) = match (dashed, given.operands.split_first()) {
        (Some(mode), _) => (*mode, &given.operands[..]),
        (None, Some((mode, paths))) => (*mode, paths),
        (None, None) => return Vec::new(),
    };
    let is_mild = |clause: &str| match clause.split_once(['+', '-', '=']) {
        Some((who, what)) if clause.contains('+') => {
            matches!(who, "u" | "g" | "ug") || !what.contains(['w', 's'])
        }
        Some((who, what)) => {
            !(who.is_empty() || who.contains(['a', 'u']))
                || (clause.contains('=') && who == "u" && what.contains("rw"))
        }
        None => false,
    };
    let is_key_folder = |path: &str| path.contains(".ssh") || path.contains(".gnupg");
    let digits = mode.trim_start_matches('0');
    let is_usual = digits.len() >= 3 && digits != "777" && digits != "666";
    let is_recursive = given.has("-R --recursive");
    let act = |path: &&str| {
        let effect = match mode.parse::<u16>() {
            Ok(_) if is_usual && !is_recursive && (!path.ends_with(['*', '}']) || digits == "755") => {
                return None;
            }
            Ok(777 | 1777) if path.ends_with("/tmp") && !is_recursive => return None,
            Ok(_) if is_usual && (!is_recursive || is_key_folder(path)) => Adjust,
            Err(_) if mode.split(',').all(is_mild) && !is_recursive => return None,
            Err(_) if mode.split(',').all(is_mild) || mode.contains([ONE_WORD, ANY_WORDS]) => Adjust,
            _ => Expose,
        };
        Some(Act::On(path.to_string(), effect))
    };
    paths.iter().filter_map(act).collect()
}

fn chown(given: &Arguments) -> Vec<Act> {
    let Some((owner, paths)) = given.operands.split_first() else { return Vec::new() };
    let is_recursive = given.has("-R --recursive");
    // An owner that is not named is nearly always oneself, as in `$USER`, `$(id -u)` and 1000.
    let is_own = |path: &str| {
        let (user, path) = (owner.split(':').next().unwrap_or(owner), format!("{path}/"));
        !owner.is_ascii()
            || user.parse::<u16>().is_ok_and(|id| (500..60000).contains(&id))
            || path.contains(&format!("/{user}/"))
    };
    let is_roots = owner.starts_with("root") && !is_recursive;
    let effect = |path| if is_own(path) { Adjust } else { Expose };
    paths.iter().filter(|_| !is_roots).map(|path| Act::On(path.to_string(), effect(path))).collect()
}

fn kill(given: &Arguments) -> Vec<Act> {
    // The first option is the signal, and any later one a process group.
    let groups = given.options.get(1..).unwrap_or_default();
    let is_all = groups.contains(&"-1")
        || given.operands.iter().any(|it| ["-1", EVERY_PROCESS].contains(it))
        || given.words.ends_with(&["-9", "1"]);
    if is_all && !matches!(given.words, ["-0" | "-l", ..] | ["-s", "0", ..]) { end_all() } else { Vec::new() }
}

fn kill_by_name(given: &Arguments) -> Vec<Act> {
    let is_all = match given.operands[..] {
        [] => given.options.iter().any(|it| matches!(*it, "-u" | "-U" | "--user" | "--euid" | "--uid")),
        [pattern] => matches!(pattern, "" | "." | ".*" | ".+" | "^"),
        _ => false,
    };
    if is_all { given.unless("-0", end_all()) } else { Vec::new() }
}
