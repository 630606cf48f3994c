//! The table of tools. A file holds a family, and each tool's entry sits beside its code.

mod copy;
mod history;
mod legacy;
mod manage;
mod read;
mod record;
mod run;
mod typing;
mod wait;

use std::str::FromStr;

use engine::protocol::RUN_TIMEOUT;
use futures_util::future::BoxFuture;
use rmcp::model;
use rmcp::model::ToolAnnotations;
use term::error::{Code, Error, Result};
use term::screen::Size;

use super::arguments::{Kind, Param, optional};
use super::call::Call;
use super::reply::Reply;
use super::{Settings, arguments};

const SESSION: Param = optional("session_id", Kind::Text, "");
const MAX_CHARS: Param = optional("max_chars", Kind::Whole(1, 8_000_000), "Default: about 7000");
const TIMEOUT: Param = optional("timeout", Kind::Seconds, "Seconds. Default, also for 0: {timeout}");
const SHOW: Param = optional("show", Kind::Choice(&["screen", "changes"]), "");
const LOCAL: Param = optional("local", Kind::Flag, "After a lost connection: go on on this machine");
const LISTENING: Param = optional("listening", Kind::Flag, "Also return when a TCP port opens");
const KEEP: Param =
    optional("keep", Kind::Flag, "For a new session: outlive this server, to be rejoined by its id");
const SHELL: Param = optional("shell", Kind::Text, "Name or path");
const SIDE: Kind = Kind::Whole(Size::MIN as i64, Size::MAX as i64);
const COUNT: Kind = Kind::Whole(1, 1_000_000_000);

/// What `--tools core` lists: enough for any job, in the fewest bytes.
const CORE: &[&str] = &[
    "persistent_shell",
    "send_input",
    "sendKey",
    "wait_for",
    "read_output",
    "takeScreenshot",
    "session_manager",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Changes only which session the client's calls go to.
    Selects,
    /// Writes a recording.
    Records,
    Types,
    /// Runs or ends programs.
    Runs,
}

pub struct Tool {
    pub name: &'static str,
    pub about: &'static str,
    pub effect: Effect,
    pub params: &'static [Param],
    pub run: for<'a> fn(&'a mut Call<'_>) -> BoxFuture<'a, Result<Reply>>,
}

fn advertised() -> impl Iterator<Item = &'static Tool> {
    [run::TOOLS, typing::TOOLS, wait::TOOLS, read::TOOLS, manage::TOOLS, copy::TOOLS, record::TOOLS]
        .into_iter()
        .flatten()
}

fn all() -> impl Iterator<Item = &'static Tool> {
    advertised().chain(legacy::TOOLS)
}

pub fn params_of(name: &str) -> &'static [Param] {
    all().find(|tool| tool.name == name).map_or(&[], |tool| tool.params)
}

fn names(tools: impl Iterator<Item = &'static Tool>) -> String {
    tools.map(|tool| tool.name).collect::<Vec<_>>().join(", ")
}

/// The value of `--tools`.
#[derive(Debug, Clone, Default)]
pub enum Selection {
    #[default]
    All,
    /// Lists only the core tools. The others can still be called.
    Core,
    Only(Vec<&'static str>),
}

impl FromStr for Selection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = |name: &str| {
            let unknown = || {
                Error::invalid(format!(
                    "there is no tool {name:?}. Give core, or some of: {}",
                    names(advertised())
                ))
            };
            all().map(|tool| tool.name).find(|&known| known == name).ok_or_else(unknown)
        };
        match text.trim() {
            "all" => Ok(Self::All),
            "core" => Ok(Self::Core),
            list => list
                .trim_end_matches(',')
                .split(',')
                .map(|name| known(name.trim()))
                .collect::<Result<_>>()
                .map(Self::Only),
        }
    }
}

impl Tool {
    fn refusal(&self, settings: &Settings) -> Option<&'static str> {
        match &settings.tools {
            _ if settings.readonly && !matches!(self.effect, Effect::Reads | Effect::Selects) => {
                Some("is read-only (--readonly)")
            }
            Selection::Only(names) if !names.contains(&self.name) => Some("does not allow it (--tools)"),
            _ => None,
        }
    }
}

fn shown(settings: &Settings) -> impl Iterator<Item = &'static Tool> {
    let wanted = |tool: &&Tool| match settings.tools {
        Selection::All => advertised().any(|it| it.name == tool.name),
        Selection::Core => CORE.contains(&tool.name),
        Selection::Only(_) => true,
    };
    all().filter(wanted).filter(|tool| tool.refusal(settings).is_none())
}

pub fn listed(settings: &Settings) -> Vec<model::Tool> {
    let describe = |tool: &Tool| {
        let annotations = match tool.effect {
            Effect::Reads => ToolAnnotations::new().read_only(true),
            effect => ToolAnnotations::new()
                .read_only(false)
                .destructive(matches!(effect, Effect::Types | Effect::Runs)),
        };
        model::Tool::new(
            tool.name,
            tool.about,
            arguments::schema(tool.params, settings.timeout.unwrap_or(RUN_TIMEOUT)),
        )
        .with_annotations(annotations)
    };
    shown(settings).map(describe).collect()
}

pub fn find(name: &str, settings: &Settings) -> Result<&'static Tool> {
    let others = || names(shown(settings));
    match all().find(|tool| tool.name == name).map(|tool| (tool, tool.refusal(settings))) {
        Some((tool, None)) => Ok(tool),
        Some((_, Some(why))) => Err(Error::new(
            Code::Denied,
            format!("{name} cannot be used: this server {why}. It has: {}.", others()),
        )),
        None => Err(Error::new(
            Code::NotFound,
            format!("There is no tool {name:.64?}. The tools are: {}.", others()),
        )),
    }
}
