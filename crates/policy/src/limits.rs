//! Limits on memory and processes, and which job to end when one is passed. Pure.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use term::error::{Code, Error, Result};

/// Less would not hold a shell. It is most likely a number of megabytes given without its unit.
const MIN_MEMORY: u64 = 16 << 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// In bytes.
    pub max_memory: Option<u64>,
    /// Not counting the session's shells.
    pub max_processes: Option<u64>,
}

/// One process of a session.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub pid: u32,
    pub parent: u32,
    /// Its process group.
    pub group: u32,
    /// When it started, in the kernel's own unit.
    pub started: u64,
    pub name: String,
    /// Resident bytes.
    pub memory: u64,
}

/// A job passed a limit, and was ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breach {
    pub program: String,
    pub resource: Resource,
    pub limit: u64,
    pub used: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Memory,
    Processes,
}

/// What to do about a [`Breach`].
#[derive(Debug, PartialEq, Eq)]
pub struct Remedy {
    pub breach: Breach,
    pub kill: Vec<Member>,
    /// The shell itself is at fault, as by a loop that starts jobs.
    pub interrupts_shell: bool,
}

impl Limits {
    pub fn is_set(&self) -> bool {
        *self != Self::default()
    }

    pub fn validate(&self) -> Result<()> {
        if self.is_set() && cfg!(windows) {
            return Err(Error::new(Code::Unsupported, "Memory and processes cannot be limited on Windows."));
        }
        match self.max_memory.filter(|bytes| *bytes < MIN_MEMORY) {
            Some(bytes) => Err(Error::invalid(format!(
                "A memory limit of {bytes} bytes would not hold a shell. Give at least 16M."
            ))),
            None => Ok(()),
        }
    }

    /// `shells` are spared if possible. None if no limit is passed.
    pub fn remedy(&self, members: &[Member], shells: &[u32]) -> Option<Remedy> {
        let jobs = jobs(members, shells);
        let memory = |job: &[Member]| job.iter().map(|it| it.memory).sum::<u64>();
        let count = jobs.iter().map(Vec::len).sum::<usize>();
        if let Some(limit) = self.max_processes.filter(|limit| count as u64 > *limit) {
            let largest = jobs.iter().max_by_key(|job| job.len())?;
            let breach = |program: &str| Breach {
                program: program.into(),
                resource: Resource::Processes,
                limit,
                used: count as u64,
            };
            if largest.len() * 2 > count {
                return Some(Remedy {
                    breach: breach(&largest[0].name),
                    kill: largest.clone(),
                    interrupts_shell: false,
                });
            }
            // Many small jobs: all that run the commonest program go.
            let mut counts = HashMap::<&str, usize>::new();
            jobs.iter().flatten().for_each(|member| *counts.entry(&member.name).or_default() += 1);
            let (commonest, _) = counts.into_iter().max_by_key(|&(name, count)| (count, name))?;
            let guilty = jobs.iter().filter(|job| job.iter().any(|member| member.name == commonest));
            return Some(Remedy {
                breach: breach(commonest),
                kill: guilty.flatten().cloned().collect(),
                interrupts_shell: true,
            });
        }
        let limit = self.max_memory.filter(|limit| memory(members) > *limit)?;
        let shell = members.iter().filter(|it| shells.contains(&it.pid)).max_by_key(|it| it.memory);
        let candidates = jobs.into_iter().chain(shell.map(|shell| vec![shell.clone()]));
        let kill = candidates.max_by_key(|job| memory(job))?;
        let largest = kill.iter().max_by_key(|it| it.memory)?;
        let breach = Breach {
            program: largest.name.clone(),
            resource: Resource::Memory,
            limit,
            used: memory(members),
        };
        // A shell does not give its memory back, so one that has taken it all has to go.
        Some(Remedy { breach, kill, interrupts_shell: false })
    }
}

