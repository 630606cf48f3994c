//! Which nested shells there are, hooked or not, so that input goes only to the one it was meant for.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use regex::bytes::Regex;

use super::Author;
use crate::protocol::ShellId;

/// What bash and ssh print when they end unasked.
static EXIT_MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?-u)auto-logout|[Cc]onnection to \S+ closed|client_loop: |Timeout, server \S+ not responding";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A prompt with no marks that seems to be a shell's.
#[derive(Debug, Clone, Copy)]
pub struct Sighting<'a> {
    /// See [`crate::kernel::Program::image`]. All shells behind one relay have the relay's.
    pub image: u64,
    pub relay: bool,
    pub prompt: &'a str,
}

#[derive(Debug)]
struct Nested {
    id: ShellId,
    image: u64,
    /// How many hooked shells are outside it.
    depth: usize,
    /// None if it came with the session, as its `command` or from an rc file.
    started_by: Option<Author>,
    /// Its prompt, until something is typed.
    prompt: Option<String>,
    /// No prompt of it has been recognized.
    is_guess: bool,
    /// It has no hooks, and something behind its relay has said that it ended.
    has_lost_a_hop: bool,
    /// It is behind a relay, and has named itself as a shell that we have no hooks for.
    is_foreign: bool,
}

/// Outermost first.
#[derive(Debug, Default)]
pub struct Nesting {
    shells: Vec<Nested>,
    /// A line was printed since the last sighting.
    scrolled: bool,
}

impl Nesting {
    pub fn current(&self) -> ShellId {
        self.shells.last().map_or(ShellId::ROOT, |shell| shell.id)
    }

    pub fn current_is_guess(&self) -> bool {
        self.shells.last().is_some_and(|shell| shell.is_guess)
    }

    /// `depth` is how many hooked shells there are.
    pub fn current_is_foreign(&self, depth: usize) -> bool {
        self.shells.last().is_some_and(|shell| shell.is_foreign && shell.depth == depth)
    }

    pub fn set_foreign(&mut self) {
        if let Some(shell) = self.shells.last_mut() {
            shell.is_foreign = true;
        }
    }

    pub fn contains(&self, id: ShellId) -> bool {
        id == ShellId::ROOT || self.shells.iter().any(|shell| shell.id == id)
    }

    /// Whether `author` started every shell that is nested in `id`.
    pub fn all_inside_started_by(&self, id: ShellId, author: Author) -> bool {
        let mut inside = self.shells.iter().rev().take_while(|shell| shell.id != id);
        inside.all(|shell| shell.started_by.is_none_or(|starter| starter == author))
    }

    pub fn typed(&mut self) {
        if let Some(shell) = self.shells.last_mut() {
            shell.prompt = None;
        }
    }

    /// `depth` is how many hooked shells there are.
    pub fn printed(&mut self, bytes: &[u8], depth: usize) {
        if let Some(unhooked) = self.shells.last_mut().filter(|shell| shell.depth == depth) {
            unhooked.has_lost_a_hop |= EXIT_MESSAGE.is_match(bytes);
        }
        self.scrolled = self.scrolled || bytes.contains(&b'\n');
    }

    /// Ends the shells that are inside the first `depth` hooked ones.
    pub fn end_inside(&mut self, depth: usize) {
        self.shells.retain(|shell| shell.depth < depth);
    }

    /// Records a prompt that was seen inside `depth` hooked shells. Returns how many of those are
    /// left: the prompt may be that of an outer shell, which means that the inner ones have ended.
    pub fn sight(&mut self, sighting: Sighting, depth: usize, started_by: Option<Author>) -> usize {
        let scrolled = std::mem::take(&mut self.scrolled);
        let is_same =
            |shell: &Nested| shell.image == sighting.image && (shell.depth == depth || !sighting.relay);
        if let Some(index) = self.shells.iter().rposition(is_same) {
            self.shells.truncate(index + 1);
            let shell = &mut self.shells[index];
            let before = shell.prompt.replace(sighting.prompt.to_owned());
            shell.is_guess = false;
            // Behind one relay, a second hop that has dropped shows only by its message, or by
            // another prompt on a new line though nothing was typed.
            let is_other_prompt = scrolled && before.is_some_and(|before| before != sighting.prompt);
            let has_lost_a_hop = std::mem::take(&mut shell.has_lost_a_hop);
            if sighting.relay && (is_other_prompt || has_lost_a_hop) {
                shell.id = new_id();
                shell.is_foreign = false;
            }
            return shell.depth;
        }
        let prompt = Some(sighting.prompt.to_owned());
        self.shells.push(Nested {
            prompt,
            is_guess: false,
            ..Nested::new(sighting.image, depth, started_by)
        });
        depth
    }

    /// Records something behind a relay that takes lines, at a prompt that is not known as a shell's.
    pub fn guess(&mut self, image: u64, depth: usize, started_by: Option<Author>) {
        if !self.shells.iter().any(|shell| shell.image == image && shell.depth == depth) {
            self.shells.push(Nested::new(image, depth, started_by));
        }
    }
}

impl Nested {
    fn new(image: u64, depth: usize, started_by: Option<Author>) -> Self {
        Self {
            id: new_id(),
            image,
            depth,
            started_by,
            prompt: None,
            is_guess: true,
            has_lost_a_hop: false,
            is_foreign: false,
        }
    }
}

/// Counts across sessions, so that a shell of one that has ended is never found in its successor.
fn new_id() -> ShellId {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    ShellId(NEXT.fetch_add(1, Ordering::Relaxed))
}
