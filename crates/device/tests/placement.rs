//! Placed arrays. Those on real GPUs take `cargo test -p ringfold-device --test placement -- --ignored`.

use std::ffi::c_int;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cartesian::{Partition, Spread};
use cudarc::driver::{CudaContext, result, sys};
use device::placement::{self, PlacedArray, PlacementError, Score};

#[test]
fn every_place_needs_a_gpu() {
    assert_eq!(
        PlacedArray::<u8>::zeroed(&line(3, 9), &[0, 0]).unwrap_err().to_string(),
        "there are 2 ordinals of GPUs, but the partition needs 3"
    );
}

#[test]
fn a_missing_driver_or_gpu_is_named() {
    let gpu = usize::MAX;
    let expected = match placement::gpu_count() {
        Ok(count) => PlacementError::NoSuchGpu { gpu, count },
        Err(_) => PlacementError::NoDriver,
    };
    assert_eq!(PlacedArray::<u8>::zeroed(&line(1, 9), &[gpu]).unwrap_err(), expected);
}

#[test]
#[ignore = "needs a GPU"]
fn pages_lie_where_the_score_says_and_hold_their_elements() {
    let _turn = turn();
    for spread in [Spread::Blocked(0), Spread::Cyclic(0), Spread::BlockCyclic { axis: 0, block: 7 }]
    {
        let dimensions = [(41, spread), (100_003, Spread::Blocked(1))];
        let partition = Partition::new("3.2".parse().unwrap(), &dimensions).unwrap();
        let gpus = round_robin(6);
        let mut array = PlacedArray::<[u32; 3]>::zeroed(&partition, &gpus).unwrap();
        let page_bytes = placement::page_bytes(&gpus).unwrap();
        let score = Score::of(&partition, 12, page_bytes).unwrap();
        assert_eq!(array.page_bytes(), page_bytes);
        assert_eq!(array.allocations().len(), score.allocations());

        let mut bytes_per_place = [0; 6];
        for allocation in array.allocations() {
            for offset in allocation.bytes.clone().step_by(page_bytes) {
                let page = array.device_ptr().addr() + offset;
                assert_eq!(gpu_at(page), Some(gpus[allocation.place]));
                bytes_per_place[allocation.place] += page_bytes.min(score.total_bytes() - offset);
            }
        }
        assert_eq!(bytes_per_place, score.bytes_per_place());

        assert!(array.to_vec().unwrap().iter().all(|&element| element == [0; 3]));
        let elements = Vec::from_iter((0..array.len() as u32).map(|index| [index, !index, 1]));
        array.copy_from_slice(&elements).unwrap();
        assert!(array.to_vec().unwrap() == elements);
        assert!(matches!(
            array.copy_from_slice(&elements[1..]),
            Err(PlacementError::Length { .. })
        ));
    }
    assert_eq!(result::ctx::get_current(), Ok(None), "the thread's context has changed");
}

#[test]
#[ignore = "needs a GPU"]
fn dropping_frees_every_page() {
    let (_turn, gpu) = (turn(), first_gpu());
    let free_before = free_bytes(&gpu);
    let array = PlacedArray::<u8>::zeroed(&line(5, 1 << 30), &[0; 5]).unwrap();
    assert!(free_bytes(&gpu) <= free_before - (1 << 30));
    let pages = (0..array.len()).step_by(array.page_bytes());
    let pages = Vec::from_iter(pages.map(|offset| array.device_ptr().addr() + offset));
    drop(array);
    assert_eq!(free_bytes(&gpu), free_before);
    assert!(pages.into_iter().all(|page| gpu_at(page).is_none()));
}

#[test]
#[ignore = "needs a GPU"]
fn running_out_of_memory_halfway_leaves_nothing_behind() {
    let (_turn, gpu) = (turn(), first_gpu());
    let free_before = free_bytes(&gpu);
    let bytes = (2 * free_before).next_power_of_two();
    let refusal = PlacedArray::<u8>::zeroed(&line(8, bytes), &[0; 8]).unwrap_err();
    assert_eq!(refusal, PlacementError::OutOfMemory { gpu: 0, bytes });
    assert_eq!(free_bytes(&gpu), free_before);
}

#[test]
#[ignore = "needs a GPU"]
fn an_empty_array_has_no_pages() {
    let _turn = turn();
    let mut array = PlacedArray::<u8>::zeroed(&line(2, 0), &[0, 0]).unwrap();
    assert!(array.is_empty() && array.allocations().is_empty());
    assert_eq!((array.copy_from_slice(&[]), array.to_vec()), (Ok(()), Ok(Vec::new())));
}

/// Tests take turns, since some of them watch the free memory.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn line(places: usize, elements: usize) -> Partition {
    Partition::blocked(places.to_string().parse().unwrap(), &[elements]).unwrap()
}

fn round_robin(places: usize) -> Vec<usize> {
    (0..placement::gpu_count().unwrap()).cycle().take(places).collect()
}

/// With whatever the driver sets up for its first array, and then keeps.
fn first_gpu() -> Arc<CudaContext> {
    let gpu = CudaContext::new(0).unwrap();
    PlacedArray::<u8>::zeroed(&line(1, 1), &[0]).unwrap();
    gpu
}

fn free_bytes(gpu: &CudaContext) -> usize {
    gpu.bind_to_thread().unwrap();
    result::mem_get_info().unwrap().0
}

/// The GPU whose memory is mapped at an address.
fn gpu_at(address: usize) -> Option<usize> {
    let mut ordinal: c_int = -1;
    let name = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
    // SAFETY: it stores an integer, and only looks the address up.
    let code = unsafe { sys::cuPointerGetAttribute((&raw mut ordinal).cast(), name, address as _) };
    code.result().ok().and(ordinal.try_into().ok())
}
