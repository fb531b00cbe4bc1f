//! Programs compiled by real JDKs, and analysed on them.

mod algorithms;
mod bad_input;
mod dynamic;
mod entries;
mod examples;
mod jars;
mod java;
mod possible;
mod questions;
