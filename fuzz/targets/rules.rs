//! A rules file is read or refused with a reason, and a denied command is never allowed by what follows it.
#![no_main]

use std::sync::{LazyLock, Once};

use policy::rules::{Decision, Entered, Rules, Script, Syntax};

static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::parse(br#"{"deny": ["wreck *"]}"#).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The parser's own panics are caught and mean "ask", but the fuzzer's hook would abort at them.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| drop(std::panic::take_hook()));

    assert!(Rules::parse(bytes).err().is_none_or(|(line, cause)| line > 0 && !cause.is_empty()));
    let text = format!("wreck it\n{}", String::from_utf8_lossy(bytes));
    for (syntax, source) in [
        (Syntax::Posix, Entered::Command { stdin: None }),
        (Syntax::Posix, Entered::Typed),
        (Syntax::Fish, Entered::Typed),
    ] {
        assert_ne!(
            RULES.judge(&Script { text: text.clone(), syntax, source, place: Default::default() }).decision,
            Decision::Allow
        );
    }
});
