use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::{RINGFOLD, command, output, refused};

const DROP_IN: &str = "libringfold_mpi.so";

/// An installation whose drop-in is an empty file, which the loader skips with a warning.
struct Prefix {
    path: PathBuf,
    _scratch: TempDir,
}

impl Prefix {
    fn new(name: &str, library_directory: &str) -> Self {
        let scratch = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let path = scratch.path().canonicalize().unwrap().join(name);
        for directory in ["bin", library_directory] {
            fs::create_dir_all(path.join(directory)).unwrap();
        }
        // A copy could still be open for writing in another test's child, and refuse to run.
        fs::hard_link(RINGFOLD, path.join("bin/ringfold")).unwrap();
        fs::write(path.join(library_directory).join(DROP_IN), "").unwrap();
        Self { path, _scratch: scratch }
    }

    fn run(&self, arguments: &str) -> Command {
        command(self.path.join("bin/ringfold"), &format!("run {arguments}"))
    }
}

#[test]
fn the_drop_in_comes_last_and_once() {
    for directory in ["lib", "bin"] {
        let prefix = Prefix::new("prefix", directory);
        let drop_in = prefix.path.join(directory).join(DROP_IN);
        let given = format!("/old/{DROP_IN} libm.so.6::{}:libc.so.6", drop_in.display());
        let preload = output(prefix.run("printenv LD_PRELOAD").env("LD_PRELOAD", given));
        assert_eq!(preload, format!("libm.so.6:libc.so.6:{}\n", drop_in.display()));
    }
}

#[test]
fn a_symbolic_link_leads_to_the_prefix() {
    let prefix = Prefix::new("prefix", "lib");
    let link = prefix.path.with_file_name("link");
    std::os::unix::fs::symlink(prefix.path.join("bin/ringfold"), &link).unwrap();
    assert!(output(&mut command(link, "run env")).contains("prefix/lib"));
}

#[test]
fn flags_become_variables() {
    let names = "RINGFOLD_PROCS RINGFOLD_SUM RINGFOLD_TRANSPORT RINGFOLD_REPORT RINGFOLD_CUDA_AWARE \
 RINGFOLD_STRICT RINGFOLD_CHECKSUM RINGFOLD_TIMEOUT";
    let flags = "--mpi 2x3 --sum RELAY --transport mpi --report --cuda-aware --strict --checksum --timeout 0.5";
    let values =
        output(&mut Prefix::new("prefix", "lib").run(&format!("{flags} printenv {names}")));
    assert_eq!(values, "2.3\nrelay\nmpi\n1\n1\n1\n1\n0.5\n");
}

#[test]
fn the_program_keeps_its_arguments_and_its_status() {
    let prefix = Prefix::new("prefix", "lib");
    assert_eq!(output(&mut prefix.run("echo a --sum b --help")), "a --sum b --help\n");
    assert_eq!(prefix.run("-- sh -c").arg("exit 7").output().unwrap().status.code(), Some(7));
}

#[test]
fn a_path_with_a_space_goes_through_the_search_path() {
    let prefix = Prefix::new("my tools", "lib");
    let values = output(&mut prefix.run("printenv LD_PRELOAD LD_LIBRARY_PATH"));
    assert_eq!(values, format!("{DROP_IN}\n{}/lib\n", prefix.path.display()));
}

#[test]
fn nothing_starts_after_a_mistake() {
    refused(&mut Prefix::new("a:b", "lib").run("env"), &["a:b", "install"]);
    refused(&mut Prefix::new("prefix", "elsewhere").run("env"), &[DROP_IN, "scripts/install"]);
    let prefix = Prefix::new("prefix", "lib");
    refused(&mut prefix.run("--sum fast env"), &["fast", "ordered"]);
    refused(prefix.run("env").env("RINGFOLD_PROCS", "two"), &["RINGFOLD_PROCS", "two"]);
    refused(&mut prefix.run("--timeout -1 env"), &["-1", "above 0"]);
    refused(&mut prefix.run("./absent"), &["./absent"]);
}

#[test]
fn bench_needs_the_drop_in_only_under_a_launcher() {
    let prefix = Prefix::new("prefix", "elsewhere");
    let mut bench = command(prefix.path.join("bin/ringfold"), "bench --ranks 2 -e 8");
    assert!(output(&mut bench).contains("# timed: the Rust API"));
    bench.envs([("PMI_RANK", "0"), ("PMI_SIZE", "2")]);
    refused(&mut bench, &["under a launcher", DROP_IN, "scripts/install"]);
}

#[test]
fn a_record_has_an_absolute_path() {
    let prefix = Prefix::new("prefix", "lib");
    let mut run = prefix.run("--record a --watch printenv RINGFOLD_RECORD RINGFOLD_WATCH");
    assert_eq!(output(run.current_dir("/usr")), "/usr/a\n1\n");
    refused(&mut prefix.run("--watch env"), &["--record DIR"]);
}
