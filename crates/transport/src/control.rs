//! Notices between ranks, outside the order of any communicator's messages.
//!
//! They are how ranks that would otherwise wait for ever find out why. Nothing is sent on this lane
//! while all goes well and no rank waits long.

use std::collections::VecDeque;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use ring_core::{Rank, Signature};

use crate::ledger::Ledger;
use crate::{Mutex, Ticket, Wire};

/// The tag of notices on a wire. No channel takes it.
const TAG: u32 = 0;
/// Older notices than this many are of communicators long gone.
const CAPACITY: usize = 256;

/// What a member tells another.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Notice {
    pub channel: u64,
    /// One of the constants below.
    pub kind: u32,
    /// The sender of a failure, or the member that a question was for, by its rank in the communicator.
    pub member: u32,
    /// Where an answer goes, by its rank in the job.
    pub asker: u64,
    /// The call in which the asker waits and, in an answer, the one that the member made instead.
    /// In a failure, the sender's and its peer's, if they disagreed.
    pub calls: [Signature; 2],
}

impl Notice {
    pub const FAILURE: u32 = 0;
    /// Whether the receiver has made the same call. It answers only if it has made another.
    pub const QUESTION: u32 = 1;
    pub const ANSWER: u32 = 2;
}

/// An inbox for each rank of a job whose ranks are threads.
#[derive(Clone)]
pub struct Noticeboard(Arc<[Mutex<VecDeque<Notice>>]>);

/// One endpoint's end of the lane.
pub(crate) enum Control {
    Threads(Noticeboard),
    Wire(Mutex<Listener>),
    /// The wire cannot receive from any rank at once.
    Absent,
}

#[derive(Default)]
pub(crate) struct Listener {
    receiving: Option<(Ticket, Box<Notice>)>,
    sending: Vec<(Ticket, Box<Notice>)>,
    inbox: VecDeque<Notice>,
}

impl Noticeboard {
    /// For a job of `ranks`.
    pub fn new(ranks: usize) -> Self {
        Self((0..ranks).map(|_| Mutex::default()).collect())
    }
}

impl Control {
    /// Sends a notice. If that fails there is no one left to tell.
    pub fn send(&self, wire: Option<&dyn Wire>, to: Rank, notice: Notice) {
        match (self, wire) {
            (Self::Threads(board), _) => file(&mut board.0[to].lock(), notice),
            (Self::Wire(listener), Some(wire)) => listener.lock().send(wire, to, notice),
            _ => {}
        }
    }

    /// Takes in what has arrived, and answers from the `ledger`. On a wire, that also keeps all its other traffic moving.
    pub fn poll(&self, wire: Option<&dyn Wire>, ledger: &Ledger) {
        if let (Self::Wire(listener), Some(wire)) = (self, wire)
            && let Some(mut listener) = listener.try_lock()
        {
            listener.poll(wire);
            listener.answer(wire, ledger);
        }
    }

    /// Removes the oldest notice that is `wanted`.
    pub fn take(&self, rank: Rank, wanted: impl Fn(&Notice) -> bool) -> Option<Notice> {
        let take = |inbox: &mut VecDeque<Notice>| inbox.remove(inbox.iter().position(&wanted)?);
        match self {
            Self::Threads(board) => take(&mut board.0[rank].lock()),
            Self::Wire(listener) => take(&mut listener.try_lock()?.inbox),
            Self::Absent => None,
        }
    }

    /// Leaves nothing pending on the wire.
    pub fn close(&mut self, wire: Option<&dyn Wire>) {
        let (Self::Wire(listener), Some(wire)) = (self, wire) else { return };
        let listener = listener.get_mut();
        listener.poll(wire);
        if let Some((ticket, _buffer)) = listener.receiving.take() {
            wire.cancel_receive(ticket);
        }
        for (ticket, notice) in listener.sending.drain(..) {
            wire.forget_send(ticket);
            Box::leak(notice);
        }
    }
}

impl Listener {
    fn send(&mut self, wire: &dyn Wire, to: Rank, notice: Notice) {
        let notice = Box::new(notice);
        // SAFETY: the box is kept until the send completes, or else leaked.
        let sent = unsafe { wire.send(to, TAG, (&raw const *notice).cast(), size_of::<Notice>()) };
        self.sending.extend(sent.ok().map(|ticket| (ticket, notice)));
    }

    /// Settles the questions about calls that this rank has begun. The others keep.
    fn answer(&mut self, wire: &dyn Wire, ledger: &Ledger) {
        let ours = |question: &Notice| ledger.counterpart(question.channel, &question.calls[0]);
        let due = |(index, notice): (usize, &Notice)| {
            (notice.kind == Notice::QUESTION).then(|| Some((index, *notice, ours(notice)?)))?
        };
        while let Some((index, question, ours)) = self.inbox.iter().enumerate().find_map(due) {
            self.inbox.remove(index);
            let [theirs, _] = question.calls;
            if ours.contradicts(&theirs) {
                let answer = Notice { kind: Notice::ANSWER, calls: [theirs, ours], ..question };
                self.send(wire, question.asker as Rank, answer);
            }
        }
    }

    fn poll(&mut self, wire: &dyn Wire) {
        self.sending.retain_mut(|(ticket, _)| matches!(wire.test(ticket), Ok(false)));
        let mut buffer = None;
        loop {
            let Some((ticket, _)) = &mut self.receiving else {
                let mut notice = buffer.take().unwrap_or_else(|| Box::new(Notice::zeroed()));
                // SAFETY: the box is kept until the receive completes or is cancelled.
                match unsafe {
                    wire.receive(None, TAG, (&raw mut *notice).cast(), size_of::<Notice>())
                } {
                    Ok(ticket) => self.receiving = Some((ticket, notice)),
                    Err(_) => return,
                }
                continue;
            };
            match wire.test(ticket) {
                Ok(false) => return,
                Ok(true) => buffer = self.receiving.take().map(|(_, notice)| notice),
                Err(_) => return self.receiving = None,
            }
            buffer.iter().for_each(|notice| file(&mut self.inbox, **notice));
        }
    }
}

/// Keeps a channel's first bad news and each asker's latest question, and drops questions first.
fn file(inbox: &mut VecDeque<Notice>, notice: Notice) {
    let asks = |notice: &Notice| notice.kind == Notice::QUESTION;
    let alike = |old: &Notice| {
        (old.channel, old.kind) == (notice.channel, notice.kind)
            && (!asks(old) || old.asker == notice.asker)
    };
    match inbox.iter().position(alike) {
        Some(_) if !asks(&notice) => return,
        Some(index) => _ = inbox.remove(index),
        None if inbox.len() == CAPACITY => {
            _ = inbox.remove(inbox.iter().position(asks).unwrap_or(0))
        }
        None => {}
    }
    inbox.push_back(notice);
}
