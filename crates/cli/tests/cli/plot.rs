use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{command, output, refused, ringfold};

fn bench(arguments: &str, file: &Path) -> Command {
    let mut command = ringfold(&format!("bench --ranks 2 -n 1 -w 0 {arguments} --plot"));
    command.arg(file);
    command
}

#[test]
fn each_call_has_two_charts() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("a <plot>.svg");
    for sizes in ["-b 0 -e 4K", "-b 4K -e 4K"] {
        let calls = "--collective all-reduce,barrier,broadcast,allreduce -d f32,f64,float";
        output(&mut bench(&format!("{calls} {sizes}"), &file));
        let svg = fs::read_to_string(&file).unwrap();
        assert_eq!(["latency (", "bandwidth ("].map(|title| svg.matches(title).count()), [4, 4]);
        assert!(["on 2 ranks", "4 KiB", "f32 sum"].iter().all(|text| svg.contains(text)), "{svg}");
        assert!(!svg.contains("vendor") && svg.trim_end().ends_with("</svg>"), "{svg}");
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn a_plot_that_cannot_be_made_is_refused_first() {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("directory.svg")).unwrap();
    output(command("mkfifo", "").arg(directory.path().join("pipe.svg")));
    let cases = [
        ("", "plot.png", "ends in .svg"),
        ("", "missing/plot.svg", "missing/plot.svg"),
        ("", "directory.svg", "cannot write"),
        ("", "pipe.svg", "not a regular file"),
        ("-b 0 -e 0", "plot.svg", "0 bytes"),
        ("-d all -o all", "plot.svg", "fewer"),
    ];
    for (arguments, name, word) in cases {
        refused(&mut bench(arguments, &directory.path().join(name)), &[word]);
    }
}

#[test]
fn a_failed_run_changes_no_file() {
    let directory = tempfile::tempdir().unwrap();
    let [old, new] = ["old.svg", "new.svg"].map(|name| directory.path().join(name));
    fs::write(&old, "earlier").unwrap();
    for file in [&old, &new] {
        let (_, closed) = std::io::pipe().unwrap();
        assert!(!bench("-e 8", file).stdout(closed).status().unwrap().success());
    }
    assert_eq!(fs::read_to_string(old).unwrap(), "earlier");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}
