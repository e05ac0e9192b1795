//! What may be known of a [`Link`](super::Link) when it is compiled.

use std::marker::PhantomData;

use crate::{Channel, MpiWire, Wire};

/// One such piece of knowledge.
pub trait Known {
    /// Whether its channel has a wire, if that is known.
    const USES_WIRE: Option<bool>;
    /// Whether each message is for or from another member, and has no more than
    /// [`PACKET_BYTES`](ring_core::PACKET_BYTES).
    const IS_SHORT: bool = false;
    /// The type of any wire.
    type Wire: KnownWire + ?Sized;
}

/// A type that a channel's wire may be known to have.
pub trait KnownWire: Wire {
    /// The wire of a `channel`.
    ///
    /// # Safety
    ///
    /// It must have one, of this type.
    unsafe fn of(channel: &Channel) -> &Self;
}

/// Nothing.
pub enum Anywhere {}
/// Some peer is reached over a wire of this type.
pub struct Wired<W: ?Sized>(PhantomData<W>);
/// All members share memory.
pub enum Near {}
/// They do, and all messages are short.
pub enum NearAndShort {}

impl Known for Anywhere {
    const USES_WIRE: Option<bool> = None;
    type Wire = dyn Wire;
}

impl<W: KnownWire + ?Sized> Known for Wired<W> {
    const USES_WIRE: Option<bool> = Some(true);
    type Wire = W;
}

impl Known for Near {
    const USES_WIRE: Option<bool> = Some(false);
    type Wire = dyn Wire;
}

impl Known for NearAndShort {
    const USES_WIRE: Option<bool> = Some(false);
    const IS_SHORT: bool = true;
    type Wire = dyn Wire;
}

impl KnownWire for dyn Wire {
    #[inline(always)]
    unsafe fn of(channel: &Channel) -> &Self {
        // SAFETY: the caller's promise.
        unsafe { channel.wire().unwrap_unchecked() }
    }
}

impl KnownWire for MpiWire {
    #[inline(always)]
    unsafe fn of(channel: &Channel) -> &Self {
        // SAFETY: the caller's promise.
        unsafe { &*std::ptr::from_ref(<dyn Wire>::of(channel)).cast() }
    }
}
