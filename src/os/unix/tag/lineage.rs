//! Who owns each process, by descent. xnu never reuses a process's unique id, and a child keeps its parent's
//! after that has ended. So a daemon is missed only if a process above it came and went between two updates.

use std::collections::{HashMap, HashSet};

use crate::os::Owner;

/// Each process's unique id and owner, by its pid.
#[derive(Default)]
pub struct Lineage(pub HashMap<i32, (u64, Option<Owner>)>);

impl Lineage {
    /// `ids` gives a process's unique id and its parent's. Returns whether a new process was `found` to be owned.
    pub fn update(
        &mut self,
        list: impl Fn() -> Vec<i32>,
        ids: impl Fn(i32) -> Option<[u64; 2]>,
        is_detached: impl Fn(i32) -> bool,
        found: impl Fn(i32),
    ) -> bool {
        let living: HashSet<i32> = HashSet::from_iter(list());
        let new = living.iter().filter(|pid| !self.0.contains_key(pid));
        let mut new = Vec::from_iter(new.filter_map(|&pid| Some((ids(pid)?, pid))));
        new.sort_unstable();
        let mut has_found = false;
        for ([id, parent], pid) in new {
            let parent = self.0.iter().find(|(_, (id, _))| *id == parent);
            let owner = parent.and_then(|(&pid, (_, owner))| owner.clone().filter(|_| !is_detached(pid)));
            has_found |= owner.as_ref().inspect(|_| found(pid)).is_some();
            self.0.insert(pid, (id, owner));
        }
        self.0.retain(|pid, _| living.contains(pid));
        has_found
    }

    pub fn owns(&self, owner: &Owner, pid: i32, id: u64) -> bool {
        matches!(self.0.get(&pid), Some((noted, Some(it))) if *noted == id && owner.includes(it.as_str().as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: i32 = 7;

    /// Each row is a pid, a unique id and the parent's.
    fn update(lineage: &mut Lineage, table: &[(i32, u64, u64)]) -> bool {
        let ids = |pid| table.iter().find(|row| row.0 == pid).map(|row| [row.1, row.2]);
        lineage.update(|| table.iter().map(|row| row.0).collect(), ids, |pid| pid == HOST, |_| {})
    }

    #[test]
    fn a_daemon_is_owned_after_its_parents_have_ended_and_nothing_else_is() {
        let server = Owner::independent();
        let owner = server.child();
        let mut lineage = Lineage([(2, (20, Some(owner.clone())))].into());
        // The pids have wrapped, so a child's is below its parent's.
        assert!(update(&mut lineage, &[(2, 20, 1), (3, 30, 1), (9, 40, 20), (4, 50, 40), (HOST, 55, 20)]));
        let later = [(3, 30, 1), (5, 60, 50), (6, 70, 30), (HOST, 55, 20), (8, 80, 55)];
        assert!(update(&mut lineage, &later));
        assert!(!update(&mut lineage, &later));

        assert!(lineage.owns(&owner, 5, 60) && lineage.owns(&server, 5, 60));
        assert!(!lineage.owns(&server.child(), 5, 60));
        for (pid, id) in [(3, 30), (6, 70), (8, 80), (5, 90)] {
            assert!(!lineage.owns(&owner, pid, id), "{pid}");
        }
        assert_eq!(lineage.0.len(), later.len());
    }
}
