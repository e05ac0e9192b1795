use std::process::Stdio;

use serde_json::{Value, json};

use crate::{output, refused, ringfold};

fn report(arguments: &str) -> Value {
    let mut command = ringfold(&format!("bench --json -n 2 -w 0 {arguments}"));
    serde_json::from_str(&output(&mut command)).unwrap()
}

fn sizes(arguments: &str) -> Vec<u64> {
    let report = report(&format!("--ranks 2 {arguments}"));
    let rows = report["results"].as_array().unwrap().iter().filter(|row| row["in_place"] == true);
    rows.map(|row| row["bytes"].as_u64().unwrap()).collect()
}

#[test]
fn sizes_step_as_in_nccl_tests() {
    assert_eq!(sizes("-b 8 -e 4K -f 8"), [8, 64, 512, 4096]);
    assert_eq!(sizes("-b 1K -e 2.5K -i 512"), [1024, 1536, 2048, 2560]);
    assert_eq!(sizes("-b 0 -e 16 -f 2"), [0, 8, 16]);
    assert_eq!(sizes("-b 64KiB -e 64K"), [65536]);
}

#[test]
fn json_describes_the_run() {
    let report = report("--mpi 1x2x3 --sum relay -b 48K -e 48K -d float -o prod");
    let run = ["ranks", "procs", "sum", "transport"].map(|key| report[key].clone());
    assert_eq!(run, [json!(6), json!("1.2.3"), json!("relay"), json!("threads")]);
    let row = &report["results"][0];
    assert_eq!([&row["count"], &row["type"]], [&json!(12288), &json!("f32")]);
    assert!(row["vendor"].is_null() && report["drop_in"].is_null() && row["front"] == "rust_api");
    for contender in ["ringfold", "grid"] {
        let [time, algbw, busbw] = ["time_us", "algbw_gb_s", "busbw_gb_s"]
            .map(|key| row[contender][key].as_f64().unwrap());
        assert!((algbw * time - 49.152).abs() < 1e-9);
        assert!((busbw / algbw - 10.0 / 6.0).abs() < 1e-9);
    }
}

#[test]
fn every_reduction_comes_out_right() {
    for procs in ["1", "3.2"] {
        let report = report(&format!("--procs {procs} -d all -o all -b 40001 -e 40001"));
        for row in report["results"].as_array().unwrap() {
            assert!(row["ringfold"]["wrong"] == 0 && row["grid"]["wrong"] == 0, "{row}");
        }
    }
}

#[test]
fn every_collective_has_the_size_and_bus_bandwidth_of_nccl_tests() {
    let report = report("--ranks 4 --collective all -b 64K -e 64K");
    let rows = report["results"].as_array().unwrap();
    assert_eq!(rows.len(), 13 * 2 + 3);
    for row in rows.iter().filter(|row| row["collective"] != "barrier") {
        let (count, factor) = match row["collective"].as_str().unwrap() {
            "all-reduce" => (8192, 1.5),
            "broadcast" | "reduce" | "scan" | "exclusive-scan" => (8192, 1.0),
            "neighbour-all-to-all" | "neighbour-all-gather" => (2048, 1.0),
            _ => (2048, 0.75),
        };
        let [algbw, busbw] = ["algbw_gb_s", "busbw_gb_s"].map(|key| row["ringfold"][key].as_f64());
        assert!(row["bytes"] == 65536 && row["count"] == count, "{row}");
        assert!((busbw.unwrap() / algbw.unwrap() - factor).abs() < 1e-9, "{row}");
    }
}

#[test]
fn only_results_are_outside_comments() {
    let table = output(&mut ringfold("bench --ranks 3 -b 8 -e 32 -n 1"));
    assert!(["algbw", "busbw", "#wrong", "Grid's scheme"].iter().all(|word| table.contains(word)));
    let rows = table.lines().filter(|line| !line.starts_with('#'));
    assert_eq!(rows.map(|row| row.split_whitespace().count()).collect::<Vec<_>>(), [12; 4]);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = ringfold("bench --ranks 3");
    let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}

#[test]
fn bad_input_is_named() {
    let cases: [(&str, &[&str]); 15] = [
        ("-b lots", &["lots", "64KiB"]),
        ("-b -8", &["-8", "64KiB"]),
        ("-b 1M -e 4K", &["1048576", "4096"]),
        ("-e 900T", &["memory", "sizes below"]),
        ("-i 0", &["-i 0"]),
        ("-e 16M -i 1", &["-i 1", "-f"]),
        ("--collective some-to-some", &["some-to-some", "all-gather"]),
        ("-n 0", &["--iters"]),
        ("-d quad", &["quad", "f64"]),
        ("-d f64 -o bxor", &["f64", "xor", "sum"]),
        ("--ranks 0", &["0 ranks", "from 1"]),
        ("--ranks 99999999999", &["99999999999", "1024"]),
        ("--ranks 5 --procs 2.3", &["2.3", "5"]),
        ("--transport mpi", &["mpirun"]),
        ("--libmpi libmpi.so", &["mpirun"]),
    ];
    for (arguments, words) in cases {
        refused(&mut ringfold(&format!("bench {arguments}")), words);
    }
}
