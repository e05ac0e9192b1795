//! Streaming one rank's file back.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::format::{MAGIC, VERSION, checksum, kind, text};
use crate::{Entry, Error, Header, Problem, Result, Site};

/// The calls in a file, in the order in which they ended. It holds only their names in memory.
pub struct Reader {
    /// Whose file it is.
    pub header: Header,
    path: PathBuf,
    file: BufReader<File>,
    /// The body of the latest frame, its offset, and that of the next.
    body: Vec<u8>,
    offset: u64,
    next_offset: u64,
    operations: Vec<Rc<str>>,
    sites: Vec<Rc<Site>>,
    calls: u64,
    closed: bool,
}

/// An entry, with its names looked up.
#[derive(Clone, Debug)]
pub struct Call {
    /// Its numbers.
    pub entry: Entry,
    /// The collective, with its type and op.
    pub operation: Rc<str>,
    /// Where the program made it.
    pub site: Rc<Site>,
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
        match version.try_into().map(u32::from_le_bytes) {
            _ if !MAGIC.starts_with(magic) => return Err(Problem::Foreign),
            Ok(VERSION) => {}
            Ok(version) => return Err(Problem::Version(version)),
            Err(_) => return Err(Problem::Headless),
        }
        let mut reader = Self {
            header: Header::default(),
            path: path.into(),
            file,
            body: Vec::new(),
            offset: 0,
            next_offset,
            operations: Vec::new(),
            sites: Vec::new(),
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
                kind::OPERATION => self.operations.push(text(payload).into()),
                kind::SITE => self.sites.push(Site::decode(payload).ok_or(damage)?.into()),
                kind::END => self.closed = true,
                _ => return Err(damage),
            }
        }
        Ok(None)
    }

    fn resolve(&self, payload: &[u8]) -> Option<Call> {
        let entry: Entry = bytemuck::try_pod_read_unaligned(payload).ok()?;
        let operation = Rc::clone(self.operations.get(entry.operation as usize)?);
        let site = Rc::clone(self.sites.get(entry.site as usize)?);
        Some(Call { entry, operation, site, position: self.calls })
    }

    /// Reads a frame into `body`, and gives its kind, unless the file ends first.
    fn next_frame(&mut self) -> Result<Option<u8>, Problem> {
        let (mut lengths, mut sum) = ([[0; 2]; 2], [0; 4]);
        self.offset = self.next_offset;
        if !fill(&mut self.file, lengths.as_flattened_mut())? {
            return Ok(None);
        }
        self.closed = false;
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
}

impl Call {
    /// Whether it combines data, and does not only move it.
    pub fn is_reduction(&self) -> bool {
        let collective = self.operation.split(' ').next().unwrap_or_default().to_lowercase();
        collective.contains("reduce") || collective.contains("scan")
    }

    /// Whether it is a non-blocking MPI call that had an output, and was recorded by a release that left those out.
    pub fn lacks_output(&self) -> bool {
        let with_output =
            ["MPI_Iallreduce", "MPI_Iallgather", "MPI_Ibcast", "MPI_Isca", "MPI_Ireduce_scatter"];
        let is_empty =
            self.entry.count > 0 && self.entry.output == crate::Digest::default().value();
        is_empty && with_output.iter().any(|name| self.operation.starts_with(name))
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
