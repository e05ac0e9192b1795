//! Schedules, executor and transports together, with every rank driven by one thread.

mod copies;
mod job;
mod network;
mod parts;
mod schedules;
mod stalls;
