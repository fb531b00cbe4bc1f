//! Rename detection: finds the path that a new file had in a parent commit.

use rustc_hash::FxHashMap;

use super::location::Version;
use crate::error::Result;
use crate::{File, Id, Repository};

/// Git's default threshold: half of the larger file must be the same.
const MIN_SIMILARITY: f64 = 0.5;

/// Among the files that the commit removed from `parent`, finds the one most similar to `version`.
pub(super) fn find_source(
    repository: &Repository,
    version: &Version,
    parent: Id,
    [parent_tree, tree]: [Id; 2],
) -> Result<Option<Version>> {
    let changes = repository.changes_without_renames(parent_tree, tree)?;
    let removed = changes.into_iter().filter(|change| change.new.is_none());
    let mut removed: Vec<_> =
        removed.filter_map(|change| change.old.filter(File::is_regular)).collect();
    removed.sort_by_key(|file| {
        (file.content != version.content, file.path.file_name() != version.path.file_name())
    });

    let content = repository.content(version.content)?;
    let mut best = (MIN_SIMILARITY, None);
    for file in removed {
        let size = repository.size(file.content).unwrap_or(0) as usize;
        if (size.min(content.len()) as f64) < best.0 * size.max(content.len()) as f64 {
            continue;
        }
        let similarity = similarity(&repository.content(file.content)?, &content);
        // When many files move at once, a close match with the same file name saves reading the
        // others.
        let is_sure = file.content == version.content
            || (similarity > 0.9 && file.path.file_name() == version.path.file_name());
        if is_sure || similarity > best.0 || (similarity == best.0 && best.1.is_none()) {
            best = (similarity, Some(file));
        }
        if is_sure {
            break;
        }
    }
    Ok(best.1.map(|file| Version { commit: parent, path: file.path.into(), content: file.content }))
}

/// The share of bytes in pieces that both files have. A piece is a line, or 64 bytes of a long
/// line.
fn similarity(old: &[u8], new: &[u8]) -> f64 {
    let pieces = |text| etio_text::lines(text).flat_map(|line| line.chunks(64));
    let mut unused: FxHashMap<&[u8], isize> = FxHashMap::default();
    pieces(old).for_each(|piece| *unused.entry(piece).or_default() += 1);
    let is_shared = |piece: &&[u8]| {
        unused.get_mut(*piece).is_some_and(|count| std::mem::replace(count, *count - 1) > 0)
    };
    let shared: usize = pieces(new).filter(is_shared).map(<[u8]>::len).sum();
    shared as f64 / old.len().max(new.len()).max(1) as f64
}
