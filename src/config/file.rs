//! The user's settings file, and the project's, which can only tighten. All of it blocks.

use std::path::Path;
use std::sync::Arc;

use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;
use policy::Secrecy;
use policy::jsonc::{self, Mistake};
use policy::rules::Rules;
use term::error::{Error, Result};

use super::layer::{Layer, Origin};
use super::resolve::resolve;
use super::table::{Config, SETTINGS, Setting};
use super::value::Document;
use crate::host;
use crate::os::{self, Environment};
use crate::process::{self, SessionSpec};
use crate::sandbox::Policy;

/// All that a project's file may have, and all that its `rules` may.
const PROJECT_KEYS: [&str; 3] = ["rules", "secret", "dropEnv"];
const PROJECT_RULES: [&str; 3] = ["deny", "ask", "version"];
const ONLY_TIGHTENS: &str = "a project can only add rules.deny, rules.ask, secrets and dropEnv";

/// The settings of this process: `given`, then its variables, then the user's file, and the project's on top.
pub fn load(given: Layer) -> Result<Config> {
    let (env, here) = (process::own_environment(), given.base.clone());
    let mut layers = vec![given, Layer::of_variables(&env, &here)];
    let named = resolve(&layers, &env)?.config.take();
    if let Some(file) = named.or_else(|| env.settings_file().filter(|it| exists(it))) {
        layers.push(read(&file, Origin::File(file.clone()), &env)?);
    }
    let mut config = resolve(&layers, &env)?;
    let project = config.cwd.as_ref().map_or(here.clone(), |dir| env.expand(dir.as_ref(), &here));
    config.tighten(&project, &env)?;
    config.outer_rules = process::outer_rules(&env)?;
    Ok(config)
}

/// Adds the files of a project that was not known at the start, such as a client's root.
pub fn tighten(spec: &mut SessionSpec, project: &Path) -> Result<()> {
    let mut added = resolve(&[], &spec.inherited)?;
    added.tighten(project, &spec.inherited)?;
    added.builtin_rules = false;
    if let Some(rules) = added.load_rules()? {
        spec.rules = Some(Arc::new(spec.rules.as_deref().cloned().unwrap_or_default().and(&rules)));
    }
    if !added.secret.is_empty() {
        spec.guards.secrecy = Secrecy::Mask;
    }
    spec.guards.secret_names.append(&mut added.secret);
    spec.guards.drop_env.append(&mut added.drop_env);
    Ok(())
}

impl Config {
    /// Adds the files of `dir`, and of the folders above it in its repository, or else in its project.
    fn tighten(&mut self, dir: &Path, env: &Environment) -> Result<()> {
        let dir = if cfg!(unix) { dir.canonicalize().unwrap_or(dir.into()) } else { dir.into() };
        let top = dir.ancestors().find(|folder| exists(&folder.join(".git")));
        let top = top.map_or_else(|| host::project_of(&dir, None), Path::to_owned);
        let folders = dir.ancestors().take_while(|folder| folder.starts_with(&top));
        let files = folders.map(|folder| folder.join(os::PROJECT_SETTINGS));
        for file in files.filter(|file| exists(file)) {
            let layer = read(&file, Origin::Project(file.clone()), env)?;
            let mut added = resolve(std::slice::from_ref(&layer), env)?;
            self.secret.append(&mut added.secret);
            self.drop_env.append(&mut added.drop_env);
            self.additions.push(layer);
        }
        Ok(())
    }
}

/// A link that leads nowhere counts, so that it is an error and the guards are not dropped in silence.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn read(file: &Path, origin: Origin, env: &Environment) -> Result<Layer> {
    let bytes = os::read_small_file(file).map_err(|error| {
        Error::invalid(format!("Could not read the settings file {}: {error}.", file.display()))
    })?;
    parse(&bytes, Layer::new(origin, file.parent().unwrap_or(file), []), env).map_err(|(line, cause)| {
        let cause = cause.trim_end_matches('.');
        Error::invalid(format!("The settings file {}, line {line}: {cause}.", file.display()))
    })
}

/// Checks every value, also one that a flag will beat.
pub(super) fn parse(bytes: &[u8], mut layer: Layer, env: &Environment) -> Result<Layer, Mistake> {
    let text = jsonc::decode(bytes)?;
    let root = jsonc::parse(&text)?.ok_or((1, "it is empty; write {} or delete it".to_owned()))?;
    let object = root.as_object().ok_or((jsonc::line_of(&text, &root), "it must be an object".to_owned()))?;
    let is_project = matches!(layer.origin, Origin::Project(_));
    for ObjectProp { name, value: node, .. } in &object.properties {
        let (line, value) = (jsonc::line_of(&text, name), serde_json::Value::from(node.clone()));
        let (name, refuse) = (name.as_str(), |cause: String| (line, cause));
        let key = match name {
            "$schema" => continue,
            "version" if value == 1 => continue,
            "version" => return Err(refuse("\"version\" must be the number 1".into())),
            "secrets" => "secret",
            _ => name,
        };
        if is_project && !PROJECT_KEYS.contains(&key) {
            return Err(refuse(format!("{name:?} cannot be set here: {ONLY_TIGHTENS}")));
        }
        let setting = find(key).map_err(refuse)?;
        if layer.lines.insert(key.into(), line).is_some() {
            return Err(refuse(format!("{name:?} is given twice; keep one")));
        }
        if key == "rules" {
            check_rules(&text, node, is_project)?;
        }
        let (given, mut alone) = (layer.given(&value, env), Config::default());
        setting.read(&given, &mut alone).map_err(|cause| refuse(format!("{name}: {cause}, not {value}")))?;
        alone.guards().map_err(|error| refuse(error.message))?;
        if let Some(Document::Inline(policy)) = alone.sandbox_config {
            Policy::from_json(policy).map_err(|error| refuse(error.message))?;
        }
        layer.values.insert(key.into(), value);
    }
    Ok(layer)
}

fn find(key: &str) -> Result<&'static Setting, String> {
    if key == "token" {
        return Err("the token cannot be kept here; name a file that holds it with \"tokenFile\"".into());
    }
    let likeness = |it: &&Setting| strsim::jaro_winkler(&it.key().to_lowercase(), &key.to_lowercase());
    let known = SETTINGS.iter().filter(|it| it.is_in_files());
    match known.max_by(|one, other| likeness(one).total_cmp(&likeness(other))) {
        Some(setting) if setting.key() == key => Ok(setting),
        Some(near) if likeness(&near) > 0.85 => {
            Err(format!("there is no key {key:?}; the nearest is {:?}", near.key()))
        }
        _ => Err(format!("there is no key {key:?}; the keys are the flags in camelCase")),
    }
}

fn check_rules(text: &str, rules: &Value, is_project: bool) -> Result<(), Mistake> {
    let line = jsonc::line_of(text, rules);
    let Some(object) = rules.as_object() else {
        return if is_project {
            Err((line, format!("\"rules\" must be an object: {ONLY_TIGHTENS}")))
        } else {
            Ok(())
        };
    };
    let mut names = object.properties.iter().map(|it| &it.name);
    if is_project && let Some(name) = names.find(|name| !PROJECT_RULES.contains(&name.as_str())) {
        let cause = format!("rules.{} cannot be set here: {ONLY_TIGHTENS}", name.as_str().escape_debug());
        return Err((jsonc::line_of(text, name), cause));
    }
    let parsed = Rules::parse(&text.as_bytes()[rules.start()..rules.end()]);
    parsed.map(drop).map_err(|(within, cause)| (line + within - 1, cause))
}
