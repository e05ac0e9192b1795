//! One call's incoming messages on a wire.

use std::collections::VecDeque;
use std::mem;

use ring_core::{Error, Rank, Result};

use super::Ticket;
use super::greeting::{GREETING_BYTES, HEADER_BYTES, Header, is_long};
use super::staging::{Held, Staging};
use crate::link::{Call, Peer};

#[derive(Default)]
pub(crate) struct Receiving {
    /// Counts calls, so that `contacts` need not be cleared for each.
    call: u64,
    contacts: Vec<Contact>,
    /// Those that have not come yet.
    greetings: Vec<(Rank, Ticket, Held)>,
    /// In the order in which they will be received. The first `held` have been.
    messages: VecDeque<Message>,
    held: usize,
    staging: Staging,
}

/// The last call in which each thing happened with one member.
#[derive(Default)]
struct Contact {
    awaited: u64,
    accepted: u64,
    /// Its greeting, from when that is accepted until its message is expected.
    greeting: Option<Held>,
}

struct Message {
    from: Peer,
    len: usize,
    /// Where the payload goes; null until that is known.
    data: *mut u8,
    buffer: Option<Held>,
    stage: Stage,
}

enum Stage {
    /// Behind a greeting that has not come yet.
    Deferred,
    Bare(Ticket),
    Arrived,
}

impl Receiving {
    #[inline]
    pub fn begin(&mut self, members: usize) {
        self.call += 1;
        self.staging.trim();
        if self.contacts.len() < members {
            self.contacts.resize_with(members, Contact::default);
        }
    }

    /// Starts receiving a peer's greeting, unless the call has.
    #[inline]
    pub fn foresee(&mut self, call: Call<'_>, from: Peer) -> Result<()> {
        if mem::replace(&mut self.contacts[from.member].awaited, self.call) != self.call {
            let buffer = self.staging.take(GREETING_BYTES);
            // SAFETY: the buffer is kept until the receive ends.
            let ticket = unsafe {
                call.wire().receive(
                    Some(from.at),
                    call.channel.tag(),
                    buffer.data,
                    GREETING_BYTES,
                )?
            };
            self.greetings.push((from.member, ticket, buffer));
        }
        Ok(())
    }

    #[inline]
    pub unsafe fn expect(
        &mut self,
        call: Call<'_>,
        from: Peer,
        len: usize,
        into: Option<*mut u8>,
    ) -> Result<()> {
        self.foresee(call, from)?;
        let mut message = Message {
            from,
            len,
            data: into.unwrap_or_default(),
            buffer: None,
            stage: Stage::Deferred,
        };
        let contact = &mut self.contacts[from.member];
        if contact.accepted == self.call {
            message.start(contact.greeting.take(), call, &mut self.staging)?;
        }
        self.messages.push_back(message);
        Ok(())
    }

    /// The next message that was expected.
    #[inline]
    pub fn receive(&mut self, call: Call<'_>) -> Result<Option<*const u8>> {
        if matches!(self.messages[self.held].stage, Stage::Deferred) {
            self.read_greetings(call)?;
        }
        let message = &mut self.messages[self.held];
        let arrived = match &mut message.stage {
            Stage::Bare(ticket) => call.wire().test(ticket)?,
            stage => matches!(stage, Stage::Arrived),
        };
        if !arrived {
            return Ok(None);
        }
        message.stage = Stage::Arrived;
        // A sender that gives up cannot stop a wire from reading its buffer, but it says so first.
        if is_long(message.len) {
            call.channel.read_notices()?;
        }
        self.held += 1;
        Ok(Some(message.data))
    }

    #[inline]
    pub fn release(&mut self) {
        for _ in 0..mem::take(&mut self.held) {
            if let Some(held) = self.messages.pop_front().and_then(|message| message.buffer) {
                self.staging.give_back(held);
            }
        }
    }

    /// Accepts the greetings that have come, and starts the transfers that lay behind them.
    #[inline]
    pub fn read_greetings(&mut self, call: Call<'_>) -> Result<()> {
        let mut index = 0;
        while let Some((_, ticket, _)) = self.greetings.get_mut(index) {
            if !call.wire().test(ticket)? {
                index += 1;
                continue;
            }
            let (member, _, greeting) = self.greetings.swap_remove(index);
            call.signature_for(member).check(member, &header(&greeting).signature)?;
            let contact = &mut self.contacts[member];
            (contact.accepted, contact.greeting) = (self.call, Some(greeting));
            for message in self.messages.iter_mut().filter(|message| message.from.member == member)
            {
                message.start(contact.greeting.take(), call, &mut self.staging)?;
            }
        }
        Ok(())
    }

    pub fn abandon(&mut self, call: Call<'_>) {
        let bare = self.messages.drain(..).filter_map(|message| match message.stage {
            Stage::Bare(ticket) => Some(ticket),
            _ => None,
        });
        let greetings = self.greetings.drain(..).map(|(_, ticket, _)| ticket);
        bare.chain(greetings).for_each(|ticket| call.wire().cancel_receive(ticket));
        if self.staging.is_in_use() {
            *self = Self::default();
        }
        self.held = 0;
    }
}

impl Message {
    /// Takes it out of its `greeting`, if it is its sender's first and short, or starts receiving it.
    #[inline]
    fn start(
        &mut self,
        greeting: Option<Held>,
        call: Call<'_>,
        staging: &mut Staging,
    ) -> Result<()> {
        if let Some(greeting) = greeting {
            let (got, carried) =
                (header(&greeting).len as usize, greeting.data.wrapping_add(HEADER_BYTES));
            if got != self.len {
                return Err(Error::Length { peer: self.from.member, expected: self.len, got });
            }
            if !is_long(self.len) {
                (self.data, self.buffer, self.stage) = (carried, Some(greeting), Stage::Arrived);
                return Ok(());
            }
            staging.give_back(greeting);
        }
        if self.data.is_null() {
            self.data = self.buffer.insert(staging.take(self.len)).data;
        }
        // SAFETY: the destination holds `len` bytes until the message is released: it is staged, or
        // the caller of `expect` said so.
        let ticket = unsafe {
            call.wire().receive(Some(self.from.at), call.channel.tag(), self.data, self.len)?
        };
        self.stage = Stage::Bare(ticket);
        Ok(())
    }
}

#[inline]
fn header(greeting: &Held) -> Header {
    // SAFETY: the buffer is aligned and initialised, and the wire has finished with it.
    unsafe { greeting.data.cast::<Header>().read() }
}
