//! The driver on what real shells printed, in `__test__/fixtures/shells/`.
//!
//! After a change to the hooks, record them again, with the shells on PATH:
//! `cargo test record_shells -- --ignored`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use engine::shell::Dialect;

use super::super::{Author, Delivery, Phase, Step};
use super::{CLIENT, Rig};
use crate::process::Folder;
use crate::session::observe::Observation;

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
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("__test__/fixtures/shells/{shell}.json"))
}

fn perform(act: &Act, rig: &mut Rig, dialect: Dialect, folder: Option<&Folder>) {
    match act {
        Act::Start => {}
        Act::Type(keys) => rig.drive(|driver| driver.keys(keys.as_bytes(), Author::Client(CLIENT), false)),
        Act::StrayTrigger => rig.written.extend(dialect.trigger(false).bytes()),
        Act::Run(command) => {
            let now = Instant::now();
            let mut delivery = Delivery::new(command, CLIENT, None, now, now);
            let at_prompt = Observation { takes_a_line: true, ..Observation::default() };
            let Step::Post(script) = rig.drive(|driver| delivery.step(driver, Some(&at_prompt), now)) else {
                panic!("{dialect:?} was not ready for {command}");
            };
            folder.inspect(|folder| folder.post_command(&script).unwrap());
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

#[cfg(unix)]
#[test]
#[ignore = "it writes the fixtures"]
fn record_shells() {
    use engine::shell::Hooks;

    use crate::os::{Owner, Pty, Report};
    use crate::process::Shell;
    use crate::{os, process};

    for name in SHELLS {
        let (folder, home, root) = (Folder::create().unwrap(), tempfile::tempdir().unwrap(), Path::new("/"));
        let settings = [
            ("HOME", home.path().to_str().unwrap()),
            ("POWERSHELL_UPDATECHECK", "Off"),
            ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
        ];
        let env =
            process::environment(root, &settings.map(|(name, value)| (name.into(), Some(value.into()))))
                .unwrap();
        let shell = Shell::find(Some(name), &env, root).unwrap();
        let dialect = shell.dialect.unwrap();
        let mut launch = shell.launch(env, root);
        folder.post_command("").unwrap();
        folder
            .install(
                dialect.startup(
                    folder.path(),
                    &launch.env,
                    &Hooks::new(super::ROOT_SECRET.into(), true),
                    false,
                ),
                &mut launch,
            )
            .unwrap();
        let owner = Owner::process().child();
        let pty = Pty::spawn(launch, &owner, 80, 8).unwrap();

        let mut rig = Rig::new(dialect, folder.path());
        let host = os::user_at_host().split(['@', '.']).nth(1).unwrap().to_owned();
        let outputs = SCRIPT.each_ref().map(|act| {
            perform(act, &mut rig, dialect, Some(&folder));
            let (mut output, mut buffer) = (Vec::new(), [0; 4096]);
            loop {
                pty.write(&std::mem::take(&mut rig.written));
                let quiet = Duration::from_secs(if dialect == Dialect::PowerShell { 4 } else { 1 });
                let Report::Output(count) = pty.next(&mut buffer, Some(quiet)) else { break };
                output.extend_from_slice(&buffer[..count]);
                rig.drive(|driver| driver.output(&buffer[..count]));
                let answers = rig.screen.take_answers();
                rig.written.extend(answers.into_iter().filter(|_| dialect != Dialect::Posix));
            }
            String::from_utf8(output).unwrap().replace(&host, "host")
        });
        os::end_processes(&owner);
        std::fs::write(fixture(name), serde_json::to_string_pretty(&outputs).unwrap() + "\n").unwrap();
    }
}
