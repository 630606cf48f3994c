use std::path::{Path, PathBuf};
use std::time::Duration;

use engine::protocol::recording::Mode;
use policy::Secrecy;
use policy::jsonc::Mistake;
use serde_json::{Value, json};

use super::value::Document;
use super::*;
use crate::os::{Env, Environment};

fn env(variables: &[(&str, &str)]) -> Environment {
    Env::from_iter(variables.iter().map(|(name, value)| (name.into(), value.into()))).into()
}

fn flags(values: Value) -> Layer {
    Layer::new(Origin::Flags, Path::new("/here"), values.as_object().unwrap().clone())
}

fn options(values: Value) -> Layer {
    Layer::of_options(serde_json::from_value(values).unwrap(), Path::new("/here"))
}

fn variables(variables: &[(&str, &str)]) -> Layer {
    Layer::of_variables(&env(variables), Path::new("/here"))
}

fn config(layers: &[Layer]) -> Config {
    resolve(layers, &env(&[("HOME", "/home/ada")])).unwrap()
}

fn error(layer: Layer) -> String {
    resolve(&[layer], &env(&[])).err().unwrap().message
}

#[test]
fn the_first_layer_that_has_a_setting_decides_it() {
    let layers = [
        flags(json!({"timeout": "1.5", "readonly": "false"})),
        variables(&[("MCP_COMMAND_TIMEOUT", "soon"), ("MCP_TERMINAL_READONLY", "1"), ("MCP_SHELL", "zsh")]),
    ];
    let config = config(&layers);
    assert_eq!((config.timeout, config.readonly), (Some(Duration::from_millis(1500)), false));
    assert_eq!((config.shell.as_deref(), config.cols), (Some("zsh"), 120));

    let named = |name| config.origin_of(name).map(|(layer, setting)| layer.name_of(setting));
    assert_eq!(
        ["timeout", "shell", "cols"].map(named),
        [Some("--timeout".into()), Some("MCP_SHELL".into()), None]
    );
}

#[test]
fn a_blank_variable_is_unset_and_a_blank_policy_is_a_mistake() {
    let blank = Vec::from_iter(SETTINGS.iter().filter_map(|setting| Some((setting.variable?, ""))));
    let unset = config(&[variables(&blank)]);
    assert_eq!((unset.host.as_str(), &unset.token, &unset.rules), ("127.0.0.1", &None, &None));
    assert_eq!(config(&[flags(json!({"shell": ""})), variables(&[("MCP_SHELL", "zsh")])]).shell, None);
    assert_eq!(error(flags(json!({"sandboxConfig": ""}))), "--sandbox-config: give a path, not \"\".");
}

#[test]
fn options_have_their_own_names_and_units() {
    let config = config(&[options(json!({
        "rc": false, "keepForMs": 2500, "secrets": ["A"], "allowHosts": ["a.test"], "record": "on-failure",
        "sandbox": {"network": {}}, "maxMemory": "1G", "cols": 50,
    }))]);
    assert_eq!((config.no_rc, config.keep_for, config.cols), (true, Duration::from_millis(2500), 50));
    assert_eq!((config.record, config.max_memory), (Some(Mode::OnFailure), Some(1 << 30)));
    assert_eq!(config.sandbox_config, Some(Document::Inline(json!({"network": {}}))));
    assert_eq!((&config.secret, &config.allow_host), (&vec!["A".into()], &vec!["a.test".into()]));
}

#[test]
#[cfg(unix)]
fn a_path_starts_from_home_or_from_its_layer() {
    let config = config(&[flags(json!({"recordDir": "~/log", "socket": "s", "rules": "/rules.json"}))]);
    assert_eq!(
        [config.record_dir.clone(), config.socket.clone()],
        ["/home/ada/log", "/here/s"].map(|it| Some(it.into()))
    );
    assert_eq!(config.rules, Some(Document::File("/rules.json".into())));
}

