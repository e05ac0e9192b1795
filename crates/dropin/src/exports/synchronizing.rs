//! The vendor's other calls that are collective and block: those on windows and files, and those that reach other
//! jobs. Each follows a [`meeting`].

use std::ffi::c_int;
use std::sync::Arc;

use libmpi::Registry;

use super::entry::Entry;
use super::{Word, comm_in, meet};
use crate::background;
use crate::communicators::{COMMUNICATORS, Known};
use crate::meeting::{self, FILES, WINDOWS};
use crate::process::Process;

/// Windows or files.
#[derive(Clone, Copy)]
enum Kind {
    Window,
    File,
}

/// Exports a function, and also its large-count form if a count follows its words.
macro_rules! export_any {
    ($symbol:literal, |$entry:ident| ($($word:ident)*) $body:expr) => { export!($symbol, |$entry| ($($word)*) $body); };
    ($($all:tt)*) => { export_with_counts!($($all)*); };
}

/// Exports functions whose `$comm` is that of a new object of some kind, which they put at `$made`.
macro_rules! constructors {
    ($comm:ident $made:ident: $($kind:ident $symbol:literal ($($word:ident)* $(; $count:ident)?))*) => {$(
        export_any!($symbol, |entry| ($($word)* $(; $count)?) {
            meet(entry, |process| meeting::on(process, comm_in(process, $comm)), || {
                let code = pass_on!(entry, ($($word)*));
                Kind::$kind.adopt($comm, $made, code);
                code
            })
        });
    )*};
}

constructors! { comm made:
    Window "MPI_Win_create" (base size unit info comm made; unit)
    Window "MPI_Win_allocate" (size unit info comm base made; unit)
    Window "MPI_Win_allocate_shared" (size unit info comm base made; unit)
    Window "MPI_Win_create_dynamic" (info comm made)
    File "MPI_File_open" (comm name mode info made)
}

/// Exports functions on an `$object` of some kind.
macro_rules! methods {
    ($kind:ident $object:ident: $([$($symbol:literal)*] $words:tt)*) => { $($(method!($kind $object $symbol $words);)*)* };
}

macro_rules! method {
    ($kind:ident $object:ident $symbol:literal ($($word:ident)* $(; $count:ident)?)) => {
        export_any!($symbol, |entry| ($($word)* $(; $count)?) {
            meet(entry, |process| Kind::$kind.meet(process, $object.addr()), || pass_on!(entry, ($($word)*)))
        });
    };
}

methods! { Window window:
    ["MPI_Win_fence"] (assertion window)
    ["MPI_Win_set_info"] (window info)
}

methods! { File file:
    ["MPI_File_sync"] (file)
    ["MPI_File_set_size" "MPI_File_preallocate" "MPI_File_set_info" "MPI_File_set_atomicity"] (file value)
    ["MPI_File_seek_shared"] (file offset whence)
    ["MPI_File_set_view"] (file offset unit tile representation info)
    ["MPI_File_read_all" "MPI_File_write_all" "MPI_File_read_ordered" "MPI_File_write_ordered"]
        (file data count datatype status; count)
    ["MPI_File_read_at_all" "MPI_File_write_at_all"] (file offset data count datatype status; count)
    ["MPI_File_read_all_begin" "MPI_File_write_all_begin" "MPI_File_read_ordered_begin" "MPI_File_write_ordered_begin"]
        (file data count datatype; count)
    ["MPI_File_read_at_all_begin" "MPI_File_write_at_all_begin"] (file offset data count datatype; count)
}

export!("MPI_Win_free", |entry| (place) Kind::Window.end(entry, place, || pass_on!(entry, (place))));
export!("MPI_File_close", |entry| (place) Kind::File.end(entry, place, || pass_on!(entry, (place))));

/// Exports functions in which the ranks of a `$comm` reach those of another job.
macro_rules! connections {
    ($comm:ident: $($symbol:literal $words:tt)*) => {$(
        export!($symbol, |entry| $words {
            let vendor = || background::during(|| pass_on!(entry, $words));
            meet(entry, |process| meeting::on(process, comm_in(process, $comm)), vendor)
        });
    )*};
}

connections! { comm:
    "MPI_Comm_accept" (port info root comm made)
    "MPI_Comm_connect" (port info root comm made)
    "MPI_Comm_spawn" (command arguments most info root comm made codes)
    "MPI_Comm_spawn_multiple" (count commands arguments most infos root comm made codes)
}

impl Kind {
    fn registry(self) -> &'static Registry<Known> {
        match self {
            Self::Window => &WINDOWS,
            Self::File => &FILES,
        }
    }

    /// The handle at a `place`. That of a file is a pointer in every ABI.
    unsafe fn read(self, process: &Process, place: Word) -> Option<usize> {
        // SAFETY: the caller vouches for the place.
        unsafe {
            match self {
                Self::Window => process.mpi.abi().read_handle(place.cast()),
                Self::File => place.cast::<usize>().as_ref().copied(),
            }
        }
    }

    unsafe fn meet(self, process: &Process, mut handle: usize) -> crate::failure::Result<()> {
        // SAFETY: the program is making a call on it, and a handle is the low end of its word.
        let known = unsafe {
            self.read(process, (&raw mut handle).cast()).and_then(|it| self.registry().get(it))
        };
        known.map_or(Ok(()), meeting::on_known)
    }

    /// Takes note of what a constructor has `made` of a communicator, if its `code` is a success.
    unsafe fn adopt(self, comm: Word, made: Word, code: c_int) -> Option<()> {
        let process = Process::existing()?;
        // SAFETY: the caller vouches for the words.
        unsafe {
            let twin = COMMUNICATORS.get(comm_in(process, comm).into_raw())?.twin().ok()?;
            self.registry().insert(self.read(process, made).filter(|_| code == 0)?, Arc::new(twin));
        }
        Some(())
    }

    /// Has the `vendor` end the object at a `place`.
    unsafe fn end(self, entry: &Entry, place: Word, vendor: impl FnOnce() -> c_int) -> c_int {
        // SAFETY: the caller vouches for the place.
        let handle = Process::existing().and_then(|process| unsafe { self.read(process, place) });
        let known = handle.and_then(|handle| self.registry().shared(handle));
        let code = meet(entry, |_| known.as_deref().map_or(Ok(()), meeting::on_known), vendor);
        if let Some((handle, known)) = handle.zip(known).filter(|_| code == 0) {
            self.registry().remove(handle, |other| Arc::ptr_eq(other, &known));
        }
        code
    }
}
