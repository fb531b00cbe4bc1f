//! Tests the analysis on programs that real JDKs compile, using the classes of those JDKs.

mod algorithms;
mod bad_input;
mod dynamic;
mod entries;
mod examples;
mod jars;
mod java;
mod possible;
mod questions;