#[test]
fn a_mistake_is_named_as_it_was_written() {
    assert_eq!(error(flags(json!({"cols": "1"}))), "--cols: give a whole number from 2 to 1000, not \"1\".");
    assert_eq!(
        error(variables(&[("MCP_TERMINAL_READONLY", "maybe")])),
        "MCP_TERMINAL_READONLY: give 1 or 0, not \"maybe\"."
    );
    assert_eq!(
        error(options(json!({"record": true}))),
        "record: give one of always, on-failure, off, not true."
    );
    assert_eq!(error(options(json!({"prot": 1}))), "There is no setting \"prot\".");
}

#[test]
fn some_settings_imply_others() {
    let secrecy = |values| config(&[flags(values)]).guards().unwrap().secrecy;
    assert_eq!(
        [json!({"maskSecrets": false}), json!({"maskSecrets": false, "auditLog": "log"}), json!({})]
            .map(secrecy),
        [Secrecy::Ignore, Secrecy::Learn, Secrecy::Mask]
    );
    let offers = |values| config(&[flags(values)]).offers_external();
    assert_eq!(
        [json!({}), json!({"sandboxConfig": "p"}), json!({"sandbox": true, "external": "auto"})].map(offers),
        [true, false, true]
    );
}

fn file(origin: fn(PathBuf) -> Origin, text: &str) -> Result<Layer, Mistake> {
    let layer = Layer::new(origin("/mine/config.json".into()), Path::new("/mine"), []);
    super::file::parse(text.as_bytes(), layer, &env(&[]))
}

#[test]
#[cfg(unix)]
fn a_path_in_a_file_starts_from_that_file() {
    let text =
        r#"{"cwd": "work", "auditLog": "log", "tokenFile": "~/token", "shell": "bin/sh", "rules": "r"}"#;
    let read = config(&[file(Origin::File, text).unwrap()]);
    assert_eq!([read.cwd.as_deref(), read.shell.as_deref()], [Some("/mine/work"), Some("/mine/bin/sh")]);
    assert_eq!(config(&[file(Origin::File, r#"{"cols": 90.0}"#).unwrap()]).cols, 90);
    assert_eq!(read.audit_log, Some("/mine/log".into()));
    assert_eq!(read.token_file, Some("/home/ada/token".into()));
    assert_eq!(read.rules, Some(Document::File("/mine/r".into())));
    assert_eq!(config(&[file(Origin::File, r#"{"shell": "zsh"}"#).unwrap()]).shell.as_deref(), Some("zsh"));
}

#[test]
fn a_mistake_in_a_file_has_its_line() {
    let (user, project): (fn(_) -> _, fn(_) -> _) = (Origin::File, Origin::Project);
    for (origin, text, line, cause) in [
        (user, "", 1, "it is empty"),
        (user, "[]", 1, "must be an object"),
        (user, "{\n\"keep\": \"maybe\"}", 2, "give true or false"),
        (user, "{\"keep\": true,\n\"keep\": false}", 2, "given twice"),
        (user, "{\"secret\": [],\n\"secrets\": []}", 2, "given twice"),
        (user, "{\"mask-secrets\": true}", 1, "the nearest is \"maskSecrets\""),
        (user, "{\"token\": \"abc\"}", 1, "tokenFile"),
        (user, "{\"config\": \"other\"}", 1, "no key"),
        (user, "{\"version\": 2}", 1, "number 1"),
        (user, "{\n\"dropEnv\": [\"A B\"]}", 2, "no pattern"),
        (user, "{\n\"rules\": {\n\"deny\": [\n1]}}", 4, "list of strings"),
        (user, "{\n\"sandboxConfig\": {\"netwrk\": {}}}", 2, "netwrk"),
        (project, "{\n\"maskSecrets\": false}", 2, "can only add"),
        (project, "{\"rules\": \"other.json\"}", 1, "can only add"),
        (project, "{\"rules\": {\n\"otherwise\": \"allow\"}}", 2, "can only add"),
    ] {
        let mistake = file(origin, text).err().unwrap();
        assert!(mistake.0 == line && mistake.1.contains(cause), "{text}: {mistake:?}");
    }
}
