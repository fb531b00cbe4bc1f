//! The rankers that mine call graphs.

pub(crate) mod di_fatta;
mod graphs;
pub(crate) mod liu;
mod paths;
mod result;
mod statistics;
mod svm;
#[cfg(test)]
mod tests;
pub(crate) mod weighted;

pub(crate) use self::result::MiningResult;
