//! Who started a process.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// A name such as `3f9a.2.7`, in which each part belongs to the one before.
///
/// It travels in the environment, which survives a double fork and `setsid`, and on Linux in a tag too.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Owner(String);

impl Owner {
    pub const VARIABLE: &str = "TERMINAL_MCP_OWNER";

    /// The owner of everything that must not outlive this process.
    pub fn process() -> &'static Self {
        static PROCESS: LazyLock<Owner> = LazyLock::new(Owner::independent);
        &PROCESS
    }

    /// An owner that belongs to nobody, for a person's shell, whose jobs may outlive us.
    pub fn independent() -> Self {
        Self(random_hex(6))
    }

    pub fn child(&self) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(format!("{}.{}", self.0, NEXT.fetch_add(1, Ordering::Relaxed)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether `name` is this owner's or a descendant's.
    pub(super) fn includes(&self, name: &[u8]) -> bool {
        name.strip_prefix(self.0.as_bytes()).is_some_and(|rest| rest.is_empty() || rest[0] == b'.')
    }
}

/// `bytes` unguessable bytes, in hexadecimal.
pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system has a source of randomness");
    random.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owner_covers_its_descendants_and_not_a_longer_number() {
        let owner = Owner("a.1".into());
        assert!(owner.includes(b"a.1") && owner.includes(b"a.1.5"));
        assert!(!owner.includes(b"a.12") && !owner.includes(b"a"));
    }
}
