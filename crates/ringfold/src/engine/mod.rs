//! Compiles a call once, and runs it one way. Each module imports only those above it:
//!
//! | Module | Type | One for each |
//! |---|---|---|
//! | `compile`, `cache` | `Compiled`: a checked call's signature and plan | distinct call |
//! | `progress`, `request` | `Progress`: a queue of tasks for each busy communicator | context |
//! | `stall`, `workspace` | `Workspace`: scratch space and the state of messages | call that is running |
//! | `context` | `Context`: endpoint, settings and workspaces | rank of a job |
//! | `habit`, `group` | `Group`: channel, grid and failure | communicator |
//! | `run`, `gpu`, `record` | the stages of a task | |
//! | `task` | `Task`: a compiled call, its addresses and a cursor | call in flight |
//! | `gpu::proxy`, `gpu::enqueue` | `HostCall`: the task behind a stream's gate | stream-ordered call |
//!
//! A blocking call is a task on the stack. A non-blocking one is the same in a queue.

pub(crate) mod cache;
pub(crate) mod compile;
pub(crate) mod context;
pub(crate) mod gpu;
pub(crate) mod group;
pub(crate) mod habit;
pub(crate) mod progress;
pub(crate) mod record;
pub(crate) mod request;
pub(crate) mod run;
pub(crate) mod stall;
pub(crate) mod task;
pub(crate) mod workspace;
