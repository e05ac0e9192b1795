//! Streaming one rank's file back.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::format::{LONGEST_FRAME, MAGIC, VERSION, checksum, kind, text};
use crate::{Data, Digest, Entry, Error, Header, Operation, Problem, Result, Site, Stack};

/// The calls in a file, in the order in which they ended. It holds only their names in memory.
pub struct Reader {
    /// Whose file it is.
    pub header: Header,
    /// That of its format.
    pub version: u32,
    path: PathBuf,
    file: BufReader<File>,
    /// The body of the latest frame, its offset, and that of the next.
    body: Vec<u8>,
    offset: u64,
    next_offset: u64,
    operations: Vec<Rc<Operation>>,
    sites: Vec<Rc<Site>>,
    stacks: Vec<Rc<Stack>>,
    calls: u64,
    closed: bool,
}

/// An entry, with its names looked up.
#[derive(Clone, Debug)]
pub struct Call {
    /// Its numbers.
    pub entry: Entry,
    /// The collective, with its type and op.
    pub operation: Rc<Operation>,
    /// Where the program made it. Version 1 has one frame.
    pub stack: Rc<Stack>,
    /// What the rank gave, and what it got.
    pub data: [Data; 2],
    /// The number of earlier calls in the file.
    pub position: u64,
}

impl Reader {
    /// Opens a file, and reads its header.
    pub fn open(path: &Path) -> Result<Self> {
        Self::start(path).map_err(|problem| Error::new(path, problem))
    }

    /// The next call. A file that was cut short ends after its last whole one.
    pub fn read(&mut self) -> Result<Option<Call>> {
        self.next_call().map_err(|problem| Error::new(&self.path, problem))
    }

    /// The number of calls read so far.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// Once all is read: whether the file ends with the mark of a job that ended in order.
    pub fn is_whole(&self) -> bool {
        self.closed
    }

    fn start(path: &Path) -> Result<Self, Problem> {
        // Opening a pipe would wait for ever.
        if !path.metadata()?.is_file() {
            return Err(Problem::Foreign);
        }
        let mut file = BufReader::with_capacity(64 << 10, File::open(path)?);
        let mut signature = Vec::new();
        let next_offset = file.by_ref().take(16).read_to_end(&mut signature)? as u64;
        let (magic, version) = signature.split_at(signature.len().min(MAGIC.len()));
        let version = match version.try_into().map(u32::from_le_bytes) {
            _ if !MAGIC.starts_with(magic) => return Err(Problem::Foreign),
            Ok(version @ 1..=VERSION) => version,
            Ok(version) => return Err(Problem::Version(version)),
            Err(_) => return Err(Problem::Headless),
        };
        let mut reader = Self {
            header: Header::default(),
            version,
            path: path.into(),
            file,
            body: Vec::new(),
            offset: 0,
            next_offset,
            operations: Vec::new(),
            sites: Vec::new(),
            stacks: Vec::new(),
            calls: 0,
            closed: false,
        };
        let first = reader.next_frame()?.ok_or(Problem::Headless)?;
        let header = Header::decode(&reader.body[1..]).filter(|_| first == kind::HEADER);
        Ok(Self { header: header.ok_or(Problem::Damaged(reader.offset))?, ..reader })
    }

    fn next_call(&mut self) -> Result<Option<Call>, Problem> {
        while let Some(kind) = self.next_frame()? {
            let (payload, damage) = (&self.body[1..], Problem::Damaged(self.offset));
            match kind {
                kind::CALL => {
                    let call = self.resolve(payload).ok_or(damage)?;
                    self.calls += 1;
                    return Ok(Some(call));
                }
                kind::OPERATION => self.operations.push(Operation::named(text(payload)).into()),
                kind::SITE => match Site::decode(payload).ok_or(damage)?.into() {
                    site if self.version == 1 => self.stacks.push(Stack(vec![site]).into()),
                    site => self.sites.push(site),
                },
                kind::STACK => self.stacks.push(self.stack(payload).ok_or(damage)?.into()),
                kind::END => self.closed = true,
                _ => return Err(damage),
            }
        }
        Ok(None)
    }

    fn stack(&self, payload: &[u8]) -> Option<Stack> {
        let (indices @ [_, ..], []) = payload.as_chunks() else { return None };
        let site = |&index| self.sites.get(u32::from_le_bytes(index) as usize).cloned();
        indices.iter().map(site).collect::<Option<_>>().map(Stack)
    }

    fn resolve(&self, payload: &[u8]) -> Option<Call> {
        let (entry, mut tail) = payload.split_at_checked(size_of::<Entry>())?;
        let entry: Entry = bytemuck::pod_read_unaligned(entry);
        let operation = Rc::clone(self.operations.get(entry.operation as usize)?);
        let stack = Rc::clone(self.stacks.get(entry.stack as usize)?);
        let [input, output] = entry.digests;
        let data = match self.version {
            // Some of its releases digested no bytes for those.
            1 if operation.has_late_output && entry.count > 0 && output == Digest::of(&[]) => {
                [input.into(), Data::default()]
            }
            1 => [input.into(), output.into()],
            _ => [Data::decode(input, &mut tail)?, Data::decode(output, &mut tail)?],
        };
        tail.is_empty().then_some(Call { entry, operation, stack, data, position: self.calls })
    }

    /// Reads a frame into `body`, and gives its kind, unless the file ends first.
    fn next_frame(&mut self) -> Result<Option<u8>, Problem> {
        let (mut lengths, mut sum) = ([[0; 2]; 2], [0; 4]);
        self.offset = self.next_offset;
        if !fill(&mut self.file, lengths.as_flattened_mut())? {
            return Ok(None);
        }
        self.closed = false;
        if lengths == [[0; 2]; 2] && self.version > 1 && self.is_at_unused_room()? {
            return Ok(None);
        }
        // The complement keeps a damaged length from passing for a file that was cut short.
        let [len, complement] = lengths.map(u16::from_le_bytes);
        if len != !complement || len == 0 {
            return Err(Problem::Damaged(self.offset));
        }
        self.body.resize(len.into(), 0);
        if !(fill(&mut self.file, &mut self.body)? && fill(&mut self.file, &mut sum)?) {
            return Ok(None);
        }
        if sum != checksum(&self.body, self.offset) {
            return Err(Problem::Damaged(self.offset));
        }
        self.next_offset += (size_of_val(&lengths) + self.body.len() + sum.len()) as u64;
        Ok(Some(self.body[0]))
    }

    /// Reads on to the end. A killed writer leaves zeros there, after at most one frame that lacks its length.
    fn is_at_unused_room(&mut self) -> io::Result<bool> {
        io::copy(&mut self.file.by_ref().take(LONGEST_FRAME as u64), &mut io::sink())?;
        let other = self.file.by_ref().bytes().find(|byte| !matches!(byte, Ok(0)));
        Ok(other.transpose()?.is_none())
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, count {}", self.operation, self.entry.count)?;
        match self.entry.root {
            Entry::NO_ROOT => Ok(()),
            root => write!(f, ", root {root}"),
        }
    }
}

/// Whether the file had enough left to fill `bytes`.
fn fill(file: &mut impl Read, bytes: &mut [u8]) -> Result<bool, Problem> {
    match file.read_exact(bytes) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}
