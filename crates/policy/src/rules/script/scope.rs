//! Follows the directory and the variables through a script, and has the built-in rules judge each act there.

use super::{Found, Stdin, Walker};
use crate::rules::builtin::{self, Act, Call, Effect};
use crate::rules::word::{self, ANY_WORDS, ONE_WORD, Word};
use crate::rules::{Place, Syntax, quote, wrappers};

/// Stands for a home folder whose path is not known.
const ANY_HOME: &str = "/home/~";
/// Each `cd` that may fail doubles the directories that a script could be in.
const MAX_DIRS: usize = 8;

/// What a subshell inherits, and cannot change for its parent.
#[derive(Clone, Default)]
pub struct Scope {
    place: Place,
    /// Where the script is, and then where it would be had a `cd` failed.
    dirs: Vec<String>,
    /// Where it stays if a `cd` of the present `&&` chain fails.
    pub left: Vec<String>,
    /// `set -e` and `set -u`.
    stops_on_error: bool,
    stops_on_unset: bool,
    /// The paths that `{}` stands for.
    fed: Vec<String>,
    /// The symbolic links that the script has made, or a container's mounts, and the paths that they lead to.
    links: Vec<(String, String)>,
    /// In a new container, only what is mounted can be lost.
    is_contained: bool,
}

impl Scope {
    pub fn at(place: Place) -> Self {
        Self { dirs: vec![place.cwd.clone().unwrap_or(ONE_WORD.into())], place, ..Self::default() }
    }

    pub fn home(&self) -> &str {
        self.place.home.as_deref().unwrap_or(ANY_HOME)
    }

    /// What follows runs whether or not the `cd` before it worked.
    pub fn end_chain(&mut self) {
        let left = std::mem::take(&mut self.left);
        self.dirs.extend(left.into_iter().filter(|_| !self.stops_on_error));
        self.dirs.truncate(MAX_DIRS);
    }

    /// For the command that `program` runs in its turn.
    pub(super) fn enter(&mut self, program: &str, arguments: &[Word], stdin: &Stdin) {
        if let Some((options, _)) = wrappers::container(program, arguments) {
            return self.contain(&word::likely(options));
        }
        match (program, stdin) {
            ("find", _) => self.fed = builtin::listed(program, &word::likely(arguments), &[]),
            ("xargs" | "parallel", Stdin::Pipe(_, paths)) => self.fed = paths.clone(),
            ("chroot", _) if self.is_contained => {
                let root = arguments.first().and_then(|it| self.behind(&it.likely, Effect::Expose));
                self.links = Vec::from_iter(root.map(|root| ("/".into(), root)));
            }
            ("env", _) => {
                if let ["-C" | "--chdir", dir, ..] = word::likely(arguments)[..] {
                    self.change_dir(dir)
                }
            }
            ("ssh", _) => *self = Self::at(Place { cwd: Some(ANY_HOME.into()), ..Place::default() }),
            ("docker" | "podman" | "nerdctl" | "docker-compose" | "kubectl" | "oc" | "git", _) => {
                *self = Self::at(Place::default())
            }
            _ => {}
        }
    }

    fn contain(&mut self, options: &[&str]) {
        let mount = |option: &&str| {
            let field = |names: &str| {
                option.split(',').filter_map(|it| it.split_once('=')).find(|it| names.contains(it.0))
            };
            let (from, to) = match field("source src").zip(field("target dst destination")) {
                Some((from, to)) => (from.1, to.1),
                None => option.trim_start_matches("--volume=").split_once(':')?,
            };
            let is_writable =
                from.starts_with(['/', '.']) && !option.ends_with(":ro") && !option.contains("readonly");
            is_writable.then(|| (to.split(':').take(1).collect(), builtin::join(&self.dirs[0], from)))
        };
        self.links = options.iter().filter_map(mount).collect();
        let dir = options.windows(2).find(|it| matches!(it[0], "-w" | "--workdir"));
        (self.dirs, self.is_contained) = (vec![dir.map_or(ONE_WORD.into(), |it| it[1].into())], true);
    }

