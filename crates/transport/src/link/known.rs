//! What may be known of a [`Link`](super::Link) when it is compiled.

/// One such piece of knowledge.
pub trait Known {
    /// Whether its channel has a wire, if that is known.
    const USES_WIRE: Option<bool>;
    /// Whether each message is for or from another member, and has no more than
    /// [`PACKET_BYTES`](ring_core::PACKET_BYTES).
    const IS_SHORT: bool = false;
}

/// Nothing.
pub enum Anywhere {}
/// Some peer is reached over the wire.
pub enum Wired {}
/// All members share memory.
pub enum Near {}
/// They do, and all messages are short.
pub enum NearAndShort {}

impl Known for Anywhere {
    const USES_WIRE: Option<bool> = None;
}

impl Known for Wired {
    const USES_WIRE: Option<bool> = Some(true);
}

impl Known for Near {
    const USES_WIRE: Option<bool> = Some(false);
}

impl Known for NearAndShort {
    const USES_WIRE: Option<bool> = Some(false);
    const IS_SHORT: bool = true;
}
