//! A reply as fields for a program: in MCP's `_meta`, with `--json`, and in the library's results.

use serde_json::{Map, Value, json};

use super::{Outcome, Status};

impl Status {
    pub fn facts(&self) -> Map<String, Value> {
        let Self { state, guessed, exit_code, command_id, said, .. } = self;
        let cwd = self.cwd.as_deref().map(|dir| dir.to_string_lossy());
        let always = json!({"state": state, "certain": !guessed, "exit_code": exit_code, "cwd": cwd});
        let if_known = json!({"command_id": command_id, "title": said.title, "progress": said.progress, "attention": said.attention});
        fields(always).chain(fields(if_known).filter(|(_, value)| !value.is_null())).collect()
    }
}

impl Outcome {
    pub fn facts(&self) -> Map<String, Value> {
        let Self { status, usage, screen, command, .. } = self;
        let if_known = json!({
            "timed_out": self.timed_out,
            "matched": self.matched,
            "ports": Some(usage.ports()).filter(|ports| !ports.is_empty()),
            "cpu_percent": usage.cpu_percent,
            "cursor": screen.as_ref().map(|facts| facts.cursor),
            "changes": screen.as_ref().map(|facts| facts.is_changes),
            "pipe_status": Some(&status.pipe_status).filter(|codes| !codes.is_empty() && command.is_none()),
        });
        let mut facts = status.facts();
        facts.extend(fields(if_known).filter(|(_, value)| !value.is_null()));
        // The command that the call is about need not be the latest.
        facts.extend(
            command.iter().flat_map(|it| fields(json!({"command_id": it.id, "exit_code": it.exit_code}))),
        );
        facts
    }
}

fn fields(object: Value) -> impl Iterator<Item = (String, Value)> {
    if let Value::Object(fields) = object { fields } else { Map::new() }.into_iter()
}
