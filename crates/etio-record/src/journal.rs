//! Reads the lines that a test had covered when its process died. The Python probe's native hook
//! defines the layout.

use std::path::Path;

use etio_runs::Line;

#[derive(Default)]
pub(crate) struct Journal {
    pub(crate) lines: Vec<Line>,
    pub(crate) last: Option<Line>,
}

impl Journal {
    /// Returns an empty journal if the probe kept none.
    pub(crate) fn read(path: &Path) -> Self {
        let bytes = std::fs::read(path).unwrap_or_default();
        let mut pairs = (bytes.as_chunks::<4>().0.as_chunks::<2>().0.iter())
            .map(|&[first, second]| (u32::from_ne_bytes(first), u32::from_ne_bytes(second)));
        let (Some((count, _)), Some(last)) = (pairs.next(), pairs.next()) else {
            return Self::default();
        };
        let lines = pairs.take(count as usize).map(Line::from).collect();
        Self { lines, last: (count > 0).then(|| last.into()) }
    }
}
