use crate::{output, refused, ringfold};

#[test]
fn the_default_run_covers_every_rule_and_collective() {
    let report = output(&mut ringfold("check"));
    // Twelve collectives, the five that reduce under each later rule, and sub-grids under all.
    let passed = report.lines().filter(|line| line.ends_with(" ok")).count();
    assert_eq!(passed, 16 + 2 * 5 + 3, "{report}");
}

#[test]
fn a_grid_has_three_spellings() {
    let check = |procs| output(&mut ringfold(&format!("check -d f32 -e 4K --procs {procs}")));
    let dotted = check("1.1.2.2");
    assert!(dotted.starts_with("ranks 4, procs 1.1.2.2,"), "{dotted}");
    assert_eq!([check("1x1x2x2"), check("1,1,2,2")], [dotted.clone(), dotted]);
}

#[test]
fn flags_override_variables() {
    let check = |flags| {
        output(ringfold(&format!("check -d c64 -e 4K {flags}")).env("RINGFOLD_PROCS", "2.2"))
    };
    assert!(check("").starts_with("ranks 4, procs 2.2,"));
    assert!(check("--procs flat --ranks 9").starts_with("ranks 9, procs 9,"));
    assert!(!check("--sum relay").contains("ordered"));
}

#[test]
fn exact_sums_short_floats() {
    for command in ["check -e 1K", "bench -b 1K -e 1K -n 1 -w 0"] {
        output(&mut ringfold(&format!("{command} --ranks 3 --sum exact -o sum -d f16,bf16")));
    }
}

#[test]
fn one_rank_is_a_job() {
    output(&mut ringfold("check --ranks 1 -e 16K"));
}

/// A machine without a driver gives one message, and one with its GPUs hidden gives another.
#[test]
fn device_without_a_gpu_is_explained() {
    for command in ["check --device", "bench --device"] {
        let words = ["--device finds no", "leave --device out"];
        refused(ringfold(command).env("CUDA_VISIBLE_DEVICES", ""), &words);
    }
}

#[test]
fn bad_input_is_named() {
    refused(&mut ringfold("check --procs 2..3"), &["2..3", "1.1.2.2"]);
    refused(&mut ringfold("check --procs 2.0"), &["2.0", "at least 1"]);
    refused(&mut ringfold("check -e 900T"), &["memory"]);
    refused(ringfold("check").env("RINGFOLD_SUM", "fast"), &["RINGFOLD_SUM", "fast", "ordered"]);
}
