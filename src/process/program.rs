//! The one way from a [`SessionSpec`] to a process, on a terminal or on pipes.

mod secret_files;

use engine::shell::without_nul;
use policy::secrets::Secrets;
use term::error::Result;

use super::environment::{environment, pass_rules};
use super::folder::Folder;
use super::resolve::{Shell, launch_program};
use super::spec::SessionSpec;
use crate::os::Launch;

/// A program that has passed its guards and is ready to start.
pub struct Program {
    pub shell: Shell,
    /// None if its guards want no secrets known.
    pub secrets: Option<Secrets>,
    /// A session adds its hooks to this.
    pub launch: Launch,
    /// Set if the command is in a file there. It must outlive the process.
    pub folder: Option<Folder>,
}

impl Program {
    /// `stdin` is text that the program will be given. It blocks.
    pub fn prepare(spec: &SessionSpec, stdin: Option<&String>) -> Result<Self> {
        let SessionSpec { command, args, cwd, .. } = spec;
        let mut env = environment(spec.inherited.all().clone(), cwd, &spec.env)?;
        super::private::make_private(&mut env, spec);
        let given = spec.env.iter().flat_map(|(_, value)| value).chain(args.iter().flatten());
        let mut secrets = spec.guards.prepare(&spec.secrets, &mut env, given.chain(command).chain(stdin))?;
        spec.rules.iter().for_each(|rules| pass_rules(&mut env, rules));
        if let Some(secrets) = &mut secrets {
            secrets.learn(
                [spec.secrets_in_home(), spec.secrets_near(cwd, command.as_deref().unwrap_or_default())]
                    .concat(),
            );
        }
        let shell = Shell::find(spec.shell.as_deref(), &env, cwd)?;
        let mut folder = None;
        let launch = match (command.as_deref().map(without_nul).transpose()?, args) {
            (None, _) => shell.launch(env, cwd),
            (Some(program), Some(args)) => launch_program(program, args, env, cwd)?,
            (Some(command), None) if shell.needs_file(command) => {
                shell.launch_file(command, folder.insert(Folder::create()?), env, cwd)?
            }
            (Some(command), None) => shell.launch_command(command, env, cwd),
        };
        Ok(Self { shell, secrets, launch, folder })
    }
}

/// Has `start` spawn `launch` inside the sandbox of `spec`, where its private `folder` can be reached.
pub fn spawn<T>(
    spec: &SessionSpec,
    launch: Launch,
    folder: Option<&Folder>,
    start: impl FnOnce(Launch) -> Result<T>,
) -> Result<T> {
    let launch = Launch { umask: spec.umask, ..launch };
    match &spec.sandbox {
        Some(sandbox) => start(sandbox.wrap(launch, folder.map(|it| it.path().to_owned()).as_slice())?),
        None => start(launch),
    }
}
