//! A model of bash with our hooks, which takes one small step at a time.

use std::collections::VecDeque;

#[derive(Debug, Default)]
enum Activity {
    #[default]
    Prompt,
    /// It has read the trigger, and is in a hook of the user's.
    Triggered,
    /// It has printed the fetch mark.
    Fetching,
    Receiving {
        script: String,
        is_bootstrap: bool,
    },
    Fetched(String),
    Running,
    /// It waits for this command, which is a relay or a program of the model's.
    Waiting(String),
}

#[derive(Debug, Default)]
pub struct ModelShell {
    /// None until it has hooks.
    key: Option<String>,
    reads_file: bool,
    activity: Activity,
    pub output: VecDeque<u8>,
    /// The commands that it ran, each with its directory.
    pub ran: Vec<(String, String)>,
    dir: String,
}

impl ModelShell {
    pub fn local(key: String) -> Self {
        let mut shell = Self { key: Some(key), reads_file: true, ..Self::default() };
        shell.mark("hello;1;1");
        shell.mark("end;0;/");
        shell.prompt();
        shell
    }

    pub fn far() -> Self {
        let mut shell = Self::default();
        shell.prompt();
        shell
    }

    pub fn is_at_prompt(&self) -> bool {
        matches!(self.activity, Activity::Prompt)
    }

    pub fn is_relaying(&self) -> bool {
        self.child().is_some_and(|command| command.starts_with("ssh"))
    }

    pub fn child(&self) -> Option<&str> {
        if let Activity::Waiting(command) = &self.activity { Some(command) } else { None }
    }

    pub fn relay_died(&mut self) {
        self.output.extend(b"Connection closed.\r\n");
        self.end(255);
    }

    pub fn step(&mut self, input: &mut VecDeque<u8>, file: &str) {
        match std::mem::take(&mut self.activity) {
            Activity::Prompt => {
                if let Some(line) = read_line(input) {
                    self.enter(&line);
                } else if input.back() == Some(&b'`') {
                    // The one key whose echo is waited for.
                    self.output.extend(input.pop_back());
                }
            }
            Activity::Triggered if self.reads_file => {
                self.mark("fetch");
                self.activity = Activity::Fetching;
            }
            Activity::Triggered => {
                self.mark("send");
                self.activity = Activity::Receiving { script: String::new(), is_bootstrap: false };
            }
            Activity::Fetching => self.activity = Activity::Fetched(file.to_owned()),
            Activity::Receiving { mut script, is_bootstrap } => {
                while let Some(line) = read_line(input) {
                    if line == " :" {
                        return self.received(
                            unescape(&script, if is_bootstrap { 40 } else { usize::MAX }),
                            is_bootstrap,
                        );
                    }
                    script += line.strip_prefix(" : ").unwrap_or_default();
                }
                self.activity = Activity::Receiving { script, is_bootstrap };
            }
            Activity::Fetched(script) => self.evaluate(&script),
            Activity::Running => self.end(0),
            waiting @ Activity::Waiting(_) => self.activity = waiting,
        }
    }

    fn enter(&mut self, line: &str) {
        if line.contains('\x03') {
            self.output.extend(b"^C\r\n");
            return self.end(130);
        }
        self.output.extend(line.bytes().chain(*b"\r\n"));
        if line.is_empty() {
            return self.end(0);
        }
        self.mark("typed");
        self.activity = Activity::Running;
        if line.ends_with("eval \"$__tm\"") {
            if self.key.is_some() {
                self.activity = Activity::Triggered;
            }
        } else if line.contains(";name;") {
            let key = between(line, "\\007' '", "'");
            self.output.extend(format!("\x1b]7331;{key};name;bash;\\\\\x07\x1b]7331;{key};send\x07").bytes());
            self.activity = Activity::Receiving { script: String::new(), is_bootstrap: true };
        } else if line.contains(";send") {
            self.output.extend(format!("\x1b]7331;{};send\x07", between(line, "\\007' ", ";")).bytes());
            self.activity = Activity::Receiving { script: String::new(), is_bootstrap: true };
        } else if !line.starts_with(" :") {
            self.run(line);
        }
    }

    fn received(&mut self, script: String, is_bootstrap: bool) {
        if !is_bootstrap {
            self.activity = Activity::Fetched(script);
            return;
        }
        if !script.is_empty() {
            self.key = Some(between(&script, "__tmcp_key='", "'").to_owned());
            self.mark(if self.reads_file { "hello;1;1" } else { "hello;1;0" });
        }
        self.end(0);
    }

    pub fn evaluate(&mut self, script: &str) {
        if script.starts_with("\\eval") {
            self.activity = Activity::Waiting(script.to_owned());
            return;
        }
        let (next, key) = (between(script, "__tmcp_next='", "'"), self.key.as_deref().unwrap_or_default());
        self.activity = Activity::Running;
        let is_elsewhere = !["", &format!("/{}", self.dir)].contains(&between(script, "PWD-}\" != '", "'"));
        if is_elsewhere || next == key || next.split('.').next() != key.split('.').next() {
            return self.mark("skip");
        }
        self.key = Some(next.to_owned());
        self.mark("begin");
        let command = between(script, "__tmcp_text='", "'");
        self.run(command);
        if (command.starts_with("ssh") && self.reads_file)
            || command.starts_with("./")
            || command.starts_with(" k=")
        {
            self.activity = Activity::Waiting(command.to_owned());
        }
    }

    fn run(&mut self, command: &str) {
        self.ran.push((command.to_owned(), format!("/{}", self.dir)));
        if let Some((_, dir)) = command.split_once("cd /") {
            self.dir = dir.split(' ').next().unwrap_or_default().to_owned();
        }
    }

    pub fn end(&mut self, code: i32) {
        self.mark(&format!("end;{code};/{}", self.dir));
        self.prompt();
    }

    fn prompt(&mut self) {
        self.activity = Activity::Prompt;
        self.mark("prompt;0");
        self.output.extend(if self.reads_file { &b"local$ "[..] } else { b"far$ " });
        self.mark("ready");
    }

    pub fn mark(&mut self, text: &str) {
        if let Some(key) = &self.key {
            self.output.extend(format!("\x1b]7331;{key};{text}\x07").bytes());
        }
    }
}

/// A line, as edited by Ctrl+U. Ctrl+C ends one too.
pub fn read_line(input: &mut VecDeque<u8>) -> Option<String> {
    let end = input.iter().position(|byte| b"\r\n\x03".contains(byte))?;
    let line = String::from_utf8(input.drain(..=end).collect()).unwrap();
    Some(line.trim_end_matches(['\r', '\n']).rsplit('\x15').next()?.to_owned())
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split_once(end)).map_or("", |(inside, _)| inside)
}

/// As `printf %b`, up to the escape of that number. Of the hooks only the start is needed, which has the variables.
fn unescape(script: &str, count: usize) -> String {
    let mut parts = script.split("\\0").take(count);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |mut text, part| {
        let digits = part.chars().take(3).take_while(|it| it.is_digit(8)).count();
        text.push(u8::from_str_radix(&part[..digits], 8).unwrap().into());
        text + &part[digits..]
    })
}
