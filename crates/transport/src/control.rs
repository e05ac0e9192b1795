//! Notices between ranks, outside the order of any communicator's messages.
//!
//! They are how ranks that would otherwise wait for ever find out why. Nothing is sent on this lane
//! while all goes well and no rank waits long.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use ring_core::{Rank, Signature};

use crate::call_log::CallLog;
use crate::wire::Tag;
use crate::{Mutex, Ticket, Wire};

/// Askers repeat their questions, so the oldest may be dropped.
const MOST_QUESTIONS: usize = 256;

thread_local! {
    static IS_OFF_WIRE: Cell<bool> = const { Cell::new(false) };
}

/// Says whether this thread is barred from wires. If so, it may work on channels within the node, and leaves their
/// notices to other threads.
pub fn keep_off_wire(is_barred: bool) {
    IS_OFF_WIRE.set(is_barred);
}

/// Whether it [is](keep_off_wire).
#[inline]
pub fn is_off_wire() -> bool {
    IS_OFF_WIRE.get()
}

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
    pub calls: [Signature; 2],
}

impl Notice {
    pub const FAILURE: u32 = 0;
    /// Whether the receiver has made the same call. It answers only if it has made another.
    pub const QUESTION: u32 = 1;
    pub const ANSWER: u32 = 2;
    /// A failure because ranks disagree, with the sender's call.
    pub const DISPUTE: u32 = 3;
    /// A question from a root, which knows the very length that the receiver should have.
    pub const ROOTS_QUESTION: u32 = 4;

    fn is_question(&self) -> bool {
        matches!(self.kind, Self::QUESTION | Self::ROOTS_QUESTION)
    }
}

/// An inbox for each rank of a job whose ranks are threads.
#[derive(Clone)]
pub struct Noticeboard(Arc<[Mutex<Inbox>]>);

/// One endpoint's end of the lane.
pub(crate) enum Control {
    Threads(Noticeboard),
    Wire(Mutex<Listener>),
    /// The wire cannot receive from any rank at once.
    Absent,
    /// Another endpoint will follow on the same wire.
    Provisional,
}

#[derive(Default)]
pub(crate) struct Listener {
    receiving: Option<(Ticket, Buffer)>,
    sending: Vec<(Ticket, Buffer)>,
    /// Those from a thread that is off the wire, each with its receiver.
    unsent: Vec<(Rank, Notice)>,
    inbox: Inbox,
}

/// One notice that the wire has a pointer to. Moving a `Box` would invalidate that pointer.
type Buffer = Vec<Notice>;

#[derive(Default)]
struct Inbox {
    /// The first for each channel. It is told only once, so none is ever dropped.
    bad_news: BTreeMap<u64, Notice>,
    /// Each asker's latest about each channel, oldest first.
    questions: VecDeque<Notice>,
}

impl Noticeboard {
    /// For a job of `ranks`.
    pub fn new(ranks: usize) -> Self {
        Self((0..ranks).map(|_| Mutex::default()).collect())
    }
}

impl Control {
    pub fn is_provisional(&self) -> bool {
        matches!(self, Self::Provisional)
    }

    /// Sends a notice. If that fails there is no one left to tell.
    pub fn send(&self, wire: Option<&dyn Wire>, to: Rank, notice: Notice) {
        match (self, wire) {
            (Self::Threads(board), _) => board.0[to].lock().file(notice),
            (Self::Wire(listener), _) if is_off_wire() => listener.lock().unsent.push((to, notice)),
            (Self::Wire(listener), Some(wire)) => listener.lock().send(wire, to, notice),
            _ => {}
        }
    }

    /// Takes in what has arrived, and answers from the `log`.
    pub fn poll(&self, wire: Option<&dyn Wire>, log: &CallLog) {
        if let (Self::Wire(listener), Some(wire)) = (self, wire)
            && !is_off_wire()
            && let Some(mut listener) = listener.try_lock()
        {
            listener.poll(wire);
            listener.answer(wire, log);
        }
    }

    /// Removes the bad news about a channel, if there is any.
    pub fn take(&self, rank: Rank, channel: u64) -> Option<Notice> {
        match self {
            Self::Threads(board) => board.0[rank].lock().bad_news.remove(&channel),
            Self::Wire(listener) => listener.try_lock()?.inbox.bad_news.remove(&channel),
            Self::Absent | Self::Provisional => None,
        }
    }

    /// Leaves nothing pending on the wire.
    pub fn close(&mut self, wire: Option<&dyn Wire>) {
        let (Self::Wire(listener), Some(wire)) = (self, wire) else { return };
        let listener = listener.get_mut();
        listener.poll(wire);
        listener.stop_receiving(wire);
        listener.sending.drain(..).for_each(|send| forget(wire, send));
    }
}

