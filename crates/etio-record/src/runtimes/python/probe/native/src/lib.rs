//! The native half of the Python probe: an extension module that reduces calls and lines as they
//! happen. One binary fits every CPython from 3.8 on that has a GIL, and it needs no headers.
//!
//! `pure_tracer.py` is the same in Python, and documents the functions of the module.

#![allow(unsafe_code)]

mod contexts;
mod journal;
mod recorder;

// These need an interpreter to link against.
#[cfg(not(test))]
mod events;
#[cfg(not(test))]
mod module;
#[cfg(not(test))]
mod python;
#[cfg(not(test))]
mod trace_slot;
