//! The driver on what real shells printed, in `__test__/fixtures/shells/`.
//!
//! After a change to the hooks, record them again, with the shells on PATH:
//! `cargo test record_shells -- --ignored`.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the fixtures are files")]

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::super::{Author, Delivery, Phase, Step};
use super::{CLIENT, Rig};
use crate::detect::Observation;
use crate::shell::Dialect;

const SHELLS: [&str; 8] = ["bash", "bash-4.4", "zsh", "dash", "busybox", "fish", "fish-4", "pwsh"];

enum Act {
    Start,
    Run(&'static str),
    Type(&'static str),
    /// A trigger that the driver knows nothing of, as after a relay's death.
    StrayTrigger,
}

const SCRIPT: [Act; 7] = [
    Act::Start,
    Act::Run("/bin/echo hi"),
    Act::Run("/bin/sh -c 'printf half; exit 7'"),
    Act::StrayTrigger,
    Act::Type("/bin/sh -c 'echo typed; exit 3'\r"),
    Act::Run("/bin/sh -c 'printf \"Name? \"; read x; echo \"got $x\"'"),
    Act::Type("me\r"),
];

fn fixture(shell: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../__test__/fixtures/shells/{shell}.json"))
}

fn perform(act: &Act, rig: &mut Rig, dialect: Dialect, folder: Option<&Path>) {
    match act {
        Act::Start => {}
        Act::Type(keys) => rig.drive(|driver| driver.keys(keys.as_bytes(), Author::Client(CLIENT), false)),
        Act::StrayTrigger => rig.written.extend(dialect.trigger(false).bytes()),
        Act::Run(command) => {
            let now = crate::tests::start_of_time();
            let mut delivery = Delivery::new(Some(command), super::aim(Default::default()), now, now);
            let at_prompt = Observation { takes_a_line: true, ..Observation::default() };
            let Step::Post(script) = rig.drive(|driver| delivery.step(driver, Some(&at_prompt), now)) else {
                panic!("{dialect:?} was not ready for {command}");
            };
            folder.inspect(|folder| std::fs::write(folder.join("command"), &script).unwrap());
            rig.drive(|driver| delivery.step(driver, None, now));
        }
    }
}

#[test]
fn each_shell_gives_the_same_commands_however_its_output_is_cut() {
    for (shell, size) in SHELLS.iter().flat_map(|shell| [1, 7, 4096].map(|size| (shell, size))) {
        let outputs: Vec<String> = serde_json::from_slice(&std::fs::read(fixture(shell)).unwrap()).unwrap();
        let dialect = Dialect::of(shell).unwrap();
        let mut rig = Rig::new(dialect, Path::new("/none"));
        for (act, output) in SCRIPT.iter().zip(&outputs) {
            perform(act, &mut rig, dialect, None);
            output.as_bytes().chunks(size).for_each(|chunk| _ = rig.drive(|driver| driver.output(chunk)));
        }

        let records = Vec::from_iter((1..).map_while(|id| rig.log.get(id).cloned()));
        let results = Vec::from_iter(records.iter().map(|record| {
            let end = record.end.unwrap();
            let output = rig.log.transcript.text_in(record.start.offset..end.position.offset);
            (output.trim_end().to_owned(), end.exit_code.unwrap())
        }));
        let expected = [("hi", 0), ("half", 7), ("typed", 3), ("Name? me\ngot me", 0)];
        assert_eq!(results, expected.map(|(output, code)| (output.to_owned(), code)), "{shell} by {size}");
        assert_eq!(rig.driver.phase(), Some(Phase::Prompt { drawn: true }), "{shell} by {size}");
    }
}

/// util-linux's `script` gives the shell its terminal.
#[test]
#[ignore = "it writes the fixtures"]
fn record_shells() {
    use std::io::{Read, Write};
    use std::process::{Command, Stdio};

    use crate::shell::{Hooks, quote_word};

    for name in SHELLS {
        let folder = std::env::temp_dir().join(format!("record-{name}"));
        std::fs::create_dir(&folder).unwrap();
        let dialect = Dialect::of(name).unwrap();
        let startup = dialect.startup(
            &folder,
            &Default::default(),
            &Hooks::new(super::ROOT_SECRET.into(), true),
            false,
        );
        for (file, content) in startup.files.iter().chain([&("command", String::new())]) {
            std::fs::write(folder.join(file), content).unwrap();
        }
        let args = Vec::from_iter(startup.args.iter().map(|arg| quote_word(arg.to_str().unwrap()))).join(" ");
        let program = name.replace("busybox", "busybox sh");
        let mut shell = Command::new("script")
            .args(["-qc", &format!("stty cols 80 rows 8; exec {program} {args}"), "/dev/null"])
            .envs([("SHELL", "/bin/sh"), ("TERM", "xterm-256color"), ("LANG", "C.UTF-8")])
            .envs([("POWERSHELL_UPDATECHECK", "Off"), ("POWERSHELL_TELEMETRY_OPTOUT", "1")])
            .env("HOME", &folder)
            .envs(startup.env)
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let ((sender, chunks), mut stdout) = (std::sync::mpsc::channel(), shell.stdout.take().unwrap());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = stdout.read(&mut buffer) {
                let _ = sender.send(buffer[..count].to_vec());
            }
        });

        let mut rig = Rig::new(dialect, &folder);
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
        let quiet = Duration::from_secs(if dialect == Dialect::PowerShell { 4 } else { 1 });
        let outputs = SCRIPT.each_ref().map(|act| {
            perform(act, &mut rig, dialect, Some(&folder));
            let mut output = Vec::new();
            loop {
                shell.stdin.as_mut().unwrap().write_all(&std::mem::take(&mut rig.written)).unwrap();
                let Ok(chunk) = chunks.recv_timeout(quiet) else { break };
                rig.drive(|driver| driver.output(&chunk));
                output.extend(chunk);
                let answers = rig.screen.take_answers();
                rig.written.extend(answers.into_iter().filter(|_| dialect != Dialect::Posix));
            }
            String::from_utf8(output).unwrap().replace(host.split(['.', '\n']).next().unwrap(), "host")
        });
        shell.kill().and_then(|()| shell.wait()).unwrap();
        std::fs::remove_dir_all(folder).unwrap();
        std::fs::write(fixture(name), serde_json::to_string_pretty(&outputs).unwrap() + "\n").unwrap();
    }
}
