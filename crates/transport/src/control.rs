//! Notices between ranks, outside the order of any communicator's messages.
//!
//! They are how ranks that would otherwise wait for ever find out why. Nothing is sent on this lane
//! while all goes well and no rank waits long.

use std::collections::VecDeque;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use ring_core::{Rank, Signature};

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
    /// The sender's rank in the communicator.
    pub from: u32,
    /// 1 if the sender has failed, 0 if it is waiting for the receiver.
    pub failed: u32,
    /// The call that it is waiting in.
    pub signature: Signature,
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
            (Self::Wire(listener), Some(wire)) => {
                let notice = Box::new(notice);
                // SAFETY: the box is kept until the send completes, or else leaked.
                let sent =
                    unsafe { wire.send(to, TAG, (&raw const *notice).cast(), size_of::<Notice>()) };
                listener.lock().sending.extend(sent.ok().map(|ticket| (ticket, notice)));
            }
            _ => {}
        }
    }

    /// Takes in what has arrived. On a wire, that also keeps all its other traffic moving.
    pub fn poll(&self, wire: Option<&dyn Wire>) {
        if let (Self::Wire(listener), Some(wire)) = (self, wire)
            && let Some(mut listener) = listener.try_lock()
        {
            listener.poll(wire);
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

/// Keeps only the latest of each kind from each member, and drops a failure last of all.
fn file(inbox: &mut VecDeque<Notice>, notice: Notice) {
    let replaced = |old: &Notice| {
        (old.channel, old.failed) == (notice.channel, notice.failed)
            && (old.from == notice.from || old.failed == 1)
    };
    match inbox.iter().position(replaced) {
        Some(_) if notice.failed == 1 => return,
        Some(index) => _ = inbox.remove(index),
        None if inbox.len() == CAPACITY => {
            inbox.remove(inbox.iter().position(|old| old.failed == 0).unwrap_or(0));
        }
        None => {}
    }
    inbox.push_back(notice);
}
