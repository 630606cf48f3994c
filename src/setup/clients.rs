//! The clients that setup knows: where each keeps its servers, and what an entry looks like there.

use std::path::PathBuf;

use serde_json::{Value, json};
use term::error::{Error, Result};

use super::ENTRY;
use super::format::{Fields, Format, JSON, TOML, YAML};

/// The seconds that Goose allows a call. This is its own default, which it writes into every entry.
const GOOSE_TIMEOUT: u32 = 300;

pub struct Client {
    /// What `--client` takes.
    pub name: &'static str,
    pub format: Format,
    /// The top-level key of the table of servers.
    pub section: &'static str,
    /// The key that holds the program, with its arguments under `args`. `None`: all in one list, `command`.
    program_key: Option<&'static str>,
    /// What a new entry needs beside the command.
    base: fn() -> Value,
    /// `None` if the user has no home folder.
    locate: fn() -> Option<Location>,
}

struct Location {
    /// A folder that the client makes when it first runs.
    folder: PathBuf,
    file: PathBuf,
}

fn in_folder(folder: PathBuf, file: &str) -> Option<Location> {
    Some(Location { file: folder.join(file), folder })
}

const fn json_client(name: &'static str, locate: fn() -> Option<Location>) -> Client {
    Client {
        name,
        format: JSON,
        section: "mcpServers",
        program_key: Some("command"),
        base: || json!({}),
        locate,
    }
}

static CLIENTS: [Client; 9] = [
    Client { base: || json!({ "type": "stdio" }), ..json_client("claude-code", claude_code) },
    json_client("claude-desktop", claude_desktop),
    Client { format: TOML, section: "mcp_servers", ..json_client("codex", codex) },
    json_client("gemini", gemini),
    Client { base: || json!({ "type": "local", "tools": ["*"] }), ..json_client("copilot", copilot) },
    Client {
        section: "mcp",
        program_key: None,
        base: || json!({ "type": "local", "enabled": true }),
        ..json_client("opencode", opencode)
    },
    Client { base: || json!({ "type": "stdio" }), ..json_client("cursor", cursor) },
    Client { section: "servers", base: || json!({ "type": "stdio" }), ..json_client("vscode", vscode) },
    Client {
        name: "goose",
        format: YAML,
        section: "extensions",
        program_key: Some("cmd"),
        base: || {
            let description = "A real terminal";
            json!({ "enabled": true, "type": "stdio", "name": ENTRY, "description": description, "timeout": GOOSE_TIMEOUT })
        },
        locate: goose,
    },
];

impl Client {
    pub fn new_entry(&self, command: &[String]) -> Fields {
        let mut entry = (self.base)().as_object().cloned().unwrap_or_default();
        entry.extend(self.command_fields(command));
        entry
    }

    /// The part of an entry that says what to start.
    pub fn command_fields(&self, command: &[String]) -> Fields {
        match self.program_key {
            Some(key) => {
                Fields::from_iter([(key.into(), json!(command[0])), ("args".into(), json!(command[1..]))])
            }
            None => Fields::from_iter([("command".into(), json!(command))]),
        }
    }

    /// The program and arguments of an entry: none for a server that is reached by URL.
    pub fn command_of(&self, entry: &Value) -> Vec<String> {
        let list = |key: &str| entry[key].as_array().into_iter().flatten();
        // People leave numbers unquoted, as in `[--cols, 80]`.
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match self.program_key {
            Some(key) => entry.get(key).into_iter().chain(list("args")).map(word).collect(),
            None => list("command").map(word).collect(),
        }
    }
}

/// The clients that have run under this user. PATH is no guide: `goose` and `copilot` are also other tools.
pub fn found() -> Vec<(&'static Client, PathBuf)> {
    let located = CLIENTS.iter().filter_map(|client| Some((client, (client.locate)()?)));
    let used = located.filter(|(_, location)| location.folder.is_dir() || location.file.exists());
    used.map(|(client, location)| (client, location.file)).collect()
}

/// The clients with these names, whether or not they have run.
pub fn named(wanted: &[String]) -> Result<Vec<(&'static Client, PathBuf)>> {
    let is = |client: &Client, name: &str| {
        let letters = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
        letters(name).trim_end_matches("cli") == letters(client.name)
    };
    if let Some(name) = wanted.iter().find(|name| !CLIENTS.iter().any(|client| is(client, name))) {
        return Err(Error::invalid(format!("--client does not know \"{name}\". Use one of: {}.", names())));
    }
    let no_home = || Error::invalid("This user has no home folder to look in. Set HOME.");
    let chosen = CLIENTS.iter().filter(|client| wanted.iter().any(|name| is(client, name)));
    chosen.map(|client| Ok((client, (client.locate)().ok_or_else(no_home)?.file))).collect()
}

pub fn names() -> String {
    CLIENTS.iter().map(|client| client.name).collect::<Vec<_>>().join(", ")
}

fn variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(name)?).ok()
}

fn in_home(folder: &str) -> Option<PathBuf> {
    Some(dirs::home_dir()?.join(folder))
}

/// OpenCode and Goose follow XDG on macOS too, where `dirs::config_dir` gives Application Support.
fn xdg_config() -> Option<PathBuf> {
    variable("XDG_CONFIG_HOME").or_else(|| in_home(".config"))
}

fn claude_code() -> Option<Location> {
    match variable("CLAUDE_CONFIG_DIR") {
        Some(folder) => in_folder(folder, ".claude.json"),
        None => Some(Location { folder: in_home(".claude")?, file: in_home(".claude.json")? }),
    }
}

fn claude_desktop() -> Option<Location> {
    let mut folders = Vec::new();
    if cfg!(windows) {
        // Windows gives the packaged app a private AppData, and it never sees the real one's file.
        let local = dirs::data_local_dir()?;
        folders.push(local.join(r"Claude-Data\claude_pzs8sxrjxfjjc"));
        folders.push(local.join(r"Packages\Claude_pzs8sxrjxfjjc\LocalCache\Roaming\Claude"));
    }
    folders.push(dirs::config_dir()?.join("Claude"));
    let file = "claude_desktop_config.json";
    let with_file = folders.iter().find(|folder| folder.join(file).exists());
    let used = with_file.or_else(|| folders.iter().find(|folder| folder.is_dir()));
    in_folder(used.or(folders.last())?.clone(), file)
}

fn codex() -> Option<Location> {
    in_folder(variable("CODEX_HOME").or_else(|| in_home(".codex"))?, "config.toml")
}

fn gemini() -> Option<Location> {
    let home = variable("GEMINI_CLI_HOME").or_else(dirs::home_dir)?;
    in_folder(home.join(".gemini"), "settings.json")
}

fn copilot() -> Option<Location> {
    in_folder(variable("COPILOT_HOME").or_else(|| in_home(".copilot"))?, "mcp-config.json")
}

fn opencode() -> Option<Location> {
    let folder = xdg_config()?.join("opencode");
    let commented = "opencode.jsonc";
    let file = if folder.join(commented).exists() { commented } else { "opencode.json" };
    in_folder(folder, file)
}

fn cursor() -> Option<Location> {
    in_folder(in_home(".cursor")?, "mcp.json")
}

fn vscode() -> Option<Location> {
    in_folder(dirs::config_dir()?.join("Code").join("User"), "mcp.json")
}

fn goose() -> Option<Location> {
    let folder = match variable("GOOSE_PATH_ROOT") {
        Some(root) => root.join("config"),
        None if cfg!(windows) => dirs::config_dir()?.join(r"Block\goose\config"),
        None => xdg_config()?.join("goose"),
    };
    in_folder(folder, "config.yaml")
}
