//! Which nested shells there are, hooked or not, so that input goes only to the one it was meant for.

use std::sync::atomic::{AtomicU64, Ordering};

use regex::bytes::regex;

use super::Author;
use crate::protocol::{ClientId, Lost, ShellId};
use crate::statements;

/// How many ended connections are remembered for clients that have yet to hear of them.
const MAX_LOSSES: usize = 64;

/// A prompt with no marks that seems to be a shell's.
#[derive(Debug, Clone, Copy)]
pub struct Sighting<'a> {
    /// See [`crate::kernel::Program::image`]. All shells behind one relay have the relay's.
    pub image: u64,
    pub relay: bool,
    /// The relay in front hides its far side, and is not one that stays on this machine.
    pub leads_away: bool,
    /// The process id of the relay in front, if it hides its far side and holds our terminal in raw mode.
    pub raw_relay: Option<u32>,
    pub prompt: &'a str,
}

#[derive(Debug, Default)]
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
    /// See [`Sighting::raw_relay`].
    raw_relay: Option<u32>,
    /// The command that opened it.
    command: String,
    /// It is on another machine than the shell outside it.
    is_connection: bool,
    /// Its `user@host`, once its hooks have said.
    login: Option<String>,
}

/// A connection that has ended.
#[derive(Debug)]
struct Loss {
    shells: Vec<ShellId>,
    asked_by: Option<Author>,
    lost: Lost,
}

/// Outermost first.
#[derive(Debug, Default)]
pub struct Nesting {
    shells: Vec<Nested>,
    /// A line was printed since the last sighting.
    scrolled: bool,
    /// The latest command, or at first the session's own.
    pub command: String,
    /// Whose latest input asks the innermost shell to end.
    pub leaving: Option<Author>,
    losses: Vec<Loss>,
}

impl Nesting {
    /// See [`crate::protocol::Status::host`].
    pub fn host(&self) -> Option<String> {
        host_of(&self.shells)
    }

    /// The innermost shell has said who and where it is. `has_moved`: on another machine than the one outside.
    pub fn identify(&mut self, login: &str, has_moved: bool) {
        if let Some(shell) = self.shells.last_mut() {
            shell.login = Some(login.into());
            shell.is_connection |= has_moved;
        }
    }

    /// Whether the command that opened the innermost shell has more to run.
    pub fn has_more_outside(&self) -> bool {
        self.shells.last().is_some_and(|shell| statements::goes_on_after_shell(&shell.command))
    }

    /// The connection that took `shell` with it, unless `client` asked for that.
    pub fn loss_of(&self, shell: ShellId, client: ClientId) -> Option<&Lost> {
        let loss = self.losses.iter().find(|loss| loss.shells.contains(&shell))?;
        (loss.asked_by != Some(Author::Client(client))).then_some(&loss.lost)
    }

    /// Whether there is a connection that was made after that one. Another client's may lead anywhere.
    pub fn has_reconnected(&self, lost: &Lost, client: ClientId) -> bool {
        let is_others = |shell: &Nested| matches!(shell.started_by, Some(Author::Client(it)) if it != client);
        self.shells.iter().any(|shell| shell.is_connection && shell.id.0 > lost.shell.0 && !is_others(shell))
    }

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

    /// Whether the innermost shell is at a prompt with no marks, where nothing has been typed.
    pub fn is_untouched(&self) -> bool {
        self.shells.last().is_some_and(|shell| shell.prompt.is_some())
    }

    /// See [`Sighting::raw_relay`]. Also gives how many hooked shells are outside it.
    pub fn raw_relay(&self) -> Option<(u32, usize)> {
        self.shells.iter().find_map(|shell| Some((shell.raw_relay?, shell.depth)))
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
            // What bash and ssh print when they end unasked.
            let exit_message = regex!(
                r"(?-u)auto-logout|[Cc]onnection to \S+ closed|client_loop: |Timeout, server \S+ not responding|(?m)^(Killed|Terminated)\r?$"
            );
            unhooked.has_lost_a_hop |= exit_message.is_match(bytes);
        }
        self.scrolled = self.scrolled || bytes.contains(&b'\n');
    }

    /// Ends the shells that are inside the first `depth` hooked ones.
    pub fn end_inside(&mut self, depth: usize) {
        self.end_from(self.shells.partition_point(|shell| shell.depth < depth));
    }

    fn end_from(&mut self, index: usize) {
        let ended = self.shells.split_off(index);
        let asked_by = self.leaving.take_if(|_| !ended.is_empty());
        let Some(first) = ended.iter().position(|shell| shell.is_connection) else { return };
        let shells = Vec::from_iter(ended[first..].iter().map(|shell| shell.id));
        let lost = Lost {
            shell: shells[shells.len() - 1],
            host: host_of(&ended).unwrap_or_default(),
            commands: ended[first..].iter().map(|shell| shell.command.clone()).collect(),
        };
        self.losses.drain(..self.losses.len().saturating_sub(MAX_LOSSES));
        self.losses.push(Loss { shells, asked_by, lost });
    }

    /// Records a prompt that was seen inside `depth` hooked shells. Returns how many of those are
    /// left: the prompt may be that of an outer shell, which means that the inner ones have ended.
    pub fn sight(&mut self, sighting: Sighting, mut depth: usize, started_by: Option<Author>) -> usize {
        let scrolled = std::mem::take(&mut self.scrolled);
        // No shell can be inside a relay and yet have another program in front.
        let is_displaced = |shell: &Nested| shell.raw_relay.is_some() && shell.image != sighting.image;
        if let Some(index) = self.shells.iter().position(is_displaced) {
            depth = depth.min(self.shells[index].depth);
            self.end_from(index);
        }
        let is_same =
            |shell: &Nested| shell.image == sighting.image && (shell.depth == depth || !sighting.relay);
        if let Some(index) = self.shells.iter().rposition(is_same) {
            self.end_from(index + 1);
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
        let shell = self.new_shell(sighting, depth, started_by);
        self.shells.push(Nested { prompt: Some(sighting.prompt.to_owned()), is_guess: false, ..shell });
        depth
    }

    /// Records something behind a relay that takes lines, at a prompt that is not known as a shell's.
    pub fn guess(&mut self, sighting: Sighting, depth: usize, started_by: Option<Author>) {
        // It prompts again, so the last input did not end it.
        self.leaving = None;
        if !self.shells.iter().any(|shell| shell.image == sighting.image && shell.depth == depth) {
            self.shells.push(self.new_shell(sighting, depth, started_by));
        }
    }

    fn new_shell(&self, sighting: Sighting, depth: usize, started_by: Option<Author>) -> Nested {
        // Behind a connection the same relay is always in front, so only the command tells of a second.
        let is_far = self.shells.iter().any(|shell| shell.is_connection);
        Nested {
            id: new_id(),
            image: sighting.image,
            depth,
            started_by,
            is_guess: true,
            raw_relay: sighting.raw_relay,
            command: self.command.clone(),
            is_connection: (sighting.leads_away && !is_far)
                || (sighting.relay && statements::connects(&self.command)),
            ..Nested::default()
        }
    }
}

fn host_of(shells: &[Nested]) -> Option<String> {
    let far = &shells[shells.iter().rposition(|shell| shell.is_connection)?..];
    let first_line = || far[0].command.trim().lines().next().unwrap_or_default().chars().take(100).collect();
    Some(far.iter().rev().find_map(|shell| shell.login.clone()).unwrap_or_else(first_line))
}

/// Counts across sessions, so that a shell of one that has ended is never found in its successor.
fn new_id() -> ShellId {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    ShellId(NEXT.fetch_add(1, Ordering::Relaxed))
}
