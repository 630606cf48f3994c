//! PowerShell.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Family, PAYLOAD_LINE, Start, Startup};

pub struct PowerShell;

impl Family for PowerShell {
    fn start(&self, launch: &mut Startup, start: &Start) {
        // As text, since an execution policy may forbid running a file.
        let load = format!("Invoke-Expression ([IO.File]::ReadAllText({}))", quote(start.hooks));
        launch.args.extend(start.login.then(|| "-Login".into()));
        launch.args.extend((!start.rc).then(|| "-NoProfile".into()));
        launch.args.extend(["-NoLogo", "-NoExit", "-Command", &load].map(Into::into));
    }

    fn assign(&self, name: &str, value: &str) -> String {
        format!("$global:{name} = {}\n", quote(value))
    }

    fn export(&self, name: &str, value: &str) -> String {
        format!("$env:{name} = {}\n", quote(value))
    }

    fn if_in(&self, dir: &str, then: &str) -> String {
        let here = "$ExecutionContext.SessionState.Path.CurrentFileSystemLocation.ProviderPath";
        format!("if ({here} -ceq {}) {{ {then} }}\n", quote(dir))
    }

    fn mend_path(&self) -> &'static str {
        include_str!("../hooks/path.ps1")
    }

    fn hooks(&self) -> &'static str {
        include_str!("../hooks/hooks.ps1")
    }

    /// From 2.0.0-beta6, PSReadLine keeps a line that sets a "secret" out of the history file.
    fn bootstrap(&self, key: &str) -> String {
        format!(
            "$__secret='{key}'; $__tm=''; [Console]::Write([char]27+\"]7331;$__secret;send\"+[char]7); \
             while($null -ne ($__tl=[Console]::ReadLine()) -and $__tl -ne ' :'){{if($__tl -like ' : *'){{$__tm+=$__tl.Substring(3)}}}}; \
             iex (' '+[Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($__tm)))\r"
        )
    }

    /// Spaces, which no history keeps. A console loses other kinds of blank on the way to PowerShell 7.4
    /// and older.
    fn trigger(&self) -> &'static str {
        "     \r"
    }

    /// No key does that in every editing mode. What was typed ahead is on screen, and is seen there.
    fn erase_line(&self) -> &'static str {
        ""
    }

    fn encode(&self, script: &str) -> Vec<String> {
        script.as_bytes().chunks(PAYLOAD_LINE / 4 * 3).map(|chunk| STANDARD.encode(chunk)).collect()
    }

    fn newline(&self) -> &'static str {
        "\r"
    }
}

/// Typographic single quotes end a string too.
pub fn quote(text: &str) -> String {
    let doubled = ['\'', '‘', '’', '‚', '‛']
        .iter()
        .fold(text.to_owned(), |text, &mark| text.replace(mark, &format!("{mark}{mark}")));
    format!("'{doubled}'")
}
