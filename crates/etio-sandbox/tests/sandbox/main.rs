//! Real commands under each tier, on files and listeners that the tests make.

mod escapes;
mod fixture;
mod trials;
