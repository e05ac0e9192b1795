use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use record::{Data, Entry, Header, Journal};
use ringfold::{Communicator, InPlace, Op, Operation, Settings};
use tempfile::TempDir;

use crate::{RINGFOLD, command, output, refused, ringfold};

const SUM: &str = "MPI_Allreduce MPI_DOUBLE MPI_SUM";
const TIMER: &str = "MPI_Allreduce MPI_DOUBLE MPI_MAX";
/// Stands for an output that is not recorded.
const LEFT_OUT: u64 = u64::MAX;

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
            for digests in (0..5).map(|call| digests(rank, call)) {
                world.end(world.begin("sum", 1, None).unwrap(), digests.map(Data::from));
            }
            world.close();
        }
    }

    /// Writes one rank's calls: an operation, an input and an output. Broadcasts have a site of their own, and so have
    /// the reductions of times. It runs on a thread, so that stacks do not depend on the caller.
    fn script(&self, name: &str, engine: &str, calls: &[(&str, u64, u64)]) {
        #[inline(never)]
        fn broadcast(journal: &Journal) -> Entry {
            journal.begin("MPI_Bcast", 1, Some(0)).unwrap()
        }
        #[inline(never)]
        fn timer(journal: &Journal) -> Entry {
            journal.begin(TIMER, 2, None).unwrap()
        }
        let header = Header { rank: 0, ranks: 1, engine: engine.into() };
        let world = Journal::root(&self.path(name), "mpi", header).unwrap();
        let write = |&(operation, input, output): &(&str, u64, u64)| {
            let entry = match operation {
                "MPI_Bcast" => broadcast(&world),
                TIMER => timer(&world),
                _ => world.begin(operation, 1, None).unwrap(),
            };
            let output = Data { digest: (output != LEFT_OUT).then_some(output), ..Data::default() };
            world.end(entry, [input.into(), output]);
        };
        std::thread::scope(|scope| _ = scope.spawn(|| calls.iter().for_each(write)));
        world.close();
    }

    /// Records a job whose ranks are threads.
    fn run(&self, name: &str, ranks: usize, program: impl Fn(Communicator) + Sync) {
        let settings = Settings { record: Some(self.path(name)), ..Settings::default() };
        std::thread::scope(|scope| {
            for world in Communicator::threads(ranks, &settings).unwrap() {
                scope.spawn(|| program(world));
            }
        });
    }

    fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_slice(&self.diff(arguments).arg("--json").output().unwrap().stdout)
            .unwrap()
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
        desk.run(name, 4, |world| simulate(world, name == "flip"));
    }
    assert!(output(&mut desk.diff("a b")).contains("32 calls on 4 ranks"));
    let words = [
        "call 5 of rank 3",
        "(cli::diff::simulate)",
        "on rank 3\n",
        "outputs differ on ranks 2-3\n",
        "input[5] is 96.0 in a and 96.00000001490116 in flip, 1048576 ulps apart",
        "tests/cli/diff.rs:",
        "Differences spread",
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
    differs(&mut desk.diff("a junk"), &["1 of 2 calls", "No reduction differs.", "may be a timer"]);
    let advice = report("a junk");
    output(desk.diff("a junk --ignore").arg(advice.split('\'').nth(1).unwrap()));
    assert!(!report("a net").contains("--ignore"));
    differs(&mut desk.diff("a spread"), &["call 3 of rank 0"]);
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
fn a_timer_hides_neither_a_spreading_difference_nor_the_collectives() {
    let desk = Desk::new();
    // From the third sum on, inputs and outputs take these digests.
    for (time, (name, third, later)) in (0..).zip([
        ("a", [0, 0], 0),
        ("again", [0, 0], 0),
        ("b", [0, 0], 0),
        ("state", [1, 1], 1),
        ("vendor", [0, 1], 0),
    ]) {
        let (timer, same, late) = ((TIMER, time, time), (SUM, 0, 0), (SUM, later, later));
        desk.script(name, "", &[timer, same, same, timer, (SUM, third[0], third[1]), late, late]);
    }
    let lead = |arguments| {
        let lead = &desk.json(arguments)["lead"];
        format!("{} {} {}", lead["calls"][0]["number"], lead["verdict"], lead["spreads"])
    };
    assert_eq!(lead("a b"), r#"1 "isolated" false"#);
    assert_eq!(lead("a state"), r#"5 "inputs" true"#);
    assert_eq!(lead("a vendor"), r#"5 "collective" false"#);
    assert_eq!(lead("a state --baseline again"), r#"5 "inputs" true"#);
    assert!(output(&mut desk.diff("a b --baseline again")).contains("in the baseline too"));
    assert_eq!(desk.json("a b --baseline again")["sites"][0]["excuse"], "baseline");
}

#[test]
fn timers_are_no_sign_of_the_state() {
    let desk = Desk::new();
    for (name, time, sum) in [("a", 0, 0), ("b", 1, 0), ("vendor", 2, 1)] {
        // The clock starts at zero, and the sums take their inputs from each other.
        let step = |step: u64| {
            [
                (TIMER, step * time, step * time),
                (TIMER, step * time, step * time),
                (SUM, step * sum, sum),
            ]
        };
        desk.script(
            name,
            "",
            &Vec::from_iter([(TIMER, time / 2, time / 2)].into_iter().chain((0..4).flat_map(step))),
        );
    }
    assert_eq!(desk.json("a b")["lead"]["verdict"], "isolated");
    assert_eq!(desk.json("a vendor")["lead"]["verdict"], "collective");
}

#[test]
fn a_baseline_that_was_killed_excuses_nothing_for_that() {
    let desk = Desk::new();
    for (name, sum) in [("a", 0), ("killed", 0), ("b", 1)] {
        desk.script(name, "", &[(SUM, 0, 0), (SUM, sum, sum)]);
    }
    let file = fs::File::options().write(true).open(desk.path("killed/mpi-0.record")).unwrap();
    file.set_len(file.metadata().unwrap().len() - 30).unwrap();
    differs(
        &mut desk.diff("a b --baseline killed"),
        &["killed/mpi-0.record is cut short", "call 2 of"],
    );
}

#[test]
fn the_limits_of_a_comparison_are_stated() {
    let desk = Desk::new();
    for (name, engine, first, sum) in [
        ("a", "one", 0, [0, 0]),
        ("old", "one", LEFT_OUT, [0, 0]),
        ("after", "one", LEFT_OUT, [1, 1]),
        ("other", "another", 0, [0, 1]),
    ] {
        desk.script(name, engine, &[("MPI_Iallreduce", 0, first), (SUM, sum[0], sum[1])]);
    }
    fs::write(desk.path("a/._mpi-0.record"), "Mac OS X").unwrap();
    assert!(output(&mut desk.diff("a old")).contains("output of 1 call is not compared"));
    differs(&mut desk.diff("a after"), &["follows a call whose output was not compared"]);
    differs(&mut desk.diff("a other"), &["ran on another", "sum in different orders"]);
}

/// Sums the same terms on any number of ranks: exactly, and then perhaps as most programs do.
#[inline(never)]
fn sum_terms(mut world: Communicator, rounds: bool) {
    let own = (1..1000).skip(world.rank()).step_by(world.size());
    let terms = Vec::from_iter(own.map(|index| -1.0 / f64::from(index)));
    world.sum(&terms).unwrap();
    if rounds {
        world.all_reduce_in_place(&mut [1.0], Op::Sum).unwrap();
        (0..world.size()).for_each(|_| world.all_reduce_in_place(&mut [7], Op::Max).unwrap());
        world.all_reduce_in_place(&mut [terms.iter().sum::<f64>()], Op::Sum).unwrap();
    }
}

#[test]
fn jobs_of_different_sizes_are_compared_by_their_totals() {
    let desk = Desk::new();
    for (name, ranks) in [("exact2", 2), ("exact3", 3), ("plain2", 2), ("plain3", 3)] {
        desk.run(name, ranks, |world| sum_terms(world, name.starts_with("plain")));
    }
    assert!(
        output(&mut desk.diff("exact2 exact3")).contains("1 whole-job reduction of 2 and of 3")
    );
    let words =
        ["call 5 of rank 0", "sum_terms", "apart", "depend on the split", "1 such reduction"];
    differs(&mut desk.diff("plain2 plain3"), &words);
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
    refused(
        &mut desk.diff("a b --baseline larger"),
        &["a/mpi-0.record", "larger/mpi-0.record", "had 3"],
    );
    refused(&mut desk.diff("a larger"), &["larger: its job had another size"]);
    refused(&mut desk.diff("a empty"), &["empty: no record"]);
    refused(&mut desk.diff("absent a"), &["absent"]);
    refused(&mut desk.diff("a b --ignore-file timers"), &["timers"]);

    let file = desk.path("b/mpi-1.record");
    let (good, other) = (fs::read(&file).unwrap(), fs::read(desk.path("b/mpi-0.record")).unwrap());
    let changed = |at: usize| [&good[..at], &[!good[at]], &good[at + 1..]].concat();
    for (bytes, problem) in [
        (b"a log of some other program".to_vec(), "not a file of a ringfold record"),
        (vec![], "before its header"),
        (changed(12), "version 253"),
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
fn records_of_each_version_open_and_compare_with_the_others() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../record/tests");
    let diff = |names: &str| {
        let mut command = ringfold(&format!("diff {names}"));
        command.current_dir(&samples);
        command
    };
    let words = ["54 calls", "call 14 of rank 2", "MPI_Allreduce MPI_DOUBLE MPI_SUM, count 100"];
    differs(&mut diff("version-1/plain version-1/flipped"), &words);
    differs(&mut diff("version-2/plain version-1/flipped"), &words);
    assert!(output(&mut diff("version-1/plain version-2/plain")).contains("agree: 54 calls"));
}
