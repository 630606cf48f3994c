//! The ways out that errors and notices call for, in terms of tools.

use engine::protocol::Notice;
use term::error::{Error, Hint};

pub fn error(error: &Error) -> String {
    error.worded(|hint| match hint {
        Hint::AnswerOrQuit => "Answer or quit it (send_input, sendKey), or use another session_id.",
        Hint::WaitOrInterrupt => "Wait for it (wait_for), stop it (sendKey Ctrl+C), or use another session_id.",
        Hint::SkipRcFiles => "The server's --no-rc flag skips them.",
        Hint::ChooseRecordingDir => "Choose another folder with outputDir or --record-dir.",
        Hint::StartRecording => "startRecording gives one.",
        Hint::CloseASession => "Close one with session_manager, or raise --max-sessions.",
        Hint::ListSessions => "See list_sessions.",
        Hint::ListCommands => "session_manager with action history lists them.",
        Hint::TypeAndWait => "Use send_input and wait_for.",
        Hint::ReadScrollback => "Use getContent or scroll_back.",
        Hint::ReadScreen => "Use get_screen.",
        Hint::PressKeys => "Use sendKey, such as Ctrl+C.",
        Hint::SendWholeLines => {
            "Use send_input, or keys such as \"Ctrl+C Enter\". For single keys, run `terminal-mcp share` in that tab."
        }
    })
}

pub fn notice(notice: &Notice) -> String {
    let advice = match notice {
        Notice::ShellIgnored(_) => "shell applies only to a new session_id",
        Notice::NotKept => "keep applies only to a new session_id",
        Notice::RestRanInShell { .. } => "send_input prevents that",
        Notice::MatchAlreadySeen => "new: true waits for another",
        Notice::ScrolledOff => "read_output shows them",
        Notice::UnreadOutput => "read_output shows it",
        Notice::NothingNew => "from_line 1 shows the latest command's output",
        Notice::HistoryCut { .. } => "getContent reads all",
        Notice::EndedForWantOfTerminal(_) => "use persistent_shell",
        Notice::MayNeedTerminal => "if it needs them, use persistent_shell",
        Notice::NotRecorded(_) => "choose another folder with --record-dir",
        _ => return notice.to_string(),
    };
    format!("{notice}; {advice}")
}
