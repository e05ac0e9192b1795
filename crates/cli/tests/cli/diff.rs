use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use record::{Entry, Header, Journal};
use ringfold::{Communicator, InPlace, Op, Operation, Settings};
use tempfile::TempDir;

use crate::{RINGFOLD, command, output, refused, ringfold};

/// A directory for records.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes five calls on each rank, whose input and output are `digests` of the rank and call.
    fn write(&self, name: &str, ranks: u32, digests: impl Fn(u32, u32) -> [u64; 2]) {
        for rank in 0..ranks {
            let header = Header { rank, ranks, ..Header::default() };
            let world = Journal::root(&self.path(name), "mpi", header).unwrap().child(0..ranks);
            for [input, output] in (0..5).map(|call| digests(rank, call)) {
                world.end(world.begin(format_args!("sum"), 1, None).unwrap(), input, output);
            }
            world.close();
        }
    }

    /// Writes one rank's calls: an operation, an input and an output. Broadcasts have their own site.
    fn script(&self, name: &str, engine: &str, calls: &[(&str, u64, u64)]) {
        #[inline(never)]
        fn broadcast(journal: &Journal) -> Entry {
            journal.begin(format_args!("MPI_Bcast"), 1, Some(0)).unwrap()
        }
        let header = Header { rank: 0, ranks: 1, engine: engine.into() };
        let world = Journal::root(&self.path(name), "mpi", header).unwrap();
        for &(operation, input, output) in calls {
            let entry = match operation {
                "MPI_Bcast" => broadcast(&world),
                _ => world.begin(format_args!("{operation}"), 1, None).unwrap(),
            };
            world.end(entry, input, output);
        }
        world.close();
    }

    fn diff(&self, arguments: &str) -> Command {
        let mut command = ringfold(&format!("diff {arguments}"));
        command.current_dir(&self.0);
        command
    }
}

/// Demands status 1, and a report that holds each of `words`.
#[track_caller]
fn differs(command: &mut Command, words: &[&str]) {
    let output = command.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert!(words.iter().all(|word| report.contains(word)), "{report}");
}

#[inline(never)]
fn simulate(mut world: Communicator, flip: bool) {
    let mut half = world.split(Some(world.rank() as u32 / 2), 0).unwrap().unwrap();
    let mut values = vec![world.rank() as f64; 8];
    for step in 0..4 {
        let flipped = flip && (step, world.rank()) == (2, 3);
        values[5] = f64::from_bits(values[5].to_bits() ^ u64::from(flipped) << 20);
        half.all_reduce_in_place(&mut values, Op::Sum).unwrap();
        let request = world.start(values, |values| Operation::all_reduce(InPlace, values, Op::Sum));
        values = request.unwrap().wait().unwrap();
    }
}

#[test]
fn a_flipped_bit_is_traced_through_the_api() {
    let desk = Desk::new();
    for name in ["a", "b", "flip"] {
        let settings = Settings { record: Some(desk.path(name)), ..Settings::default() };
        std::thread::scope(|scope| {
            for world in Communicator::threads(4, &settings).unwrap() {
                scope.spawn(move || simulate(world, name == "flip"));
            }
        });
    }
    assert!(output(&mut desk.diff("a b")).contains("32 calls on 4 ranks"));
    let words = [
        "call 5 of rank 3",
        "(cli::diff::simulate)",
        "on rank 3\n",
        "outputs differ on ranks 2-3\n",
    ];
    differs(&mut desk.diff("a flip"), &words);
    output(&mut desk.diff("a flip --ignore simulate"));
}

#[test]
fn the_verdict_weighs_the_inputs_of_all_ranks() {
    let desk = Desk::new();
    desk.write("a", 3, |_, _| [0, 0]);
    desk.write("input", 3, |rank, call| [((rank, call) == (2, 3)).into(), (call == 3).into()]);
    desk.write("output", 3, |rank, call| [(call > 3).into(), ((rank, call) == (1, 3)).into()]);
    differs(&mut desk.diff("a input"), &["call 4 of rank 2", "inputs already differed"]);
    differs(&mut desk.diff("a output"), &["call 4 of rank 1", "Equal inputs gave other outputs"]);
}