impl Listener {
    fn send(&mut self, wire: &dyn Wire, to: Rank, notice: Notice) {
        let notice = vec![notice];
        // SAFETY: the buffer is kept until the send completes, or else leaked.
        let sent =
            unsafe { wire.send(to, Tag::NOTICE, notice.as_ptr().cast(), size_of::<Notice>()) };
        self.sending.extend(sent.ok().map(|ticket| (ticket, notice)));
    }

    fn answer(&mut self, wire: &dyn Wire, log: &CallLog) {
        for answer in self.inbox.settle(log) {
            self.send(wire, answer.asker as Rank, answer);
        }
    }

    fn poll(&mut self, wire: &dyn Wire) {
        while let Some((to, notice)) = self.unsent.pop() {
            self.send(wire, to, notice);
        }
        for index in (0..self.sending.len()).rev() {
            match wire.test(&mut self.sending[index].0) {
                Ok(false) => {}
                Ok(true) => _ = self.sending.swap_remove(index),
                Err(_) => forget(wire, self.sending.swap_remove(index)),
            }
        }
        let mut buffer = None;
        loop {
            let Some((ticket, _)) = &mut self.receiving else {
                let mut notice = buffer.take().unwrap_or_else(|| vec![Notice::zeroed()]);
                // SAFETY: the buffer is kept until the receive completes or is cancelled.
                match unsafe {
                    wire.receive(None, Tag::NOTICE, notice.as_mut_ptr().cast(), size_of::<Notice>())
                } {
                    Ok(ticket) => self.receiving = Some((ticket, notice)),
                    Err(_) => return,
                }
                continue;
            };
            match wire.test(ticket) {
                Ok(false) => return,
                Ok(true) => buffer = self.receiving.take().map(|(_, notice)| notice),
                Err(_) => return self.stop_receiving(wire),
            }
            buffer.iter().for_each(|notice| self.inbox.file(notice[0]));
        }
    }

    fn stop_receiving(&mut self, wire: &dyn Wire) {
        if let Some((ticket, _buffer)) = self.receiving.take() {
            wire.cancel_receive(ticket);
        }
    }
}

impl Inbox {
    fn file(&mut self, notice: Notice) {
        if !notice.is_question() {
            self.bad_news.entry(notice.channel).or_insert(notice);
            return;
        }
        self.questions.retain(|old| (old.channel, old.asker) != (notice.channel, notice.asker));
        if self.questions.len() == MOST_QUESTIONS {
            self.questions.pop_front();
        }
        self.questions.push_back(notice);
    }

    /// Removes the questions about calls that this rank has begun, and returns the answers that are due.
    fn settle(&mut self, log: &CallLog) -> Vec<Notice> {
        let mut answers = Vec::new();
        self.questions.retain(|&question| {
            let Notice { channel, calls: [theirs, _], .. } = question;
            let Some(ours) = log.read(channel, theirs.sequence()) else {
                // Once numbers have wrapped round, it would be compared with an unrelated call.
                return !log.has_forgotten(channel, theirs.sequence());
            };
            if ours.contradicts(&theirs)
                || question.kind == Notice::ROOTS_QUESTION && ours != theirs
            {
                answers.push(Notice { kind: Notice::ANSWER, calls: [theirs, ours], ..question });
            }
            false
        });
        answers
    }
}

/// Gives up on a send, whose notice the wire may go on reading.
fn forget(wire: &dyn Wire, (ticket, notice): (Ticket, Buffer)) {
    wire.forget_send(ticket);
    notice.leak();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_waits_for_its_call_but_not_for_the_next_of_that_number() {
        const CHANNEL: u64 = 0x1234_5678_9abc;
        let call = |sequence, bytes| {
            let mut call = Signature::default().with_bytes(bytes);
            call.renumber(sequence);
            call
        };
        let (channel, kind, calls) = (CHANNEL, Notice::QUESTION, [call(7, 8); 2]);
        for (latest, answers) in [(7_u32.wrapping_sub(256), 1), (7 + 256, 0)] {
            let (log, mut inbox) = (CallLog::new(), Inbox::default());
            log.page(0).write(CHANNEL, &call(latest, 8));
            inbox.file(Notice { channel, kind, calls, ..Notice::zeroed() });
            assert!(inbox.settle(&log).is_empty());
            log.page(0).write(CHANNEL, &call(7, 16));
            assert_eq!(inbox.settle(&log).len(), answers);
            assert!(inbox.questions.is_empty());
        }
    }
}
