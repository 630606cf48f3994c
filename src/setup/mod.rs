//! Adding the server to MCP clients.
//!
//! Every client keeps a table of servers in a file that belongs to the user. `clients` knows where that
//! is and what an entry looks like, `launch` what the entry should start, `format` changes one entry and
//! leaves the other bytes alone, and `file` writes the text back atomically.
//! One client's failure never stops the others: each gets a [`Report`].

mod clients;
mod file;
mod flags;
mod format;
mod launch;

use std::path::{Path, PathBuf};

use clients::Client;
use file::ConfigFile;
use format::Edit;
pub use launch::Server;
use serde_json::Value;
use term::error::{Code, Error, Result};

/// The name of our entry in a client's table of servers.
const ENTRY: &str = "terminal-mcp";

// The comments are the text of `--help`.
#[derive(Debug, clap::Args)]
pub struct Request {
    /// Only this client; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    client: Vec<String>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take the server out again
    #[arg(long)]
    uninstall: bool,
}

/// A client's name, and what happened to it or what state it is in.
pub type Report = (&'static str, Result<String>);

/// Adds, updates or removes our entry. An error means that no file was touched.
pub fn run(request: &Request, server: &Server) -> Result<Vec<Report>> {
    let chosen = if request.client.is_empty() { clients::found() } else { clients::named(&request.client)? };
    if chosen.is_empty() {
        let message = format!("No MCP client was found. Name one with --client: {}.", clients::names());
        return Err(Error::new(Code::NotFound, message));
    }
    let command = if request.uninstall { None } else { Some(server.stable_command()?) };
    let report = |(client, file): &(&Client, PathBuf)| {
        let outcome = Config::open(client, file).and_then(|config| match &command {
            Some(command) => config.install(command, request.dry_run),
            None => config.uninstall(request.dry_run),
        });
        (client.name, outcome)
    };
    Ok(chosen.iter().map(report).collect())
}

/// The state of each client that is found. One that was never set up is not an error.
pub fn inspect(server: &Server) -> Vec<Report> {
    let report = |(client, file): &(&Client, PathBuf)| {
        (client.name, Config::open(client, file).and_then(|config| config.inspect(server)))
    };
    clients::found().iter().map(report).collect()
}

/// One client's file, parsed.
struct Config<'a> {
    client: &'a Client,
    file: ConfigFile,
    entry: Option<Value>,
}

impl<'a> Config<'a> {
    fn open(client: &'a Client, path: &Path) -> Result<Self> {
        let file = ConfigFile::read(path)?;
        let entry = client.format.entry(&file.text, client.section, ENTRY).map_err(|why| file.refuse(why))?;
        Ok(Self { client, file, entry })
    }

    fn install(&self, command: &[String; 2], dry_run: bool) -> Result<String> {
        let file = &self.file;
        let note = if self.entry.is_none() { flags::note_for_new_entry() } else { Default::default() };
        let (edit, wanted, did, would) = match &self.entry {
            None => (Edit::Add(self.client.new_entry(command)), command.to_vec(), "added to", "add to"),
            Some(entry) => {
                let current = self.client.command_of(entry);
                let flags = launch::our_flags(&current).ok_or_else(|| {
                    file.refuse(format!("its \"{ENTRY}\" entry starts something else. Rename or remove that"))
                })?;
                // Dropping the user's flags would silently turn off --sandbox or --readonly.
                let wanted = [command, flags].concat();
                if wanted == current {
                    return Ok(format!("already set up in {file}"));
                }
                (Edit::Update(self.client.command_fields(&wanted)), wanted, "updated in", "update in")
            }
        };
        self.apply(&edit, dry_run)?;
        Ok(if dry_run {
            format!("would {would} {file}: {}{note}", wanted.join(" "))
        } else {
            format!("{did} {file}; restart the client to load it{note}")
        })
    }