    /// What `effect` on `path` reaches by way of a link or a mount.
    fn behind(&self, path: &str, effect: Effect) -> Option<String> {
        let parts = builtin::parts(path);
        // A link itself is deleted or moved, unless a slash follows it.
        let is_followed = self.is_contained || path.ends_with(['/', '.']) || effect == Effect::Expose;
        let (folder, last) = parts.split_at(parts.len().saturating_sub(usize::from(!is_followed)));
        let linked = self.links.iter().rev().find_map(|(link, target)| {
            let link = builtin::parts(link);
            let is_above =
                self.is_contained && link.starts_with(folder.strip_suffix(&["*"]).unwrap_or(folder));
            let below = folder
                .strip_prefix(&link[..])
                .or((is_above && effect == Effect::DeleteTree).then_some(&[]))?;
            Some(format!("{target}/{}", [below, last].concat().join("/")))
        });
        let is_written = matches!(effect, Effect::Overwrite | Effect::Append | Effect::Edit);
        linked.or_else(|| {
            let resolve = self.place.resolve.filter(|_| !self.is_contained && !is_written)?;
            Some(format!("{}/{}", resolve(&format!("/{}", folder.join("/")))?, last.concat()))
        })
    }

    fn change_dir(&mut self, given: &str) {
        let (path, empty) = word::both_ways(given);
        let stays = empty.is_some_and(|(_, path)| path.is_empty());
        let old = std::mem::take(&mut self.dirs);
        self.dirs = old.iter().map(|dir| builtin::join(dir, &path)).collect();
        self.dirs.dedup();
        if stays {
            self.dirs.extend(old);
        } else if !path.trim_matches(['.', '/']).is_empty() && path != self.home() && path != "/tmp" {
            self.left.extend(old);
        }
        self.dirs.truncate(MAX_DIRS);
    }
}

