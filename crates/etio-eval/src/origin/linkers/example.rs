//! The training examples of the linker models.

/// One commit of a fixing set.
#[derive(Clone)]
pub(super) struct Example {
    pub(super) features: Vec<f32>,
    /// Whether SZZ leads from this commit to a true cause.
    pub(super) is_good: bool,
    /// The index of the commit's fix in the data set.
    pub(super) fix: usize,
    pub(super) project: usize,
}
