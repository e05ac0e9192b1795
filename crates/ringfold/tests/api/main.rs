//! The public API, on threads, against the serial reference.

mod arrays;
mod axes;
mod builtin;
mod checksums;
mod collectives;
mod custom;
mod disagreements;
mod errors;
mod exact;
mod float_mode;
mod jobs;
mod layouts;
mod lost_messages;
mod network;
mod nodes;
mod partitions;
mod peers;
mod requests;
mod support;
mod trial;
mod wire;
mod workloads;
