//! A session's commands, a line each.

use engine::protocol::{CommandInfo, Op, Outcome, Who, quote};
use term::error::Result;
use term::output::Excerpt;

use crate::mcp::call::Call;
use crate::mcp::reply::{Reply, ReplyKind};
use crate::mcp::status_line::{lines, seconds};

pub async fn history(call: &mut Call<'_>) -> Result<Reply> {
    let budget = call.budget().await?;
    let commands: Vec<CommandInfo> = call.send(Op::History).await?;
    let mut room = budget.amount();
    let fits = |line: &String| room.checked_sub(budget.cost(line) + 1).inspect(|left| room = *left).is_some();
    let mut shown = Vec::from_iter(commands.iter().rev().map(line).take_while(fits));
    let (left_out, max_chars) = (commands.len() - shown.len(), call.face().pick("max_chars", "--max-chars"));
    match left_out {
        0 if commands.is_empty() => shown.push("No commands yet.".into()),
        0 => {}
        _ => shown.push(format!("[… {left_out} earlier left out; a larger {max_chars} shows them …]")),
    }
    shown.reverse();
    let status: Outcome = call.send(Op::Status).await?;
    let output = Excerpt { head: shown.join("\n"), total_lines: commands.len() as u64, ..Excerpt::default() };
    Ok(call.reply(&Outcome { output, ..status }, ReplyKind::Read).with("truncated", left_out > 0))
}

fn line(command: &CommandInfo) -> String {
    let ending = match command.exit_code {
        Some(code) => format!("exit {code}"),
        None => if command.has_ended { "ended" } else { "running" }.into(),
    };
    let who = if command.who == Who::Person { "person" } else { "agent" };
    let host = command.host.as_ref().map(|host| format!(" on {}", quote::name(host))).unwrap_or_default();
    format!(
        "{}: {ending}, {}, {}, {who}{host}: {}",
        command.id,
        seconds(command.duration),
        lines(command.lines),
        command.short_text()
    )
}
