//! The committed man pages and shell completions are what the command's own help generates. `UPDATE=1` rewrites them.

use std::path::Path;
use std::{env, fs};

use clap::CommandFactory;
use clap_complete::Shell;

#[test]
fn generated_files_are_current() {
    let fresh = tempfile::tempdir().unwrap();
    let command = || crate::Command::command().disable_help_subcommand(true);
    clap_mangen::generate_to(command(), fresh.path()).unwrap();
    for shell in [Shell::Bash, Shell::Fish, Shell::Zsh] {
        clap_complete::generate_to(shell, &mut command(), "ringfold", fresh.path()).unwrap();
    }
    for file in fs::read_dir(fresh.path()).unwrap().map(Result::unwrap) {
        let (path, text) =
            (Path::new("packaging").join(file.file_name()), fs::read(file.path()).unwrap());
        if env::var_os("UPDATE").is_some() {
            fs::write(&path, &text).unwrap();
        }
        let cure = "run: UPDATE=1 cargo test -p ringfold-cli generated";
        assert!(fs::read(&path).is_ok_and(|it| it == text), "{} is stale; {cure}", path.display());
    }
}
