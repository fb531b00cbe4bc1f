//! Faults that are hidden in large real commits. One task makes the cases, and another asks etio.

mod case;
mod checkout;
mod faults;
pub(crate) mod generate;
mod project;
pub(super) mod score;
