//! Files that a release has written. Never change or remake them.

use std::path::Path;

use record::{Data, Digest, Number, Reader, Values};

/// One program's files, by version.
const SAMPLES: [&str; 2] = [
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/version-1/plain/mpi-2.record"),
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/version-2/plain/mpi-2.record"),
];

/// The number of calls in a file, and whether it is whole.
fn read_all(path: &Path) -> record::Result<(u64, bool)> {
    let mut reader = Reader::open(path)?;
    while reader.read()?.is_some() {}
    Ok((reader.calls(), reader.is_whole()))
}

#[test]
fn each_version_keeps_its_meaning() {
    let one = 1.0_f64.to_le_bytes();
    for (version, sample) in (1..).zip(SAMPLES.map(Path::new)) {
        let mut reader = Reader::open(sample).unwrap();
        assert_eq!((reader.version, reader.header.rank, reader.header.ranks), (version, 2, 3));
        let call = std::iter::from_fn(|| reader.read().unwrap()).last().unwrap();
        assert_eq!(call.to_string(), "MPI_Allreduce MPI_DOUBLE MPI_MAX, count 1");
        let callers = Vec::from_iter(call.stack.0.iter().take(2).map(|site| &*site.symbol));
        assert_eq!(callers, ["report_time", "main"][..version as usize]);
        assert_eq!((call.entry.sequence, &*call.stack.0[0].module), (10, "recorded"));
        let values = Values::new(Number::F64, &one).filter(|_| version > 1);
        assert_eq!(call.data[0], Data { values, ..Digest::of(&one).into() });
        assert_eq!(read_all(sample).unwrap(), (18, true));
    }
}

#[test]
fn every_cut_and_every_changed_byte_is_noticed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |bytes: &[u8]| std::fs::write(&file, bytes).map(|()| read_all(file.path())).unwrap();
    for good in SAMPLES.map(|sample| std::fs::read(sample).unwrap()) {
        let mut most = None;
        for at in 0..good.len() {
            let cut = read(&good[..at]).ok();
            assert!(cut >= most && cut.is_none_or(|(_, whole)| !whole), "cut at {at}");
            most = cut;
            let changed = [&good[..at], &[good[at] ^ 1], &good[at + 1..]].concat();
            assert!(read(&changed).is_err(), "byte {at}");
        }
        assert_eq!(most, Some((18, false)));
    }
}

#[test]
fn unused_room_ends_a_file_unless_calls_lie_far_beyond_it() {
    let (good, file) =
        (std::fs::read(SAMPLES[1]).unwrap(), tempfile::NamedTempFile::new().unwrap());
    let read = |parts: &[&[u8]]| {
        std::fs::write(&file, parts.concat()).map(|()| read_all(file.path())).unwrap()
    };
    let ((calls, mark), room) = (good.split_at(good.len() - 9), vec![0; 1 << 17]);
    assert_eq!(read(&[calls, &room]).unwrap(), (18, false));
    assert_eq!(read(&[calls, &[0; 4], &mark[4..], &room]).unwrap(), (18, false));
    assert!(read(&[calls, &room, mark]).is_err());
}
