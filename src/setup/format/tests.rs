use serde_json::json;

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
        (JSON, "// top\n{\n\t\"servers\": {\n\t\t\"b\": { \"x\": 1.50 }, // why\n\t},\n\t\"a\": 1e3,\n}\n"),
        (JSON, "{\n  \"servers\": {\n    \"b\": {} // why\n  },\n  \"big\": 12345678901234567890123\n}"),
        (
            TOML,
            "# top\nmodel = 'x' # why\n\n[servers.b]\ncmd = \"b\"\n\n# next\n[[other]]\nat = 2024-01-02\n",
        ),
        (TOML, "model = 'x'\n# last\n"),
        (TOML, "# only a comment\n"),
        (TOML, "servers.b.cmd = 'b'\n"),
        (YAML, "# top\nservers: # why\n    b:\n        args:\n        - x\n\n# next\nmodel: x\n"),
        (YAML, "---\n\"servers\":\n  b: {cmd: b}\n...\n"),
        (YAML, "servers: {b: {cmd: b}}\n"),
        (YAML, "servers: {} # none\nmodel: x\n"),
    ] {
        let added = add(format, text).unwrap();
        assert_eq!(format.entry(&added, "servers", "us").unwrap().unwrap()["args"], json!(["a"]), "{added}");
        assert_eq!(remove(format, &added), text, "{added}");
    }
}

#[test]
fn an_empty_file_gets_a_table() {
    let json = "{\n  \"servers\": {\n    \"us\": {\n      \"cmd\": \"node\",\n      \"args\": [\"a\"]\n    }\n  }\n}\n";
    assert_eq!(add(JSON, "").unwrap(), json);
    assert_eq!(add(TOML, "").unwrap(), "[servers.us]\ncmd = \"node\"\nargs = [\"a\"]\n");
    assert_eq!(add(YAML, "").unwrap(), "servers:\n  us:\n    cmd: \"node\"\n    args: [\"a\"]\n");
}

#[test]
fn other_ways_to_write_the_table_take_an_entry() {
    for (format, text) in [
        (JSON, "{\"servers\":null}"),
        (JSON, "{\"servers\":{\"a\":1},\"servers\":{\"b\":1}}"),
        (JSON, "// only a comment"),
        (TOML, "servers = { b = { cmd = 'b' } }"),
        (TOML, "[servers]\nb = { cmd = 'b' }"),
        (YAML, "servers:\nmodel: x"),
        (YAML, "servers: ~\n"),
        (YAML, "{}\n"),
        (YAML, "# only a comment"),
        (YAML, "note: |\n  servers:\n  # text\n"),
    ] {
        let added = add(format, text).unwrap_or_else(|why| panic!("{text}: {why}"));
        assert_eq!(format.entry(&added, "servers", "us").unwrap().unwrap()["cmd"], "node");
    }
}

#[test]
fn an_update_keeps_the_entrys_other_fields_and_comments() {
    assert_eq!(
        update(JSON, r#"{"servers":{"us":{"cmd":"old" /* why */,"args":[],"env":{"A":"1"}}}}"#),
        r#"{"servers":{"us":{"cmd":"new" /* why */,"args":["b"],"env":{"A":"1"}}}}"#
    );
    assert_eq!(
        update(TOML, "[servers.us]\n# above\ncmd = 'old' # why\n[servers.us.env]\nA = '1'\n"),
        "[servers.us]\n# above\ncmd = \"new\" # why\nargs = [\"b\"]\n[servers.us.env]\nA = '1'\n"
    );
    assert_eq!(
        update(
            YAML,
            "servers:\n  us:\n    cmd: 'o #ld'  # why\n    args:\n    - a\n    # on\n    enabled: false\n"
        ),
        "servers:\n  us:\n    cmd: \"new\"  # why\n    args: [\"b\"]\n    # on\n    enabled: false\n"
    );
}

#[test]
fn any_path_stays_text() {
    let entry = fields(json!({ "cmd": "C:\\new \"x\" 'y' #z: {é}\t\n", "args": ["- a", "null", "1"] }));
    for format in [JSON, TOML, YAML] {
        let text = format.edit("", "servers", "us", &Edit::Add(entry.clone())).unwrap();
        assert_eq!(format.entry(&text, "servers", "us"), Ok(Some(entry.clone().into())));
    }
}

#[test]
fn a_mistake_is_refused_by_line() {
    for (format, text) in
        [(JSON, "{\n\"a\": 1,\n\"b\": ?\n}"), (TOML, "a = 1\nb = 2\nc = \n"), (YAML, "a: 1\nb: 2\nc: d: e\n")]
    {
        let why = add(format, text).unwrap_err();
        assert!(why.starts_with("line 3 "), "{why}");
    }
    assert!(add(JSON, "{\"a\": 1 \"b\": 2}").unwrap_err().starts_with("line 1 "));
    assert!(add(JSON, "{\"servers\": [1]}").unwrap_err().starts_with("\"servers\" should hold names"));
}

#[test]
fn an_edit_that_would_change_other_data_is_refused() {
    let why = add(YAML, "servers: &all\n  b: 1\ncopy: *all\n").unwrap_err();
    assert!(why.contains(r#"{"cmd":"node","args":["a"]} there by hand"#), "{why}");
}

#[test]
fn what_a_merge_key_brings_is_never_hidden() {
    let base = "base: &base\n  servers:\n    b: {cmd: b}\n";
    for merged in ["<<: *base\n", "<<: [*base]\n", "<<:\n  servers:\n    b: {cmd: b}\n"] {
        assert!(add(YAML, &format!("{base}{merged}")).unwrap_err().contains("cannot edit safely"));
    }
    let inner = "base: &base\n  b: {cmd: b}\nservers:\n  <<: *base\n";
    let added = add(YAML, inner).unwrap();
    assert_eq!(YAML.entry(&added, "servers", "b").unwrap().unwrap()["cmd"], "b");
    assert!(YAML.edit(inner, "servers", "b", &Edit::Remove).unwrap_err().contains("by hand"));
    let update = Edit::Update(fields(json!({"args": []})));
    assert!(YAML.edit(inner, "servers", "b", &update).unwrap_err().contains("by hand"));
}
