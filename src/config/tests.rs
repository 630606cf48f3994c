use std::path::Path;
use std::time::Duration;

use engine::protocol::recording::Mode;
use policy::Secrecy;
use serde_json::{Value, json};

use super::value::Document;
use super::*;
use crate::os::{Env, Environment};

fn env(variables: &[(&str, &str)]) -> Environment {
    Env::from_iter(variables.iter().map(|(name, value)| (name.into(), value.into()))).into()
}

fn flags(values: Value) -> Layer {
    Layer { origin: Origin::Flags, base: "/here".into(), values: serde_json::from_value(values).unwrap() }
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

    let named = |name| {
        let setting = SETTINGS.iter().find(|setting| setting.name == name).unwrap();
        source(&layers, setting).map(|(layer, _)| layer.origin.name_of(setting))
    };
    assert_eq!(
        ["timeout", "shell", "cols"].map(named),
        [Some("--timeout".into()), Some("MCP_SHELL".into()), None]
    );
}

#[test]
fn a_blank_variable_is_unset_and_a_blank_policy_is_a_mistake() {
    let blank = Vec::from_iter(SETTINGS.iter().filter_map(|setting| Some((setting.variable?, ""))));
    let unset = config(&[variables(&blank)]);
    assert_eq!((unset.host.as_str(), unset.token, unset.rules), ("127.0.0.1", None, None));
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
    assert_eq!([config.record_dir, config.socket], ["/home/ada/log", "/here/s"].map(|it| Some(it.into())));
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
        [json!({}), json!({"auditLog": "log"}), json!({"secret": ["A"]})].map(secrecy),
        [Secrecy::Ignore, Secrecy::Learn, Secrecy::Mask]
    );
    let offers = |values| config(&[flags(values)]).offers_external();
    assert_eq!(
        [json!({}), json!({"sandboxConfig": "p"}), json!({"sandbox": true, "external": "auto"})].map(offers),
        [true, false, true]
    );
}
