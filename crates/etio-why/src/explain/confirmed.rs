//! A confirmed culprit, with what is needed to run further experiments on it.

use crate::history::GitHistory;
use crate::investigation::{Context, CulpritEvidence, Reproducer};

#[derive(Clone, Copy)]
pub(super) struct ConfirmedCulprit<'s, 'a> {
    pub(super) evidence: &'s CulpritEvidence,
    pub(super) reproducer: &'s Reproducer<'a>,
    pub(super) history: &'s GitHistory<'s>,
    pub(super) context: Context<'s>,
}
