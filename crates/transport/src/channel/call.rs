//! What both halves of a link know of their call.

use ring_core::{Rank, Signature};

use super::{Channel, Via};
use crate::node::Neighbour;
use crate::packet::Header;
use crate::wire::Port;
use crate::{Mailbox, seldom};

#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub channel: &'a Channel,
    pub signature: &'a Signature,
    /// The bytes in each peer's chunk, where its signature gives that length and not this rank's.
    pub lengths: &'a [usize],
}

/// A call and its channel's wire, whose type may be known.
pub(crate) type OnWire<'a, W> = (&'a Call<'a>, &'a W);

/// A member of the communicator, with its rank on this node or on the wire.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Peer {
    pub member: Rank,
    pub at: usize,
}

impl<'a> Call<'a> {
    #[inline]
    pub fn signature_for(self, peer: Rank) -> Signature {
        match self.lengths.get(peer) {
            Some(&bytes) => self.signature.with_bytes(seldom(bytes)),
            None => *self.signature,
        }
    }

    /// That of a message of `len` bytes, which lie at some `place`.
    #[inline(always)]
    pub fn header(self, to: Rank, len: usize, place: u32) -> Header {
        Header {
            signature: self.signature_for(to),
            name: self.channel.name(),
            len: len as u32,
            place,
        }
    }

    #[inline]
    pub fn mailbox(self) -> &'a Mailbox {
        self.channel.endpoint().mailbox.as_ref().expect("only a mailbox has neighbours")
    }

    #[inline(always)]
    pub fn neighbour(self, peer: Peer) -> &'a Neighbour {
        self.channel.neighbour(peer.member).expect("it is on the node")
    }

    /// Whether a message of `len` bytes on the wire needs a credit.
    #[inline]
    pub fn is_long(self, len: usize) -> bool {
        len > self.channel.endpoint().eager_bytes
    }

    #[inline(always)]
    pub fn port(self, peer: Peer) -> &'a Port {
        self.channel.port(peer)
    }

    #[inline]
    pub fn nearby(self, members: &[Rank]) -> impl Iterator<Item = Peer> + Clone {
        members.iter().filter_map(move |&member| {
            let Via::Mailbox(at) = self.channel.route(member).via() else { return None };
            Some(Peer { member, at })
        })
    }

    #[inline]
    pub fn distant(self, members: &[Rank]) -> impl Iterator<Item = Peer> + Clone {
        members.iter().filter_map(move |&member| {
            let Via::Wire(at) = self.channel.route(member).via() else { return None };
            Some(Peer { member, at })
        })
    }
}
