//! Learns the secrets that a one-shot command puts in variables, before it can print them.

use engine::shell::Dialect;

use crate::os::Launch;
use crate::process::SessionSpec;

/// Learns what the shell has reported so far.
pub type Learn = Box<dyn FnMut()>;

/// Has the shell that `launch` gives a script report to a file with no name, which a sandbox can write to too.
#[cfg(unix)]
pub fn watch(spec: &SessionSpec, dialect: Dialect, launch: &mut Launch) -> Option<Learn> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::FileExt;

    let (mut secrets, named) = (spec.secrets.clone(), spec.guards.secret_names.clone());
    let names = policy::secrets::filled_by(spec.command.as_deref()?, &named);
    let [.., flag, script] = &mut launch.args[..] else { return None };
    let file = (flag == "-c" && !names.is_empty())
        .then(|| tempfile::tempfile_in(crate::os::runtime_dir().ok()?).ok())??;
    let inherited = file.try_clone().ok()?;
    *script =
        (engine::shell::variable_reporter(dialect, &names, inherited.as_raw_fd())? + script.to_str()?).into();
    launch.inherit.push(inherited);
    let mut learnt = 0;
    Some(Box::new(move || {
        let mut report = vec![0; file.metadata().map_or(0, |it| it.len()).saturating_sub(learnt) as usize];
        let count = file.read_at(&mut report, learnt).unwrap_or(0);
        let whole = report[..count].iter().rposition(|it| *it == 0).map_or(0, |at| at + 1);
        secrets.learn(policy::secrets::in_report(&String::from_utf8_lossy(&report[..whole]), &named));
        learnt += whole as u64;
    }))
}

#[cfg(windows)]
pub fn watch(_: &SessionSpec, _: Dialect, _: &mut Launch) -> Option<Learn> {
    None
}
