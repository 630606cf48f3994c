//! The ways out that errors and notices call for, in terms of tools or of commands.

use engine::protocol::Notice;
use term::error::{Error, Hint};

/// Who reads a reply, and so what its advice can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Face {
    Tools,
    CommandLine,
}

impl Face {
    pub fn pick(self, tools: &'static str, command_line: &'static str) -> &'static str {
        if self == Self::Tools { tools } else { command_line }
    }
}

pub fn error(error: &Error, face: Face) -> String {
    error.worded(|hint| match hint {
        Hint::AnswerOrQuit => face.pick("Answer or quit it (send_input, sendKey), or use another session_id.", "Answer or quit it (`send`, `keys`), or give -s another session."),
        Hint::WaitOrInterrupt => face.pick("Wait for it (wait_for), stop it (sendKey Ctrl+C), or use another session_id.", "Wait for it (`wait`), stop it (`keys Ctrl+C`), or give -s another session."),
        Hint::SkipRcFiles => "The server's --no-rc flag skips them.",
        Hint::ChooseRecordingDir => "Choose another folder with outputDir or --record-dir.",
        Hint::StartRecording => "startRecording gives one.",
        Hint::CloseASession => face.pick("Close one with session_manager, or raise --max-sessions.", "Close one with `close`, or raise --max-sessions."),
        Hint::ListSessions => face.pick("See list_sessions.", "See `ls`."),
        Hint::ListCommands => face.pick("session_manager with action history lists them.", "`history` lists them."),
        Hint::TypeAndWait => face.pick("Use send_input and wait_for.", "Use `send` and `wait`."),
        Hint::ReadScrollback => "Use getContent or scroll_back.",
        Hint::ReadScreen => face.pick("Use get_screen.", "Use `screen`."),
        Hint::PressKeys => face.pick("Use sendKey, such as Ctrl+C.", "Use `keys`, such as Ctrl+C."),
        Hint::SendWholeLines => {
            "Use send_input, or keys such as \"Ctrl+C Enter\". For single keys, run `terminal-mcp share` in that tab."
        }
    })
}

pub fn notice(notice: &Notice, face: Face) -> String {
    let advice = match notice {
        Notice::ShellIgnored(_) => {
            face.pick("shell applies only to a new session_id", "--shell applies only to a new session")
        }
        Notice::NotKept => "keep applies only to a new session_id",
        Notice::RestRanInShell { .. } => face.pick("send_input prevents that", "`send` prevents that"),
        Notice::MatchAlreadySeen => face.pick("new: true waits for another", "--new waits for another"),
        Notice::ScrolledOff => face.pick("read_output shows them", "`read` shows them"),
        Notice::UnreadOutput => face.pick("read_output shows it", "`read` shows it"),
        Notice::NothingNew => face.pick(
            "from_line 1 shows the latest command's output",
            "--from-line 1 shows the latest command's output",
        ),
        Notice::HistoryCut { .. } => "getContent reads all",
        Notice::EndedForWantOfTerminal(_) => "use persistent_shell",
        Notice::MayNeedTerminal => "if it needs them, use persistent_shell",
        Notice::NotRecorded(_) => "choose another folder with --record-dir",
        _ => return notice.to_string(),
    };
    format!("{notice}; {advice}")
}
