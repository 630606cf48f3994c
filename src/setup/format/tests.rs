use serde_json::json;

use super::Format::{Json, Toml, Yaml};
use super::*;

fn fields(value: Value) -> Fields {
    value.as_object().unwrap().clone()
}

fn add(format: Format, text: &str) -> EditResult<String> {
    format.edit(text, "servers", "us", &Edit::Add(fields(json!({ "cmd": "node", "args": ["a"] }))))
}

fn update(format: Format, text: &str) -> String {
    format.edit(text, "servers", "us", &Edit::Update(fields(json!({ "cmd": "new", "args": ["b"] })))).unwrap()
}

fn remove(format: Format, text: &str) -> String {
    format.edit(text, "servers", "us", &Edit::Remove).unwrap()
}

#[test]
fn adding_then_removing_gives_the_same_bytes() {
    for (format, text) in [
        (Json, "// top\n{\n\t\"servers\": {\n\t\t\"b\": { \"x\": 1.50 }, // why\n\t},\n\t\"a\": 1e3,\n}\n"),
        (Json, "{\n  \"servers\": {\n    \"b\": {} // why\n  },\n  \"big\": 12345678901234567890123\n}"),
        (
            Toml,
            "# top\nmodel = 'x' # why\n\n[servers.b]\ncmd = \"b\"\n\n# next\n[[other]]\nat = 2024-01-02\n",
        ),
        (Toml, "model = 'x'\n# last\n"),
        (Toml, "# only a comment\n"),
        (Toml, "servers.b.cmd = 'b'\n"),
        (Yaml, "# top\nservers: # why\n    b:\n        args:\n        - x\n\n# next\nmodel: x\n"),
        (Yaml, "---\n\"servers\":\n  b: {cmd: b}\n...\n"),
        (Yaml, "servers: {b: {cmd: b}}\n"),
        (Yaml, "servers: {} # none\nmodel: x\n"),
    ] {
        let added = add(format, text).unwrap();
        assert_eq!(format.entry(&added, "servers", "us").unwrap().unwrap()["args"], json!(["a"]), "{added}");
        assert_eq!(remove(format, &added), text, "{added}");
    }
}

#[test]
fn an_empty_file_gets_a_table() {
    let json = "{\n  \"servers\": {\n    \"us\": {\n      \"cmd\": \"node\",\n      \"args\": [\"a\"]\n    }\n  }\n}\n";
    assert_eq!(add(Json, "").unwrap(), json);
    assert_eq!(add(Toml, "").unwrap(), "[servers.us]\ncmd = \"node\"\nargs = [\"a\"]\n");
    assert_eq!(add(Yaml, "").unwrap(), "servers:\n  us:\n    cmd: \"node\"\n    args: [\"a\"]\n");
}

#[test]
fn other_ways_to_write_the_table_take_an_entry() {
    for (format, text) in [
        (Json, "{\"servers\":null}"),
        (Json, "{\"servers\":{\"a\":1},\"servers\":{\"b\":1}}"),
        (Json, "// only a comment"),
        (Toml, "servers = { b = { cmd = 'b' } }"),
        (Toml, "[servers]\nb = { cmd = 'b' }"),
        (Yaml, "servers:\nmodel: x"),
        (Yaml, "servers: ~\n"),
        (Yaml, "{}\n"),
        (Yaml, "# only a comment"),
        (Yaml, "note: |\n  servers:\n  # text\n"),
    ] {
        let added = add(format, text).unwrap_or_else(|why| panic!("{text}: {why}"));
        assert_eq!(format.entry(&added, "servers", "us").unwrap().unwrap()["cmd"], "node");
    }
}

#[test]
fn an_update_keeps_the_entrys_other_fields_and_comments() {
    assert_eq!(
        update(Json, r#"{"servers":{"us":{"cmd":"old" /* why */,"args":[],"env":{"A":"1"}}}}"#),
        r#"{"servers":{"us":{"cmd":"new" /* why */,"args":["b"],"env":{"A":"1"}}}}"#
    );
    assert_eq!(
        update(Toml, "[servers.us]\n# above\ncmd = 'old' # why\n[servers.us.env]\nA = '1'\n"),
        "[servers.us]\n# above\ncmd = \"new\" # why\nargs = [\"b\"]\n[servers.us.env]\nA = '1'\n"
    );
    assert_eq!(
        update(
            Yaml,
            "servers:\n  us:\n    cmd: 'o #ld'  # why\n    args:\n    - a\n    # on\n    enabled: false\n"
        ),
        "servers:\n  us:\n    cmd: \"new\"  # why\n    args: [\"b\"]\n    # on\n    enabled: false\n"
    );
}

#[test]
fn any_path_stays_text() {
    let entry = fields(json!({ "cmd": "C:\\new \"x\" 'y' #z: {é}\t\n", "args": ["- a", "null", "1"] }));
    for format in [Json, Toml, Yaml] {
        let text = format.edit("", "servers", "us", &Edit::Add(entry.clone())).unwrap();
        assert_eq!(format.entry(&text, "servers", "us"), Ok(Some(entry.clone().into())));
    }
}

#[test]
fn a_mistake_is_refused_by_line() {
    for (format, text) in
        [(Json, "{\n\"a\": 1,\n\"b\": ?\n}"), (Toml, "a = 1\nb = 2\nc = \n"), (Yaml, "a: 1\nb: 2\nc: d: e\n")]
    {
        let why = add(format, text).unwrap_err();
        assert!(why.starts_with("line 3 "), "{why}");
    }
    assert!(add(Json, "{\"a\": 1 \"b\": 2}").unwrap_err().starts_with("line 1 "));
    assert!(add(Json, "{\"servers\": [1]}").unwrap_err().starts_with("\"servers\" should hold names"));
}

#[test]
fn an_edit_that_would_change_other_data_is_refused() {
    let why = add(Yaml, "servers: &all\n  b: 1\ncopy: *all\n").unwrap_err();
    assert!(why.contains(r#"{"cmd":"node","args":["a"]} there by hand"#), "{why}");
}

#[test]
fn what_a_merge_key_brings_is_never_hidden() {
    let base = "base: &base\n  servers:\n    b: {cmd: b}\n";
    for merged in ["<<: *base\n", "<<: [*base]\n", "<<:\n  servers:\n    b: {cmd: b}\n"] {
        assert!(add(Yaml, &format!("{base}{merged}")).unwrap_err().contains("cannot edit safely"));
    }
    let inner = "base: &base\n  b: {cmd: b}\nservers:\n  <<: *base\n";
    let added = add(Yaml, inner).unwrap();
    assert_eq!(Yaml.entry(&added, "servers", "b").unwrap().unwrap()["cmd"], "b");
    assert!(Yaml.edit(inner, "servers", "b", &Edit::Remove).unwrap_err().contains("by hand"));
    let update = Edit::Update(fields(json!({"args": []})));
    assert!(Yaml.edit(inner, "servers", "b", &update).unwrap_err().contains("by hand"));
}
