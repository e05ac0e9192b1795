//! Files that a release has written. Never change or remake them.

use std::path::Path;

use record::{Digest, Reader};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/version-1/plain/mpi-2.record");

/// The number of calls in a file, and whether it is whole.
fn read_all(path: &Path) -> record::Result<(u64, bool)> {
    let mut reader = Reader::open(path)?;
    while reader.read()?.is_some() {}
    Ok((reader.calls(), reader.is_whole()))
}

#[test]
fn version_1_keeps_its_meaning() {
    let mut reader = Reader::open(SAMPLE.as_ref()).unwrap();
    assert_eq!((reader.header.rank, reader.header.ranks), (2, 3));
    let call = std::iter::from_fn(|| reader.read().unwrap()).last().unwrap();
    assert_eq!(call.to_string(), "MPI_Allreduce MPI_DOUBLE MPI_MAX, count 1");
    assert_eq!(
        (&*call.stack.site().module, &*call.stack.site().symbol),
        ("recorded", "report_time")
    );
    let mut digest = Digest::default();
    digest.add(&1.0_f64.to_le_bytes());
    assert_eq!((call.entry.sequence, call.data[0].digest), (10, Some(digest.value())));
    assert_eq!(read_all(SAMPLE.as_ref()).unwrap(), (18, true));
}

#[test]
fn every_cut_and_every_changed_byte_is_noticed() {
    let (good, file) = (std::fs::read(SAMPLE).unwrap(), tempfile::NamedTempFile::new().unwrap());
    let read = |bytes: &[u8]| std::fs::write(&file, bytes).map(|()| read_all(file.path())).unwrap();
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
