//! Memory is located, copied, shared and freed.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::{env, mem, ptr, thread};

use cudarc::driver::sys;
use device::{Identity, Location, Queue, Shared, Space};

use crate::case::Case;
use crate::gpu::{Gpu, current_context, primary_context};

/// The size of each kind of allocation, which suits virtual memory.
const PAGE: usize = 2 << 20;

#[test]
#[ignore = "needs a GPU"]
fn each_kind_of_memory_is_located_and_shared() {
    let mut gpu = Gpu::new();
    let (driver, context, own) = (gpu.driver, gpu.context, gpu.device.identity());
    let stranger = Identity { process: !own.process, ..own };
    let (mut pageable, mut registered) = (vec![0_u8; PAGE], vec![0_u8; PAGE]);
    cuda!(cuMemHostRegister_v2(registered.as_mut_ptr().cast(), PAGE, 0));
    let (on_device, pinned) = (Location::Device(context), Location::Pinned(context));
    let pool: u64 = cuda!(cuMemAllocAsync(_, PAGE, ptr::null_mut()));
    let managed: u64 =
        cuda!(cuMemAllocManaged(_, PAGE, sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as _));
    for (kind, start, location) in [
        ("plain", gpu.allocate(Space::Device, PAGE), on_device),
        ("pool", pool as _, on_device),
        ("managed", managed as _, Location::Managed(context)),
        ("virtual", virtual_memory(), on_device),
        ("pinned", gpu.allocate(Space::Pinned, PAGE), pinned),
        ("registered", registered.as_mut_ptr(), pinned),
        ("pageable", pageable.as_mut_ptr(), Location::Pageable),
    ] {
        let inside = start.wrapping_add(1001);
        let number = inside as usize;
        let without_context = thread::spawn(move || driver.locate(number as _)).join().unwrap();
        assert_eq!(
            [driver.locate(start), driver.locate(inside), without_context],
            [location; 3],
            "{kind}"
        );

        assert_eq!(
            gpu.device.share(inside, &stranger).map(|shared| shared.offset),
            (kind == "plain").then_some(1001),
            "{kind}"
        );
        let mapped =
            gpu.device.share(inside, &own).and_then(|shared| gpu.device.map(&shared, &own));
        assert_eq!(mapped, (kind != "pageable").then_some(inside), "{kind}");
        if let Some(mapped) = mapped {
            gpu.write(inside, &[1, 2, 3]);
            gpu.double(mapped, 3);
            assert_eq!(gpu.read(inside, 3), [2, 4, 6], "{kind}");
        }
    }
    cuda!(cuMemHostUnregister(registered.as_mut_ptr().cast()));
}

