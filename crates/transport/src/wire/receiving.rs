//! One call's incoming messages on a wire.

use std::collections::VecDeque;
use std::mem;

use ring_core::{Rank, Result};

use super::Ticket;
use super::greeting::{GREETING_BYTES, HEADER_BYTES, Header, Lane, is_long};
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
    /// Short, and behind a greeting that has not come yet.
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
                    Lane::Short.of(call.channel.tag()),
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
        } else if is_long(len) {
            message.start(None, call, &mut self.staging)?;
        }
        self.messages.push_back(message);
        Ok(())
    }

    /// The next message that was expected.
    #[inline]
    pub fn receive(&mut self, call: Call<'_>) -> Result<Option<*const u8>> {
        let sender = self.messages[self.held].from.member;
        if self.contacts[sender].accepted != self.call {
            self.read_greetings(call)?;
            if self.contacts[sender].accepted != self.call {
                return Ok(None);
            }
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
            call.signature_for(member).check(member, &Header::in_buffer(&greeting).signature)?;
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
        let mut credited = Vec::new();
        // Newest first, so that no message can slip into a later one's receive.
        for Message { from, len, stage, .. } in self.messages.drain(..).rev() {
            if let Stage::Bare(ticket) = stage {
                call.wire().cancel_receive(ticket);
                credited.extend(is_long(len).then_some((from, len)));
            }
        }
        self.greetings.drain(..).for_each(|(_, ticket, _)| call.wire().cancel_receive(ticket));
        // Peers may yet use their credits, at any time. It is unknown which of them they have used.
        let longest = credited.iter().map(|&(_, len)| len).max().unwrap_or(0);
        for (from, _) in credited {
            let (tag, sink) = (Lane::Long.of(call.channel.tag()), vec![0; longest].leak());
            // SAFETY: the buffer is never freed.
            unsafe { call.wire().receive(Some(from.at), tag, sink.as_mut_ptr(), longest) }.ok();
        }
        if self.staging.is_in_use() {
            *self = Self::default();
        }
        self.held = 0;
    }
}

impl Message {
    /// Takes it out of its `greeting`, if it is its sender's first and short, or starts receiving it
    /// unless that is under way.
    #[inline]
    fn start(
        &mut self,
        greeting: Option<Held>,
        call: Call<'_>,
        staging: &mut Staging,
    ) -> Result<()> {
        if let Some(greeting) = greeting {
            Header::in_buffer(&greeting).check_len(self.from.member, self.len)?;
            let carried = greeting.data.wrapping_add(HEADER_BYTES);
            if !is_long(self.len) {
                (self.data, self.buffer, self.stage) = (carried, Some(greeting), Stage::Arrived);
                return Ok(());
            }
            staging.give_back(greeting);
        }
        if !matches!(self.stage, Stage::Deferred) {
            return Ok(());
        }
        if self.data.is_null() {
            self.data = self.buffer.insert(staging.take(self.len)).data;
        }
        let tag = if is_long(self.len) { Lane::Long } else { Lane::Short }.of(call.channel.tag());
        // SAFETY: the destination holds `len` bytes until the message is released: it is staged, or
        // the caller of `expect` said so.
        let ticket = unsafe { call.wire().receive(Some(self.from.at), tag, self.data, self.len)? };
        self.stage = Stage::Bare(ticket);
        Ok(())
    }
}
