//! Passes a descriptor to another process of the node, whatever its user and PID namespaces.
//!
//! The receiver listens on an abstract Unix socket, which leaves nothing behind. Anyone on the node
//! can find such a socket and connect to it, so neither side takes the other on trust:
//!
//! - The sender learns the name over the job's own wire, once it is bound, so no one else can hold it
//!   while the receiver lives. It also checks that the listener is of its own user.
//! - The receiver takes a descriptor only with a secret, which travelled beside the name.
//!
//! Nothing here waits: the caller sees to it that sending ends before receiving begins.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

use bytemuck::{Pod, Zeroable};
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketAddrUnix, SocketFlags, SocketType,
};
use rustix::rand::{GetRandomFlags, getrandom};

const FLAGS: SocketFlags = SocketFlags::CLOEXEC.union(SocketFlags::NONBLOCK);
/// The connections that may queue up. All but one would be strays.
const BACKLOG: i32 = 64;

/// A socket at which a process expects its node's shared memory.
pub struct Listener {
    socket: OwnedFd,
    invitation: Invitation,
}

/// What another process needs to reach a [`Listener`]. Only the job's ranks may learn it.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Invitation {
    name: u64,
    secret: Secret,
}

type Secret = [u8; 16];

impl Listener {
    /// Listens under a new name.
    pub fn open() -> io::Result<Self> {
        let mut invitation = Invitation::default();
        // So few bytes always come whole.
        getrandom(bytemuck::bytes_of_mut(&mut invitation), GetRandomFlags::NONBLOCK)?;
        let socket = socket()?;
        net::bind(&socket, &invitation.address()?)?;
        net::listen(&socket, BACKLOG)?;
        Ok(Self { socket, invitation })
    }

    /// What the sender must be told.
    pub fn invitation(&self) -> Invitation {
        self.invitation
    }

    /// Takes the descriptor that has been sent.
    pub(super) fn receive(self) -> io::Result<OwnedFd> {
        for _ in 0..=BACKLOG {
            let connection = net::accept_with(&self.socket, FLAGS)?;
            let (mut secret, mut space) = (Secret::default(), space_for_a_descriptor());
            let mut control = RecvAncillaryBuffer::new(&mut space);
            let parts = &mut [IoSliceMut::new(&mut secret)];
            let read = net::recvmsg(&connection, parts, &mut control, RecvFlags::CMSG_CLOEXEC);
            if read.is_ok() && secret == self.invitation.secret {
                let descriptor = control.drain().find_map(|message| match message {
                    RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
                    _ => None,
                });
                // The kernel drops one for which the process has no room.
                return descriptor.ok_or(rustix::io::Errno::MFILE.into());
            }
        }
        Err(io::Error::other("other processes have flooded its socket"))
    }
}

impl Invitation {
    /// Leaves a copy of `descriptor` with the listener.
    pub(super) fn send(&self, descriptor: BorrowedFd<'_>) -> io::Result<()> {
        let socket = socket()?;
        net::connect(&socket, &self.address()?)?;
        if peer_user(&socket)? != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("the ranks belong to different users"));
        }
        let (descriptors, mut space) = ([descriptor], space_for_a_descriptor());
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        net::sendmsg(&socket, &[IoSlice::new(&self.secret)], &mut control, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    fn address(&self) -> io::Result<SocketAddrUnix> {
        Ok(SocketAddrUnix::new_abstract_name(format!("ringfold-{:016x}", self.name).as_bytes())?)
    }
}

fn socket() -> io::Result<OwnedFd> {
    Ok(net::socket_with(AddressFamily::UNIX, SocketType::STREAM, FLAGS, None)?)
}

fn space_for_a_descriptor() -> [MaybeUninit<u8>; rustix::cmsg_space!(ScmRights(1))] {
    [MaybeUninit::uninit(); _]
}

/// A peer in another PID namespace has process id 0, which rustix's credentials cannot hold.
fn peer_user(socket: &OwnedFd) -> io::Result<libc::uid_t> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let (value, mut len) = ((&raw mut peer).cast(), size_of::<libc::ucred>() as libc::socklen_t);
    let (level, option) = (libc::SOL_SOCKET, libc::SO_PEERCRED);
    // SAFETY: the socket is open, and `value` has room for `len` bytes.
    match unsafe { libc::getsockopt(socket.as_raw_fd(), level, option, value, &raw mut len) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(peer.uid),
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::fd::AsFd;

    use rustix::fs::{MemfdFlags, memfd_create};
    use rustix::io::{FdFlags, fcntl_getfd};

    use super::*;

    fn send_a_file_of(len: u64, invitation: Invitation) {
        let file = File::from(memfd_create("test", MemfdFlags::CLOEXEC).unwrap());
        file.set_len(len).unwrap();
        invitation.send(file.as_fd()).unwrap();
    }

    #[test]
    fn only_a_descriptor_that_comes_with_the_secret_is_taken() {
        let listener = Listener::open().unwrap();
        let (invitation, silent) = (listener.invitation(), socket().unwrap());
        net::connect(&silent, &invitation.address().unwrap()).unwrap();
        send_a_file_of(1, Invitation { secret: invitation.secret.map(|byte| !byte), ..invitation });
        send_a_file_of(2, invitation);
        let file = File::from(listener.receive().unwrap());
        assert_eq!(file.metadata().unwrap().len(), 2);
        assert_eq!(fcntl_getfd(&file), Ok(FdFlags::CLOEXEC));
    }

    #[test]
    fn neither_side_waits_for_one_that_is_absent() {
        let listener = Listener::open().unwrap();
        let invitation = listener.invitation();
        assert_eq!(listener.receive().unwrap_err().kind(), io::ErrorKind::WouldBlock);
        let refusal = invitation.send(socket().unwrap().as_fd()).unwrap_err();
        assert_eq!(refusal.kind(), io::ErrorKind::ConnectionRefused);
    }
}
