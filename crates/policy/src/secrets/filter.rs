//! Rules out nearly all of a text at a cost that does not grow with the number of secrets.

const SLOTS: usize = 1 << 16;
/// How many offsets are looked up at once, with no branch.
const BLOCK: usize = 128;

/// A set of groups of four bytes, each with flags. It ignores case, and may have more than was added.
#[derive(Clone)]
pub struct Filter {
    /// 1 for the first three and the last three bytes of each group. One of the two lies at an even offset
    /// of the text, so only those are looked up.
    triples: Vec<u8>,
    flags: Vec<u8>,
}

fn hash(group: [u8; 4], factor: u32) -> usize {
    ((u32::from_le_bytes(group) | 0x2020_2020).wrapping_mul(factor) >> 16) as usize
}

fn slot(group: [u8; 4]) -> usize {
    hash(group, 0x85EB_CA6B)
}

/// The factor's low byte is 0, so the fourth byte drops out.
fn triple_slot(group: [u8; 4]) -> usize {
    hash(group, 0x9E37_7900)
}

impl Filter {
    pub fn new() -> Self {
        Self { triples: vec![0; SLOTS], flags: vec![0; SLOTS] }
    }

    pub fn add(&mut self, group: [u8; 4], flag: u8) {
        self.flags[slot(group)] |= flag;
        self.triples[triple_slot(group)] = 1;
        self.triples[triple_slot([group[1], group[2], group[3], 0])] = 1;
    }

    /// Each offset at which a group may lie, in order, with its flags.
    pub fn candidates(&self, text: &[u8]) -> Vec<(usize, u8)> {
        let (mut found, mut last) = (Vec::new(), [0; BLOCK + 2]);
        let triples = &self.triples[..SLOTS];
        for base in (0..text.len()).step_by(BLOCK) {
            let block = text[base..].first_chunk::<{ BLOCK + 2 }>().unwrap_or_else(|| {
                last[..text.len() - base].copy_from_slice(&text[base..]);
                &last
            });
            let group = |at: usize| [block[at], block[at + 1], block[at + 2], block[at + 3]];
            let look_up = |bits, pair| bits * 2 + u64::from(triples[triple_slot(group(pair * 2))]);
            let mut bits: u64 = (0..BLOCK / 2).rev().fold(0, look_up);
            while bits != 0 {
                let even = base + 2 * bits.trailing_zeros() as usize;
                bits &= bits - 1;
                for at in [even.wrapping_sub(1), even] {
                    if let Some(group) = text.get(at..).and_then(<[u8]>::first_chunk)
                        && let flags @ 1.. = self.flags[slot(*group)]
                    {
                        found.push((at, flags));
                    }
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_found_at_every_offset_and_in_any_case() {
        let mut filter = Filter::new();
        filter.add(*b"pass", 4);
        for (before, after) in (0..3 * BLOCK).flat_map(|before| (0..4).map(move |after| (before, after))) {
            let text = format!("{}PaSs{}", ".".repeat(before), ".".repeat(after));
            assert_eq!(filter.candidates(text.as_bytes()), [(before, 4)]);
        }
    }
}
