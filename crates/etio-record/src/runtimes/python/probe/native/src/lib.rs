//! The native tracer of the Python probe: an extension module that aggregates calls and lines as
//! they happen. One binary works with every CPython from 3.8 on that has a GIL, and building it
//! needs no Python headers.
//!
//! `module` defines the functions that Python calls. They pass events to the `Recorder`, which
//! collects them in a `Segment` for each test. `pure_tracer.py` implements and documents the same
//! interface in Python.

#![allow(unsafe_code)]

mod contexts;
mod journal;
mod recorder;

// These modules need an interpreter to link against, which the unit tests do not have.
#[cfg(not(test))]
mod events;
#[cfg(not(test))]
mod module;
#[cfg(not(test))]
mod python;
#[cfg(not(test))]
mod trace_slot;