    fn uninstall(&self, dry_run: bool) -> Result<String> {
        let file = &self.file;
        let Some(entry) = &self.entry else { return Ok(format!("nothing to remove from {file}")) };
        if launch::our_flags(&self.client.command_of(entry)).is_none() {
            return Ok(format!("the \"{ENTRY}\" entry in {file} starts something else, so it stays"));
        }
        self.apply(&Edit::Remove, dry_run)?;
        Ok(format!("{} from {file}", if dry_run { "would remove" } else { "removed" }))
    }

    fn apply(&self, edit: &Edit, dry_run: bool) -> Result<()> {
        let Client { format, section, .. } = self.client;
        let text = format.edit(&self.file.text, section, ENTRY, edit).map_err(|why| self.file.refuse(why))?;
        self.file.check_writable()?;
        if dry_run { Ok(()) } else { self.file.replace(&text) }
    }

    fn inspect(&self, server: &Server) -> Result<String> {
        let file = &self.file;
        let fix = format!("terminal-mcp setup --client {}", self.client.name);
        let Some(entry) = &self.entry else {
            return Ok(format!("not set up in {file}; to add it, run: {fix}"));
        };
        let command = self.client.command_of(entry);
        let Some(flags) = launch::our_flags(&command) else {
            return Ok(format!(
                "the \"{ENTRY}\" entry in {file} was not written by setup, and is not checked"
            ));
        };
        let launcher = &command[..command.len() - flags.len()];
        if let Some(problem) = launch::find_problem(launcher) {
            return Err(Error::new(Code::NotFound, format!("{file} {problem}; to repair it, run: {fix}")));
        }
        Ok(if server.is_started_by(launcher) {
            format!("set up in {file}{}", flags::describe(flags))
        } else {
            format!("{file} starts another copy ({}); to use this one, run: {fix}", launcher.join(" "))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_dry_run_shows_the_flags_that_an_update_keeps() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("mcp.json");
        let entry = json!({ "command": "terminal-mcp", "args": ["--sandbox"] });
        std::fs::write(&file, json!({ "mcpServers": { ENTRY: entry } }).to_string()).unwrap();
        let client = clients::named(&["cursor".into()]).unwrap()[0].0;
        let command = ["node".into(), "npm/bin.js".into()];
        let message = Config::open(client, &file).unwrap().install(&command, true).unwrap();
        assert!(message.ends_with(": node npm/bin.js --sandbox"), "{message}");
    }

    #[test]
    fn inspecting_names_the_state_and_the_fix() {
        let folder = tempfile::tempdir().unwrap();
        let make = |name: &str| {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, "").unwrap();
            path
        };
        let server = Server { node: make("node"), script: make("npm/bin.js") };
        let client = clients::named(&["cursor".into()]).unwrap()[0].0;
        let starts =
            |script: PathBuf| json!({ ENTRY: { "command": server.node, "args": [script, "--sandbox"] } });
        let fix = "run: terminal-mcp setup --client cursor";
        for (servers, ok, state, ending) in [
            (starts(server.script.clone()), true, "set up in", "mcp.json; guards: --sandbox"),
            (json!({}), true, "not set up", fix),
            (starts(make("other/npm/bin.js")), true, "starts another copy", fix),
            (starts(folder.path().join("gone/npm/bin.js")), false, "no longer exists", fix),
            (starts(make("_npx/1/node_modules/x/npm/bin.js")), false, "in a cache", fix),
            (
                json!({ ENTRY: { "url": "http://127.0.0.1/mcp" } }),
                true,
                "not written by setup",
                "not checked",
            ),
        ] {
            let file = folder.path().join("mcp.json");
            std::fs::write(&file, json!({ "mcpServers": servers }).to_string()).unwrap();
            let report = Config::open(client, &file).unwrap().inspect(&server);
            assert_eq!(report.is_ok(), ok, "{report:?}");
            let message = report.unwrap_or_else(|error| error.message);
            assert!(message.contains(state) && message.ends_with(ending), "{message}");
        }
    }
}
