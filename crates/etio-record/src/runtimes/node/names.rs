//! From the names in JUnit XML back to the probe's ids.
//!
//! Only Vitest's report names the file. The probe matches the titles of the others as it runs.

use std::path::Path;

use super::SOURCES;
use crate::selection::{Chosen, Reported};

/// The class is a file of tests, and the name its titles. A file that does not load is in both.
pub(super) fn find(reported: &Reported, dir: &Path, root: &Path) -> Option<Chosen> {
    let Reported { class, name } = reported;
    let path = dir.join(class);
    let is_source = SOURCES.iter().any(|it| path.extension() == Some(it.as_ref()));
    if !is_source || !path.is_file() {
        return None;
    }
    let file = path.strip_prefix(root).ok()?.to_str()?.to_owned();
    let id = if name == class { file.clone() } else { format!("{file} > {name}") };
    // Another reporter may put the file there too, and join the titles in its own way.
    Some(Chosen { id, file, reported: Some(reported.clone()) })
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
            let reported = Reported { class: class.into(), name: name.into() };
            let id = find(&reported, &dir, root.path()).map(|chosen| chosen.id);
            assert_eq!(id.as_deref(), expected);
        }
    }
}