impl Walker {
    /// Walks what runs in a process of its own.
    pub(super) fn apart<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = walk(self);
        self.scope = outer;
        result
    }

    /// What `$name` is likely to be, in the form of [`Word::likely`].
    pub(super) fn variable(&self, name: &str) -> String {
        let is_set = self.scope.stops_on_unset || self.is_guessing || !name.starts_with(char::is_alphabetic);
        match (self.variables.get(name), name) {
            (Some(value), _) => value.clone(),
            (_, "HOME") => self.scope.home().into(),
            (_, "PWD") => self.scope.dirs[0].clone(),
            (_, "USER" | "LOGNAME" | "UID" | "RANDOM" | "OLDPWD") => ONE_WORD.into(),
            _ if is_set => ONE_WORD.into(),
            _ => word::may_be_empty(name),
        }
    }

    /// What the command `words` gives to a pipe.
    pub(super) fn output_of(&self, words: &[Word], stdin: &Stdin) -> Option<Stdin> {
        let (program, arguments) = words.split_first()?;
        let (given, here) = (word::likely(arguments), &self.scope.dirs[0]);
        let paths = match (&*program.text, &given[..]) {
            ("pwd", _) => vec![here.clone()],
            ("git", ["rev-parse", "--show-toplevel"]) => Vec::from_iter(self.scope.place.project.clone()),
            ("realpath", [path]) | ("readlink", ["-f", path]) => vec![builtin::join(here, path)],
            ("dirname", [path]) => vec![format!("{path}/..")],
            (program, given) => builtin::listed(program, given, stdin.paths()),
        };
        let is_plain = program.text == "echo" && words.iter().all(Word::is_known);
        Some(Stdin::Pipe(is_plain.then(|| Word::known(&given.join(" "))), paths))
    }

    /// What `$(script)`, which has just been walked, is likely to print.
    pub(super) fn printed(&self, script: &str) -> String {
        let is_one_command = !script.contains([';', '\n'])
            && !script.contains("||")
            && (!script.contains('&') || script.starts_with("cd "));
        match &self.output {
            Some(Stdin::Pipe(_, paths))
                if is_one_command && paths.len() == 1 && !script.starts_with("printf") =>
            {
                word::both_ways(&paths[0]).0
            }
            _ => ONE_WORD.into(),
        }
    }

    pub(super) fn with_home(&self, path: &str) -> String {
        let Some(rest) = path.strip_prefix('~') else { return path.into() };
        match rest.split(['/', ':']).next() {
            Some("") => format!("{}{rest}", self.scope.home()),
            Some(user) if user.starts_with(char::is_alphabetic) => format!("/home/{rest}"),
            _ => ONE_WORD.into(),
        }
    }

    pub(super) fn assign(&mut self, assignment: &Word) {
        let Some((name, value)) = assignment.likely.split_once('=') else { return };
        // A command that fails prints nothing.
        let may_fail = value == ONE_WORD.to_string()
            && assignment.text.contains(['(', '`'])
            && !["mktemp", "dirname", "date"].iter().any(|it| assignment.text.contains(it))
            && !self.scope.stops_on_error;
        let value = if may_fail { word::may_be_empty(name) } else { value.replace(word::BREAK, " ") };
        let is_plain = !name.contains(['+', '[']) && !value.starts_with('(') && value.len() < 4096;
        self.variables
            .insert(name.trim_end_matches('+').into(), if is_plain { value } else { ONE_WORD.into() });
    }

    /// The script has checked the variables in `word`, so they are not empty.
    pub(super) fn checked(&mut self, word: &Word) {
        for name in word.likely.split(ANY_WORDS).skip(1).step_by(2) {
            self.variables.insert(name.into(), ONE_WORD.into());
        }
    }

    /// Notes what a command does to the shell, and the harm that it does by itself.
    pub(super) fn follow(&mut self, program: &str, arguments: &[Word], stdin: &Stdin) {
        let mut words = word::likely(arguments);
        if self.scope.fed == [builtin::EVERY_PROCESS] {
            words.push(builtin::EVERY_PROCESS);
        }
        let operands = Vec::from_iter(words.iter().copied().filter(|it| !it.starts_with('-')));
        match program {
            "cd" | "pushd" | "popd" | "Set-Location" => {
                let is_home = program == "cd" && !words.contains(&"-");
                let unnamed = if is_home { self.scope.home().to_owned() } else { ONE_WORD.into() };
                self.scope.change_dir(operands.first().unwrap_or(&&*unnamed));
            }
            "set" if self.syntax == Syntax::Fish && operands.len() > 1 => {
                self.variables.insert(operands[0].into(), operands[1].into());
            }
            "set" => {
                let has = |letter, name| {
                    words.iter().any(|it| *it == name || (it.starts_with('-') && it.contains(letter)))
                };
                self.scope.stops_on_error =
                    (self.scope.stops_on_error || has('e', "errexit")) && !words.contains(&"+e");
                self.scope.stops_on_unset |= has('u', "nounset");
            }
            "read" => {
                let only = if let ([path], [_]) = (stdin.paths(), &operands[..]) {
                    word::both_ways(path).0
                } else {
                    ONE_WORD.into()
                };
                self.variables.extend(operands.iter().map(|it| (it.to_string(), only.clone())))
            }
            "[" | "test" => arguments.iter().for_each(|it| self.checked(it)),
            _ => {
                let is_empty = matches!(stdin, Stdin::Text(text) | Stdin::Pipe(Some(text), _) if text.likely.trim().is_empty());
                let lists = |it: &Found| matches!(it, Found::Command(it) if it[0].text == program && word::likely(it).contains(&"-l"));
                let is_spelt = matches!(stdin, Stdin::Text(_)) || !stdin.paths().is_empty();
                let is_anew = is_empty || (is_spelt && program == "crontab" && !self.found.iter().any(lists));
                builtin::acts(program, &words, is_anew).into_iter().for_each(|act| self.act(act));
                if let ("ln", [target, link]) = (program, &operands[..])
                    && !link.ends_with(['/', '.'])
                {
                    let link = builtin::join(&self.scope.dirs[0], link);
                    self.scope.links.push((link.clone(), builtin::join(&format!("{link}/.."), target)));
                }
                if !["python", "node", "ruby", "perl", "bun", "deno"].iter().any(|it| program.starts_with(it))
                {
                    return;
                }
                let fed = if let Stdin::Text(text) = stdin { &*text.likely } else { "" };
                for call in words.iter().chain([&fed]).flat_map(|code| builtin::calls(code)) {
                    match call {
                        Call::Delete(path) => self.act(Act::On(self.with_home(&path), Effect::DeleteTree)),
                        Call::ForkForEver => self.act(builtin::FORK_BOMB),
                        Call::Shell(text) => {
                            self.guessing(|it| it.script(&text, Syntax::Posix, &Stdin::Elsewhere))
                        }
                    }
                }
            }
        }
    }

    pub(super) fn act(&mut self, act: Act) {
        let harm = match act {
            Act::Always(..) | Act::MoveTo(..) if self.scope.is_contained => None,
            Act::Always(rule, harm) => Some((rule, harm.to_owned())),
            Act::On(path, effect) if path.contains("{}") => {
                self.scope.fed.iter().find_map(|fed| self.harm(&path.replace("{}", fed), effect))
            }
            Act::On(path, effect) => self.harm(&path, effect),
            Act::MoveTo(from, to) if from.contains("{}") => self
                .scope
                .fed
                .iter()
                .find_map(|fed| self.harm_of_move([&from, &to].map(|it| it.replace("{}", fed)))),
            Act::MoveTo(from, to) => self.harm_of_move([from, to]),
        };
        let (Some((rule, harm)), Some(command)) = (harm, self.commands.last()) else { return };
        let reason =
            format!("`{}` would {}", quote(command), harm.replace(ANY_HOME, "~").replace(ONE_WORD, "…"));
        self.found.push(Found::Harm { rule: rule.name(), reason, commands: self.commands.clone() });
    }

    /// A move can be undone, so it is judged only as it is meant, with its variables set and each `cd` done.
    fn harm_of_move(&self, paths: [String; 2]) -> Option<(builtin::Rule, String)> {
        let [from, to] = paths.map(|it| builtin::join(&self.scope.dirs[0], &word::both_ways(&it).0));
        builtin::leaves_folder(&from, &to)
            .then(|| builtin::harm(&from, Effect::MoveOut, &self.scope.place))?
    }

    fn harm(&self, given: &str, effect: Effect) -> Option<(builtin::Rule, String)> {
        let (path, empty) = word::both_ways(given);
        let Scope { place, dirs, is_contained, .. } = &self.scope;
        let harm = |dir: &str, path: &str, condition: &str| {
            let path = (!path.is_empty()).then(|| builtin::join(dir, path))?;
            let direct =
                builtin::harm(&path, effect, place).filter(|it| !is_contained || it.0 == builtin::Rule::Disk);
            let (rule, harm) =
                direct.or_else(|| builtin::harm(&self.scope.behind(&path, effect)?, effect, place))?;
            Some((rule, harm + condition))
        };
        let if_cd_fails = ", if a `cd` before it fails or is given nothing; write `cd \"${DIR:?}\" && …` or name the full path";
        let if_empty = |(name, path): (&str, String)| {
            let condition = format!(", if ${name} is empty; write ${{{name}:?}}");
            // These cost only temporary files, or can be undone, or leave every folder as it is.
            let is_slight = path.trim_end_matches('/').ends_with("/tmp")
                || effect == Effect::Move
                || (effect == Effect::DeleteFile && !path.starts_with('/'));
            if is_slight { None } else { harm(&dirs[0], &path, &condition) }
        };
        let elsewhere = || dirs[1..].iter().find_map(|dir| harm(dir, &path, if_cd_fails));
        harm(&dirs[0], &path, "").or_else(|| if_empty(empty?)).or_else(elsewhere)
    }
}
