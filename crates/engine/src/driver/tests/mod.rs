mod interleavings;
mod recorded;

use std::path::Path;

use term::screen::{Screen, Size};

use super::{Aim, Config, Effect, Process, ShellDriver};
use crate::command_log::CommandLog;
use crate::protocol::{ClientId, ShellId, Status};
use crate::shell::{Dialect, Hooks};

const CLIENT: ClientId = ClientId(1);
const ROOT_SECRET: &str = "root";

fn aim(shell: ShellId) -> Aim {
    Aim { client: CLIENT, told: Some(Status { shell, ..Status::default() }), ..Aim::default() }
}

/// A driver, with its effects applied to a screen, a log and a buffer in place of a terminal.
struct Rig {
    driver: ShellDriver,
    screen: Screen,
    log: CommandLog,
    written: Vec<u8>,
}

impl Rig {
    fn new(dialect: Dialect, folder: &Path) -> Self {
        let config = Config {
            folder: folder.to_owned(),
            private: true,
            discard_typed_line: true,
            new_secret: || format!("{:08x}", fastrand::u32(..)),
            own_login: Box::new(Default::default),
            command: None,
        };
        Self {
            driver: ShellDriver::new(config, Some((Hooks::new(ROOT_SECRET.into(), true), dialect))),
            screen: Screen::new(Size { cols: 80, rows: 8 }, 0),
            log: CommandLog::new(80, || Err(std::io::ErrorKind::Unsupported.into())),
            written: Vec::new(),
        }
    }

    fn drive<T>(&mut self, event: impl FnOnce(&mut ShellDriver) -> T) -> T {
        let result = event(&mut self.driver);
        for effect in self.driver.take_effects() {
            match effect {
                Effect::DiscardInput => self.written.clear(),
                Effect::Write(bytes) => self.written.extend(bytes),
                Effect::Show { bytes, transcript_from } => {
                    self.screen.feed(&bytes);
                    self.log.transcript.feed(&bytes[transcript_from.unwrap_or(bytes.len())..]);
                }
                Effect::Transcribe(bytes) => self.log.transcript.feed(&bytes),
                Effect::Seal => self.log.transcript.seal(),
                Effect::DropLine => self.log.transcript.drop_unfinished_line(),
                Effect::Began { id, text, .. } => self.log.begin(
                    id,
                    &text.unwrap_or_default(),
                    crate::protocol::Who::Agent,
                    None,
                    crate::tests::start_of_time(),
                ),
                Effect::Discard => self.log.discard_latest(),
                Effect::Ended { id, exit_code } => self.log.end(id, exit_code, crate::tests::start_of_time()),
                Effect::Hooked => self.driver.identify(Process::default()),
                Effect::PromptDrawn | Effect::ShellEnded | Effect::PipeStatus { .. } => {}
            }
        }
        result
    }
}
