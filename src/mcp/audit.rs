//! A call's own line in the audit log, which is written when it ends.

use engine::protocol::State;
use serde_json::json;

use super::call::Call;
use super::reply::Reply;

pub async fn record(call: &mut Call<'_>, reply: &Reply) {
    call.workspace().redact(&mut call.inner).await;
    let Some(audit) = &mut call.inner.checks.audit else { return };
    let mut outcome = reply.facts.clone();
    // A command sent to a password prompt is refused, but may be the password.
    let is_misdirected = reply.is_error && outcome.get("state") == Some(&json!(State::NeedsPassword));
    if let Some(password) = call.args.text("text")
        && call.secret
        && !reply.is_error
    {
        audit.learn_password(password);
    }
    if call.secret || is_misdirected {
        audit.hide_typing();
    }
    let session = outcome.shift_remove("session_id");
    outcome.insert("is_error".into(), reply.is_error.into());
    audit.write(session.as_ref().and_then(|id| id.as_str()), outcome.into());
}