#[test]
fn junk_that_reaches_no_reduction_is_pointed_out() {
    let desk = Desk::new();
    for (name, given, got, sum) in
        [("a", 0, 0, 0), ("junk", 1, 1, 0), ("spread", 1, 1, 1), ("net", 0, 1, 0)]
    {
        desk.script(
            name,
            "",
            &[("MPI_Bcast", 0, 0), ("MPI_Bcast", given, got), ("MPI_Scan", sum, sum)],
        );
    }
    let report =
        |arguments| String::from_utf8(desk.diff(arguments).output().unwrap().stdout).unwrap();
    differs(&mut desk.diff("a junk"), &["1 of 2 calls", "No reduction differs;"]);
    let advice = report("a junk");
    output(desk.diff("a junk --ignore").arg(advice.split('\'').nth(1).unwrap()));
    assert!(!report("a spread").contains("--ignore") && !report("a net").contains("--ignore"));
}

#[test]
fn an_ignored_site_does_not_excuse_another_call() {
    let desk = Desk::new();
    desk.script("a", "", &[("MPI_Bcast", 0, 0)]);
    desk.script("b", "", &[("MPI_Scan", 0, 0)]);
    for order in ["a b", "b a"] {
        differs(desk.diff(order).arg("--ignore=broadcast"), &["made different calls"]);
    }
}

#[test]
fn the_limits_of_a_comparison_are_stated() {
    let desk = Desk::new();
    for (name, engine, sum) in [("a", "one", 0), ("b", "one", 0), ("other", "another", 1)] {
        let none = record::Digest::default().value();
        desk.script(
            name,
            engine,
            &[("MPI_Iallreduce", 0, none), ("MPI_Iallreduce", 0, 0), ("MPI_Allreduce", 0, sum)],
        );
    }
    fs::write(desk.path("a/._mpi-0.record"), "Mac OS X").unwrap();
    assert!(output(&mut desk.diff("a b")).contains("Of 1 non-blocking call only the input"));
    differs(&mut desk.diff("a other"), &["ran on another", "sum in different orders"]);
}

#[test]
fn ranks_may_outnumber_open_files() {
    let desk = Desk::new();
    ["a", "b"].into_iter().for_each(|name| desk.write(name, 40, |_, _| [0, 0]));
    let script = ["ulimit -n 16 && exec \"$0\" diff a b", RINGFOLD];
    output(command("sh", "-c").args(script).current_dir(&desk.0));
}

#[test]
fn bad_records_are_named() {
    let desk = Desk::new();
    for (name, ranks) in [("a", 2), ("b", 2), ("larger", 3)] {
        desk.write(name, ranks, |_, _| [0, 0]);
    }
    fs::create_dir(desk.path("empty")).unwrap();
    refused(&mut desk.diff("a larger"), &["a/mpi-0.record", "larger/mpi-0.record", "had 3"]);
    refused(&mut desk.diff("a empty"), &["empty: no record"]);
    refused(&mut desk.diff("absent a"), &["absent"]);
    refused(&mut desk.diff("a b --ignore-file timers"), &["timers"]);

    let file = desk.path("b/mpi-1.record");
    let (good, other) = (fs::read(&file).unwrap(), fs::read(desk.path("b/mpi-0.record")).unwrap());
    let changed = |at: usize| [&good[..at], &[!good[at]], &good[at + 1..]].concat();
    for (bytes, problem) in [
        (b"a log of some other program".to_vec(), "not a file of a ringfold record"),
        (vec![], "before its header"),
        (changed(12), "version 254"),
        (changed(good.len() - 30), "damaged at byte"),
        (other, "from rank 0"),
    ] {
        fs::write(&file, bytes).unwrap();
        refused(&mut desk.diff("a b"), &["b/mpi-1.record", problem]);
    }
    fs::write(&file, &good[..good.len() - 30]).unwrap();
    differs(&mut desk.diff("a b"), &["b/mpi-1.record is cut short after 4", "only in a on rank 1"]);
    fs::remove_file(&file).unwrap();
    refused(&mut desk.diff("a b"), &["b/mpi-1.record"]);
}

#[test]
fn an_ignore_file_may_be_utf_16() {
    let desk = Desk::new();
    desk.write("a", 1, |_, _| [0, 0]);
    desk.write("b", 1, |_, _| [1, 1]);
    let text = "\u{feff}# all\r\n*\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    fs::write(desk.path("sites"), Vec::from_iter(text)).unwrap();
    assert!(output(&mut desk.diff("a b --ignore-file sites")).contains("Ignored sites"));
}

#[test]
fn records_of_version_1_still_open() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../record/tests/version-1");
    let words = ["54 calls", "call 14 of rank 2", "MPI_Allreduce MPI_DOUBLE MPI_SUM, count 100"];
    differs(ringfold("diff plain flipped").current_dir(samples), &words);
}
