//! How every message is framed, on a node and on a wire.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use bytemuck::{Pod, Zeroable};
use ring_core::fault::Result;
use ring_core::{Error, Rank, Signature};

/// What the members of a communicator call it. All work it out alike from its parent's name, so they
/// can send to each other without any set-up. Communicators with no two members in common may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct Name(pub(crate) u64);

/// What comes before a message's bytes, or instead of them.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    /// Where the payload is, in the transport's own terms.
    pub place: u32,
    /// The length of the whole payload.
    pub len: u32,
    pub name: Name,
    pub signature: Signature,
}

/// Packets from one peer that lay in the way of another communicator's, oldest first.
///
/// Once it is full, no more are read, which holds their sender back. It grows only if no one takes
/// any, and so the program needs it to.
pub(crate) struct Unexpected<P> {
    packets: VecDeque<(Name, P)>,
    allowance: usize,
    is_draining: bool,
}

impl Name {
    /// That of the communicator of all of an endpoint's ranks.
    pub const ROOT: Self = Self(1);

    /// The name of a communicator that is made from this one, and told from its siblings by `origin`.
    #[inline]
    pub fn child(self, origin: impl Hash) -> Self {
        let mut mixer = Mixer(self.0);
        origin.hash(&mut mixer);
        Self(mixer.finish() | 1)
    }

    /// The name under which its credits travel, in an order of their own.
    #[inline]
    pub(crate) fn of_credits(self) -> Self {
        Self(self.0 & !1)
    }
}

impl PartialEq for Header {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let extent = |header: &Self| bytemuck::cast::<_, u64>([header.place, header.len]);
        self.is_of(other.name, other.signature) && extent(self) == extent(other)
    }
}

impl Header {
    /// Whether it belongs to the call with this `signature`, on the communicator with this `name`.
    #[inline(always)]
    pub fn is_of(&self, name: Name, signature: Signature) -> bool {
        let ([a, b, c], [x, y, z]) = (self.signature.words(), signature.words());
        b == y && self.name == name && a == x && c == z
    }

    /// Accepts it from `peer` only if it is for a message of `len` bytes in the same call.
    #[inline(always)]
    pub fn check(&self, peer: Rank, call: &Signature, len: usize) -> Result<()> {
        call.check(peer, &self.signature)?;
        match self.len as usize {
            got if got != len => Err(Error::Length { peer, expected: len, got }.into()),
            _ => Ok(()),
        }
    }
}

impl<P> Unexpected<P> {
    const ALLOWANCE: usize = 4096;

    pub fn with_capacity(packets: usize) -> Self {
        let packets = VecDeque::with_capacity(packets);
        Self { packets, allowance: Self::ALLOWANCE, is_draining: false }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.packets.len()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.packets.len() >= self.allowance
    }

    #[inline(never)]
    pub fn push(&mut self, name: Name, packet: P) {
        self.packets.push_back((name, packet));
    }

    /// The oldest with a name.
    pub fn peek(&self, name: Name) -> Option<&P> {
        self.packets.iter().find(|(other, _)| *other == name).map(|(_, packet)| packet)
    }

    /// Removes the oldest with a name.
    pub fn take(&mut self, name: Name) -> Option<P> {
        let index = self.packets.iter().position(|(other, _)| *other == name)?;
        self.is_draining = true;
        self.packets.remove(index).map(|(_, packet)| packet)
    }

    /// To be called now and then by a call that has stalled on this peer.
    pub fn make_room(&mut self) {
        if !std::mem::take(&mut self.is_draining) && self.is_full() {
            self.allowance *= 4;
        }
    }
}

/// Gives each word the finaliser of SplitMix64. Unlike the standard hasher, it is the same in every
/// build, and takes a few instructions.
struct Mixer(u64);

impl Hasher for Mixer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            let x =
                self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(u64::from_le_bytes(word));
            let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            self.0 = x ^ x >> 31;
        }
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_family_of_communicators_has_distinct_names() {
        let children = |parent: Name| (0..100_u64).map(move |index| parent.child(index));
        let names = children(Name::ROOT).flat_map(|child| children(child).chain([child]));
        assert_eq!(BTreeSet::from_iter(names).len(), 100 * 101);
    }

    #[test]
    fn the_allowance_grows_only_if_no_one_takes_any() {
        let (mut queue, name) = (Unexpected::with_capacity(0), Name::ROOT);
        while !queue.is_full() {
            queue.push(name, queue.len());
        }
        assert_eq!(queue.take(name), Some(0));
        queue.push(name, 0);
        queue.make_room();
        assert!(queue.is_full());
        queue.make_room();
        assert!(!queue.is_full());
    }
}