/// The members other than `shells` and their ancestors, by the process group that a shell started them
/// in. Each job begins with its oldest process.
pub fn jobs(members: &[Member], shells: &[u32]) -> Vec<Vec<Member>> {
    let by_pid: HashMap<u32, &Member> = members.iter().map(|member| (member.pid, member)).collect();
    let lineage = |pid: &u32| {
        std::iter::successors(by_pid.get(pid).copied(), |it| by_pid.get(&it.parent).copied())
            .take(members.len())
    };
    let spared = Vec::from_iter(shells.iter().flat_map(lineage).map(|member| member.pid));
    let mut jobs = HashMap::<u32, Vec<Member>>::new();
    for member in members {
        if let Some(top) = lineage(&member.pid).take_while(|it| !spared.contains(&it.pid)).last() {
            jobs.entry(top.group).or_default().push(member.clone());
        }
    }
    jobs.values_mut().for_each(|job| job.sort_by_key(|member| (member.started, member.pid)));
    jobs.into_values().collect()
}

impl fmt::Display for Breach {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { program, limit, used, .. } = self;
        match self.resource {
            Resource::Memory => {
                let (used, limit) = (used.div_ceil(1 << 20), limit >> 20);
                write!(out, "{program} was killed for passing the memory limit of {limit} MB, at {used} MB")
            }
            Resource::Processes => {
                write!(out, "{program} was killed for passing the limit of {limit} processes, at {used}")
            }
        }
    }
}

/// From such as `512M`, `1.5 GB` or `2GiB`. Units are powers of 1,024.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let text = text.trim().to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let letter = unit.trim_end_matches('B').trim_end_matches('I');
    let power = ["", "K", "M", "G", "T"].iter().position(|it| *it == letter);
    let number = number.trim().parse::<f64>().ok().filter(|it| *it > 0.0);
    let bytes = number.zip(power).map(|(number, power)| (number * 1024_f64.powi(power as i32)) as u64);
    bytes.ok_or_else(|| "give a size such as 512M or 2G".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(pid: u32, parent: u32, group: u32, name: &str, memory: u64) -> Member {
        Member { pid, parent, group, name: name.into(), memory, started: pid.into() }
    }

    fn killed(limits: Limits, others: Vec<Member>) -> Option<(Vec<u32>, bool)> {
        let base =
            vec![member(1, 0, 1, "bwrap", 1), member(2, 1, 2, "bash", 5), member(3, 2, 3, "server", 40)];
        let remedy = limits.remedy(&[base, others].concat(), &[2])?;
        let mut pids = Vec::from_iter(remedy.kill.iter().map(|it| it.pid));
        pids.sort();
        Some((pids, remedy.interrupts_shell))
    }

    #[test]
    fn only_the_job_at_fault_is_ended() {
        let memory = Limits { max_memory: Some(100), max_processes: None };
        let build =
            |size| vec![member(4, 2, 4, "make", 1), member(5, 4, 5, "cc", size), member(6, 2, 4, "tee", 1)];
        assert_eq!(killed(memory, build(50)), None);
        assert_eq!(killed(memory, build(60)), Some((vec![4, 5, 6], false)));

        let processes = Limits { max_memory: None, max_processes: Some(3) };
        assert_eq!(killed(processes, build(1)), Some((vec![4, 5, 6], false)));
        let sleeps = |count: u32| (4..4 + count).map(|pid| member(pid, 2, pid, "sleep", 1)).collect();
        assert_eq!(killed(processes, sleeps(2)), None);
        assert_eq!(killed(processes, sleeps(3)), Some((vec![4, 5, 6], true)));
    }

    #[test]
    fn sizes_are_read_as_people_write_them() {
        assert_eq!(
            ["512M", "512mb", "0.5 GiB", "536870912"].map(|it| parse_size(it).ok()),
            [Some(512 << 20); 4]
        );
        assert_eq!(["", "M", "-1G", "1,5G", "2X", "0"].map(|it| parse_size(it).ok()), [None; 6]);
    }
}
