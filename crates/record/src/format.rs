//! The bytes of a file: a signature, then frames that each carry their own checksum.
//!
//! Every later release must read what an earlier one wrote. So change nothing here without raising
//! [`VERSION`], keeping the old reader and adding a sample to `tests`.

use std::cmp::Ordering;
use std::fmt;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub const MAGIC: &[u8; 12] = b"ringfold\0rec";
pub const VERSION: u32 = 2;
pub const EXTENSION: &str = "record";

/// What comes before a frame's body, and the most that a frame can have in all.
pub const LENGTH_BYTES: usize = 4;
pub const LONGEST_FRAME: usize = LENGTH_BYTES + u16::MAX as usize + 4;

/// The first byte of a frame's body.
pub mod kind {
    pub const HEADER: u8 = b'H';
    pub const OPERATION: u8 = b'O';
    pub const SITE: u8 = b'S';
    pub const STACK: u8 = b'T';
    pub const CALL: u8 = b'C';
    pub const END: u8 = b'E';
}

/// Whose file it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// Its rank in the job.
    pub rank: u32,
    /// The size of the job.
    pub ranks: u32,
    /// What carried the collectives out, in words.
    pub engine: String,
}

/// Where a program makes a call. Two are equal wherever their modules lay.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// The file name of the executable or library.
    pub module: String,
    /// The address of the call within it, as `addr2line` takes it.
    pub offset: u64,
    /// The calling function, or nothing if that is unknown.
    pub symbol: String,
    /// The module's file.
    pub origin: Origin,
}

/// The file of a module. Version 1 has neither part.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// Where the job found it.
    pub path: String,
    /// Its build ID in hexadecimal, if it has one.
    pub build: String,
}

/// One rank's part in one collective.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    /// The same on all its members, and in every run.
    pub communicator: u64,
    /// The number of earlier entries of that communicator.
    pub sequence: u64,
    /// When the call ended, in nanoseconds since 1970.
    pub time: u64,
    /// The length of the vector or, where each rank has a chunk, of this rank's.
    pub count: u64,
    /// The digests of all that the rank gave and got, or zeros for those that it lacks.
    pub(crate) digests: [u64; 2],
    /// The size of the communicator.
    pub members: u32,
    /// The root's rank in the communicator, or [`NO_ROOT`](Self::NO_ROOT).
    pub root: u32,
    /// The index of its operation among those in the file.
    pub(crate) operation: u32,
    /// The index of its stack among those in the file.
    pub(crate) stack: u32,
}

impl Entry {
    /// The root of a collective that has none.
    pub const NO_ROOT: u32 = u32::MAX;
}

impl Header {
    pub(crate) fn encode(&self) -> Vec<u8> {
        [&self.rank.to_le_bytes(), &self.ranks.to_le_bytes(), self.engine.as_bytes()].concat()
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let (&rank, bytes) = bytes.split_first_chunk()?;
        let (&ranks, engine) = bytes.split_first_chunk()?;
        let [rank, ranks] = [rank, ranks].map(u32::from_le_bytes);
        (rank < ranks).then(|| Self { rank, ranks, engine: text(engine) })
    }
}

impl Site {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let Self { module, offset, symbol, origin: Origin { path, build } } = self;
        // A name is cut, so that the frame has room for the rest.
        let symbol = String::from_iter(symbol.chars().take(4096));
        [
            &offset.to_le_bytes(),
            [module, &symbol, path, build].map(|it| &**it).join("\0").as_bytes(),
        ]
        .concat()
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let (&offset, names) = bytes.split_first_chunk()?;
        let mut names = names.split(|&byte| byte == 0).map(text);
        let (offset, module, symbol) = (u64::from_le_bytes(offset), names.next()?, names.next()?);
        let [path, build] = [(); 2].map(|()| names.next().unwrap_or_default());
        Some(Self { module, offset, symbol, origin: Origin { path, build } })
    }

    /// Stands for code that no file holds, or a stack that cannot be unwound.
    pub(crate) fn unknown() -> Self {
        Self { module: "unknown".into(), ..Self::default() }
    }

    /// `MODULE+0xOFFSET`, as a pattern that matches it: a `?` stands for what would end one.
    pub fn place(&self) -> String {
        format!("{}+{:#x}", self.module.replace([',', '#', '\''], "?"), self.offset)
    }
}

impl Ord for Site {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.offset, &self.module).cmp(&(other.offset, &other.module))
    }
}

impl PartialOrd for Site {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Site {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Site {}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.place())?;
        if self.symbol.is_empty() { Ok(()) } else { write!(f, " ({})", self.symbol) }
    }
}

/// The file of one rank. A series is all the files that one job writes through one front.
pub fn path(directory: &Path, series: &str, rank: u32) -> PathBuf {
    directory.join(format!("{series}-{rank}.{EXTENSION}"))
}

/// Stored text, with a `?` for each character that would break a report's line or drive a terminal.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\t', " ").replace(char::is_control, "?")
}

/// Makes `frame` one that starts at `offset` in its file, with what `fill` appends after its kind. Overlong text is cut.
pub fn make_frame(frame: &mut Vec<u8>, offset: u64, kind: u8, fill: impl FnOnce(&mut Vec<u8>)) {
    frame.clear();
    frame.extend([0, 0, 0, 0, kind]);
    fill(frame);
    let len = u16::try_from(frame.len() - LENGTH_BYTES).unwrap_or(u16::MAX);
    frame.truncate(LENGTH_BYTES + usize::from(len));
    frame[..LENGTH_BYTES].copy_from_slice([len.to_le_bytes(), (!len).to_le_bytes()].as_flattened());
    frame.extend(checksum(&frame[LENGTH_BYTES..], offset));
}

/// The frame's offset is the seed, so that one that has moved counts as damage too.
pub fn checksum(body: &[u8], offset: u64) -> [u8; 4] {
    (xxh3_64_with_seed(body, offset) as u32).to_le_bytes()
}
