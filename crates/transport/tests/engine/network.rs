//! A wire in memory that buffers nothing: a send completes only once its receive has started.

use std::sync::{Arc, Mutex};

use ring_core::{Rank, Result};
use transport::{Ticket, Wire};

#[derive(Clone, Default)]
pub struct Network(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    unmatched: Vec<Transfer>,
    completed: Vec<bool>,
}

struct Transfer {
    /// Sender, receiver and tag.
    path: (Rank, Rank, u32),
    sends: bool,
    address: usize,
    len: usize,
    ticket: usize,
}

struct Port(Network, Rank);

impl Network {
    pub fn port(&self, rank: Rank) -> Arc<dyn Wire> {
        Arc::new(Port(self.clone(), rank))
    }

    fn start(&self, path: (Rank, Rank, u32), sends: bool, address: usize, len: usize) -> Ticket {
        let State { unmatched, completed } = &mut *self.0.lock().unwrap();
        let ticket = completed.len();
        let ours = Transfer { path, sends, address, len, ticket };
        let partner = unmatched.iter().position(|other| other.path == path && other.sends != sends);
        completed.push(partner.is_some());
        match partner.map(|index| unmatched.remove(index)) {
            None => unmatched.push(ours),
            Some(theirs) => {
                completed[theirs.ticket] = true;
                let (from, to) = if sends { (ours, theirs) } else { (theirs, ours) };
                assert!(from.len <= to.len, "{} bytes sent into {}", from.len, to.len);
                // SAFETY: both sides keep their buffers until their transfers complete.
                unsafe { (to.address as *mut u8).copy_from(from.address as *const u8, from.len) };
            }
        }
        Ticket(ticket)
    }

    fn withdraw(&self, ticket: Ticket) {
        self.0.lock().unwrap().unmatched.retain(|transfer| transfer.ticket != ticket.0);
    }
}

impl Wire for Port {
    unsafe fn send(&self, to: Rank, tag: u32, data: *const u8, len: usize) -> Result<Ticket> {
        Ok(self.0.start((self.1, to, tag), true, data as usize, len))
    }

    unsafe fn receive(
        &self,
        from: Option<Rank>,
        tag: u32,
        data: *mut u8,
        len: usize,
    ) -> Result<Ticket> {
        Ok(self.0.start((from.unwrap(), self.1, tag), false, data as usize, len))
    }

    fn test(&self, ticket: &mut Ticket) -> Result<bool> {
        Ok(self.0.0.lock().unwrap().completed[ticket.0])
    }

    fn cancel_receive(&self, ticket: Ticket) {
        self.0.withdraw(ticket);
    }

    fn forget_send(&self, ticket: Ticket) {
        self.0.withdraw(ticket);
    }

    fn receives_from_any(&self) -> bool {
        false
    }
}