#[test]
#[ignore = "needs a GPU"]
fn a_copy_follows_the_programs_work_and_keeps_its_context() {
    let mut gpu = Gpu::new();
    let (data, pinned) =
        (gpu.allocate(Space::Device, 64 << 20), gpu.allocate(Space::Pinned, 64 << 20));
    let blocking: sys::CUstream = cuda!(cuStreamCreate(_, 0));
    for (value, stream) in [(1, ptr::null_mut()), (2, blocking)] {
        cuda!(cuMemsetD8Async(data as _, value, 64 << 20, stream));
        cuda!(cuMemcpyAsync(pinned as _, data as _, 64 << 20, stream));
        cuda!(cuCtxSetCurrent(ptr::null_mut()));
        assert_eq!(gpu.read(pinned.wrapping_add((64 << 20) - 1), 1), [value]);
        let current: sys::CUcontext = cuda!(cuCtxGetCurrent(_));
        assert!(current.is_null());
        cuda!(cuCtxSetCurrent(gpu.context.handle as _));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn another_process_maps_an_interior_address() {
    const NAME: &str = "another_process_maps_an_interior_address";
    let mut gpu = Gpu::new();
    let own = gpu.device.identity();
    if env::var_os(NAME).is_some() {
        let mut message = Vec::new();
        std::io::stdin().read_to_end(&mut message).unwrap();
        let (owner, shared) = message.split_at(size_of::<Identity>());
        let (owner, shared): (Identity, Shared) =
            (bytemuck::pod_read_unaligned(owner), bytemuck::pod_read_unaligned(shared));
        assert!(owner.gpu == own.gpu && owner.process != own.process);
        for _ in 0..2 {
            let mapped = gpu.device.map(&shared, &owner).unwrap();
            gpu.double(mapped, 3);
            // SAFETY: the kernel has ended.
            unsafe { gpu.device.unmap(mapped.sub(shared.offset)) };
        }
        return;
    }

    // The driver carves small allocations out of a larger one.
    let inside = [0; 2].map(|_| gpu.allocate(Space::Device, 2000))[1].wrapping_add(1001);
    gpu.write(inside, &[1, 2, 3]);
    let shared = gpu.device.share(inside, &Identity { process: !own.process, ..own }).unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args([NAME, "--ignored"])
        .env(NAME, "peer")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut peer = command.spawn().unwrap();
    peer.stdin
        .take()
        .unwrap()
        .write_all(&[bytemuck::bytes_of(&own), bytemuck::bytes_of(&shared)].concat())
        .unwrap();
    let output = peer.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(gpu.read(inside, 3), [4, 8, 12]);
}

#[test]
#[ignore = "needs a GPU"]
fn another_context_of_this_process_maps_plain_memory_or_declines() {
    let mut gpu = Gpu::new();
    let data = gpu.allocate(Space::Device, 3);
    gpu.write(data, &[1, 2, 3]);
    let other = cudarc::driver::CudaContext::new_non_primary(0, 0).unwrap();
    other.bind_to_thread().unwrap();
    let context = current_context(gpu.driver);
    assert_ne!(context, gpu.context);
    let mut owner = mem::replace(&mut gpu.device, gpu.driver.open(context).unwrap());
    let shared = owner.share(data, &gpu.device.identity()).unwrap();
    if let Some(mapped) = gpu.device.map(&shared, &owner.identity()) {
        gpu.double(mapped, 3);
        assert_eq!(gpu.read(data, 3), [2, 4, 6]);
    }
    // The second context ends before its device does.
    drop(other);
}

#[test]
#[ignore = "needs a GPU"]
fn a_device_frees_its_memory_and_may_outlive_its_context() {
    let mut gpu = Gpu::new();
    let mut other = gpu.driver.open(gpu.context).unwrap();
    let memory =
        [Space::Device, Space::Pinned].map(|space| other.allocate(space, PAGE).unwrap().unwrap());
    drop(other);
    assert_eq!(memory.map(|address| gpu.driver.locate(address)), [Location::Pageable; 2]);

    gpu.check(Case::PLAIN);
    cuda!(cuDevicePrimaryCtxReset_v2(0));
    let context = primary_context(gpu.driver);
    assert_ne!(mem::replace(&mut gpu.context, context).id, context.id);
    let mut stale = mem::replace(&mut gpu.device, gpu.driver.open(context).unwrap());
    let data = gpu.allocate(Space::Device, PAGE);
    assert!(stale.mark(Queue::Main).is_err());
    drop(stale);
    assert_eq!(gpu.driver.locate(data), Location::Device(context));
    gpu.check(Case::PLAIN);
}

fn virtual_memory() -> *mut u8 {
    // SAFETY: all fields are integers, pointers, or enums that have a zero.
    let (mut properties, mut access): (sys::CUmemAllocationProp, sys::CUmemAccessDesc) =
        unsafe { mem::zeroed() };
    properties.type_ = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
    access.location = properties.location;
    access.flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    let physical = cuda!(cuMemCreate(_, PAGE, &properties, 0));
    let address = cuda!(cuMemAddressReserve(_, PAGE, 0, 0, 0));
    cuda!(cuMemMap(address, PAGE, 0, physical, 0));
    cuda!(cuMemSetAccess(address, PAGE, &access, 1));
    address as _
}
