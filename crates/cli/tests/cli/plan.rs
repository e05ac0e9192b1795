//! `ringfold plan`. What it asserts of ringfold's own schedules holds under any sensible tuning.

use std::process::Command;

use serde_json::Value;

use crate::{output, refused, ringfold};

fn plan(arguments: &str) -> Command {
    ringfold(&format!("plan {arguments}"))
}

fn json(command: &mut Command) -> Value {
    serde_json::from_str(&output(command.arg("--json"))).unwrap()
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() / expected - 1.0).abs() < 0.01, "{value}, not {expected}");
}

#[test]
fn nested_rings_send_the_least_in_the_fewest_steps() {
    let report = json(&mut plan("--procs 3.6.4.4 --bytes 13M"));
    let bytes = f64::from(13 << 20);
    let schemes = [&report, &report["flat_ring"], &report["grid"]];
    assert_eq!(schemes.map(|scheme| scheme["steps"].as_u64().unwrap()), [18, 574, 26]);
    for (scheme, vectors) in schemes.into_iter().zip([574.0 / 288.0, 574.0 / 288.0, 6.0]) {
        assert_near(&scheme["bytes_sent_per_rank"], vectors * bytes);
        assert_near(&scheme["share_leaving_node"], 1.0);
    }
}

#[test]
fn a_slower_network_gets_fewer_messages() {
    let steps = |network: &str| {
        let call = "plan --json --ranks 256 --ranks-per-node 8 --bytes 4M";
        let report = output(ringfold(call).env("RINGFOLD_NETWORK", network));
        serde_json::from_str::<serde_json::Value>(&report).unwrap()["steps"].as_u64().unwrap()
    };
    assert_eq!(steps("2us,12.5GB/s"), steps(""));
    assert!(steps("20us,12.5GB/s") < steps("") && steps("") < steps("0.5us,12.5GB/s"));
    refused(&mut ringfold("plan --ranks 4 --network fast"), &["\"fast\"", "2us,12.5GB/s"]);
    refused(&mut ringfold("tune"), &["mpirun"]);
}

#[test]
fn the_table_says_what_is_modelled_and_what_is_sampled() {
    let table = output(&mut plan("--mpi 2x3 --ranks-per-node 3 --lattice 8,9"));
    let words = ["flat ring", "Grid's scheme", "halo exchange", "placement", "Times are modelled"];
    assert!(words.iter().all(|word| table.contains(word)), "{table}");
    assert!(!table.contains("estimated"), "{table}");
    let table = output(&mut plan("--ranks 99991 --bytes 4T --collective scan --sum exact"));
    assert!(table.contains("estimated from") && !table.contains("Grid's"), "{table}");
}

#[test]
fn flags_override_variables() {
    let chosen = |arguments| {
        let variables = [("RINGFOLD_PROCS", "2.3"), ("RINGFOLD_SUM", "relay")];
        let report = json(plan(arguments).envs(variables));
        format!("{} {}", report["procs"].as_str().unwrap(), report["sum"].as_str().unwrap())
    };
    assert_eq!(chosen(""), "2.3 relay");
    assert_eq!(chosen("--procs flat --ranks 12 --sum exact"), "12 exact");
    assert_eq!(chosen("--procs auto --ranks 12 --type i32"), "3.2.2 ordered");
}

#[test]
fn the_machine_sets_the_time() {
    let machine = "--latency 10 --bandwidth 0.001 --overhead 1";
    let report = json(&mut plan(&format!("--ranks 2 --bytes 16 {machine}")));
    assert_near(&report["flat_ring"]["modelled_time_us"], 2.0 * 10.0 + 16.0 + 4.0);
}

#[test]
fn a_lattice_has_a_halo_and_a_placement() {
    let lattice = "--lattice 8x64x64 --site-bytes 1K --halo-width 2";
    let report = json(&mut plan(&format!("--procs 4.1.1 --ranks-per-node 2 {lattice}")));
    let (halo, placement) = (&report["lattice"]["halo"], &report["lattice"]["placement"]);
    assert_eq!(halo["bytes_sent_per_rank"], 2 * 2 * 64 * 64 * 1024);
    assert_eq!(halo["share_leaving_node"], 0.5);
    assert_eq!(placement["allocations"], 4);
    assert_eq!(placement["share_on_owner"], 1.0);
}

#[test]
fn mistakes_are_refused_with_their_limits() {
    for (arguments, words) in [
        ("", &["--ranks", "--procs"][..]),
        ("--ranks 0", &["--ranks", "1 to 1048576"]),
        ("--ranks 99999999999999999999", &["--ranks", "1 to 1048576"]),
        ("--ranks 100,000", &["--ranks", "no commas"]),
        ("--procs 2000.2000", &["4000000 ranks", "1048576"]),
        ("--procs 2.3 --ranks 4", &["2.3", "there are 4"]),
        ("--ranks 6 --bytes 2P", &["too long", "1 PiB"]),
        ("--ranks 6 --bytes 99999999999T", &["too large", "1 PiB"]),
        ("--ranks 6 --ranks-per-node 0", &["--ranks-per-node", "1 to"]),
        ("--ranks 6 --bandwidth nan", &["--bandwidth", "0.001 to"]),
        ("--ranks 6 --halo-width 2", &["--lattice"]),
        ("--procs 2.3 --lattice 8..8", &["--lattice", "48.48.48.96"]),
        ("--procs 2.3 --lattice 8.8.8", &["3 dimensions", "has 2"]),
        ("--procs 2.3 --lattice 8.2", &["2 sites", "at least 3"]),
        ("--procs 2.3 --lattice 8.8 --site-bytes 0", &["--site-bytes", "at least 1"]),
        ("--procs 2.3 --lattice 9999999.9999999", &["pages"]),
    ] {
        refused(&mut plan(arguments), words);
    }
}

#[test]
fn only_the_first_rank_of_a_job_prints() {
    let first_of_its_node = |rank| {
        let mut command = plan("");
        command.envs([("PMI_SIZE", "4"), ("PMI_RANK", rank), ("MPI_LOCALRANKID", "0")]);
        command
    };
    assert_eq!(json(&mut first_of_its_node("0"))["ranks"], 4);
    assert_eq!(output(&mut first_of_its_node("2")), "");
}
