//! Backports the scripts that start the tests, such as those of `package.json`.

use etio_git::{Id, ObjectStore};
use etio_record::script_backport;

use crate::error::Result;

/// The tree with the scripts of the working tree in place of its own.
pub(super) fn with_current_scripts(
    objects: &ObjectStore,
    mut tree: Id,
    working_tree: Id,
) -> Result<Id> {
    let repository = objects.repository();
    for change in repository.changes_without_renames(tree, working_tree)? {
        let Some((older, backport)) = change.old.as_ref().zip(script_backport(change.path()))
        else {
            continue;
        };
        let (old_text, new_text) = repository.contents(&change)?;
        if let Some(text) = backport(&etio_text::decode(&new_text), &etio_text::decode(&old_text)) {
            let file = older.with_content(objects.store(text.as_bytes())?);
            tree = objects.edit(tree, &[], &[&file])?;
        }
    }
    Ok(tree)
}
