//! Translates the names in JUnit XML to the probe's test ids.
//!
//! Only Vitest's report names the file. For other runners, the probe matches the titles while it
//! runs.

use std::path::Path;

use super::info::SOURCE_EXTENSIONS;
use crate::selection::{JunitName, SelectedTest};

/// Expects a test file as the class, and the titles as the name. A file that does not load appears
/// as both.
pub(super) fn find(reported: &JunitName, dir: &Path, root: &Path) -> Option<SelectedTest> {
    let JunitName { class, name } = reported;
    let path = dir.join(class);
    let is_source = SOURCE_EXTENSIONS.iter().any(|it| path.extension() == Some(it.as_ref()));
    if !is_source || !path.is_file() {
        return None;
    }
    let file = path.strip_prefix(root).ok()?.to_str()?.to_owned();
    let id = if name == class { file.clone() } else { format!("{file} > {name}") };
    // The reported names are kept, since another reporter may also give the file but join the
    // titles differently.
    Some(SelectedTest { id, file, reported: Some(reported.clone()) })
}

#[cfg(test)]
mod tests {
    use etio_process::ScratchDir;

    use super::*;

    #[test]
    fn a_class_that_is_a_file_gives_the_id() {
        let root = ScratchDir::new().unwrap();
        let dir = root.path().join("web");
        std::fs::create_dir(&dir).unwrap();
        std::fs::write(dir.join("cart.test.ts"), "").unwrap();
        for (class, name, expected) in [
            ("cart.test.ts", "cart > adds", Some("web/cart.test.ts > cart > adds")),
            ("cart.test.ts", "cart.test.ts", Some("web/cart.test.ts")),
            ("cart adds to a.ts", "cart adds to a.ts", None),
        ] {
            let reported = JunitName { class: class.into(), name: name.into() };
            let id = find(&reported, &dir, root.path()).map(|selected| selected.id);
            assert_eq!(id.as_deref(), expected);
        }
    }
}
