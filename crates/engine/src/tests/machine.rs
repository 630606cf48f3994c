//! A model of a terminal with a shell, a relay to a second shell, and programs that ask.
//!
//! A program is named for what it does: `./ask` asks twice in line mode, `./login` asks for a password and
//! then a name, `./repl` takes lines in raw mode until it ends, and `./work` never reads.

use std::collections::VecDeque;

use super::shell::{ModelShell, read_line};
use crate::kernel::{Activity, LineMode, Probe, Program, Sample};

const LINES: LineMode = LineMode { canonical: true, echo: true, signals: true };

/// Who read a line: a shell, or with `program` that program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reader {
    /// 0 for this machine, or the number of the login.
    pub login: usize,
    pub program: Option<String>,
    /// A shell's directory.
    pub dir: Option<String>,
}

/// A shell, what it runs, and their unread input.
pub struct Host {
    login: usize,
    pub shell: ModelShell,
    pub input: VecDeque<u8>,
    /// How many lines the program has read, once it has started.
    answers: Option<usize>,
}

pub struct Machine {
    pub local: Host,
    pub far: Option<Host>,
    /// What the session has not read yet.
    pub output: VecDeque<u8>,
    pub command_file: String,
    /// Each command that ran, and each line that a program read.
    pub read: Vec<(String, Reader)>,
    logins: usize,
}

impl Host {
    fn new(login: usize, shell: ModelShell) -> Self {
        Self { login, shell, input: VecDeque::new(), answers: None }
    }

    pub fn program(&self) -> Option<&str> {
        self.shell.child().filter(|command| command.starts_with("./"))
    }

    fn kind(&self) -> &str {
        self.program().and_then(|command| command.split(' ').next()).unwrap_or_default()
    }

    fn mode(&self) -> LineMode {
        match (self.kind(), self.answers) {
            ("" | "./repl", _) => LineMode::RAW,
            ("./login", Some(0)) => LineMode { echo: false, ..LINES },
            _ => LINES,
        }
    }

    fn step(&mut self, file: &str, read: &mut Vec<(String, Reader)>) {
        let Some(program) = self.program().map(str::to_owned) else {
            self.shell.step(&mut self.input, file);
            let reader = |dir| Reader { login: self.login, program: None, dir: Some(dir) };
            return read.extend(self.shell.ran.drain(..).map(|(command, dir)| (command, reader(dir))));
        };
        if self.input.contains(&0x03) {
            self.input.clear();
            return self.end_program(130);
        }
        if self.kind() == "./work" {
            return;
        }
        if self.answers.is_some() {
            let Some(line) = read_line(&mut self.input) else { return };
            let echo = if self.mode().hides_a_line() { "" } else { &line };
            self.shell.output.extend(format!("{echo}\r\n").bytes());
            read.push((line, Reader { login: self.login, program: Some(program), dir: None }));
        }
        let answers = *self.answers.insert(self.answers.map_or(0, |count| count + 1));
        match (self.kind(), answers) {
            ("./repl", _) => self.shell.output.extend(b">>> "),
            (_, 2) => self.end_program(0),
            ("./login", 0) => self.shell.output.extend(b"Password: "),
            _ => self.shell.output.extend(b"Name? "),
        }
    }

    fn end_program(&mut self, code: i32) {
        self.answers = None;
        self.shell.output.extend(b"\r\n");
        self.shell.end(code);
    }
}

impl Machine {
    pub fn new(key: String) -> Self {
        let mut local = Host::new(0, ModelShell::local(key));
        let output = std::mem::take(&mut local.shell.output);
        Self { local, far: None, output, command_file: String::new(), read: Vec::new(), logins: 0 }
    }

    pub fn innermost(&mut self) -> &mut Host {
        self.far.as_mut().unwrap_or(&mut self.local)
    }

    pub fn login(&self) -> usize {
        self.far.as_ref().map_or(0, |far| far.login)
    }

    pub fn mode(&self) -> LineMode {
        self.local.mode()
    }

    /// The relay passes input on, or else the innermost shell or program takes a step.
    pub fn step(&mut self) {
        match &mut self.far {
            Some(far) if !self.local.input.is_empty() => far.input.append(&mut self.local.input),
            Some(far) => far.step("", &mut self.read),
            None => self.local.step(&self.command_file, &mut self.read),
        }
        self.output.append(&mut self.local.shell.output);
        if self.local.shell.is_relaying() && self.far.is_none() {
            self.logins += 1;
            self.far = Some(Host::new(self.logins, ModelShell::far()));
        }
        self.flush();
    }

    /// A program or a relay can end while input is on its way to it, and nothing that a terminal does can
    /// prevent that. So here they end by themselves only when none is.
    fn is_drained(&self) -> bool {
        self.local.input.is_empty() && self.far.as_ref().is_none_or(|far| far.input.is_empty())
    }

    pub fn end_program(&mut self) {
        if self.is_drained() && self.innermost().program().is_some() {
            self.innermost().end_program(1);
            self.flush();
        }
    }

    pub fn lose_relay(&mut self) {
        if self.is_drained() && self.far.take().is_some() {
            self.local.shell.relay_died();
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        let mut output = std::mem::take(&mut self.innermost().shell.output);
        self.output.append(&mut output);
    }

    pub fn front(&self) -> Program {
        let (name, image) = match (&self.far, self.local.program()) {
            (Some(far), _) => ("ssh", 100 + far.login as u64),
            (None, Some(_)) => ("program", 2),
            (None, None) => ("bash", 1),
        };
        Program { pid: image as u32, name: name.into(), args: vec![name.into()], image }
    }

    pub fn sample(&self) -> Sample {
        let activity = match &self.local {
            _ if self.far.is_some() => Activity::Relaying,
            local if local.kind() == "./work" => Activity::Asleep,
            local if local.answers.is_some() || local.shell.is_at_prompt() => Activity::Reading,
            _ => Activity::Working,
        };
        Sample {
            probe: Probe {
                front: Some(self.front()),
                relays: self.far.is_some(),
                inner: None,
                activity,
                mode: self.mode(),
                output_piped: false,
                stopped: None,
            },
            unread_input: !self.local.input.is_empty(),
            unread_output: !self.output.is_empty(),
            no_jobs: true,
            jobs_stopped: false,
            leader_image: Some(self.front().image),
            program_dir: None,
            moved_dir: None,
            raw_output: false,
        }
    }
}
