//! This uses up a process's allowance of shared files, so it has a process to itself.

use transport::{Layout, Region};

#[test]
fn a_process_holds_a_bounded_number_of_shared_files() {
    let create = || Region::create(Layout::of_processes(1, 5 << 20).unwrap(), []);
    let mut regions = Vec::from_iter((0..100).map_while(|_| create().ok()));
    assert_eq!(regions.len(), 64);
    regions.pop();
    assert!(create().is_ok());
}
