//! The ids of Go tests, such as `cart::TestTotal/empty`. The prefix is the package's directory, and
//! is absent at the root.

use std::cell::OnceCell;
use std::path::Path;

use crate::runtime::JunitNameResolver;
use crate::selection::{JunitName, SelectedTest};
use crate::sources::Roots;

/// This and the next two name the phases of a package that can fail outside any test. This one is
/// compiling and vetting.
pub(super) const BUILD_PHASE: &str = "(build)";
/// The package's initializers, and `TestMain` up to the tests.
pub(super) const START_PHASE: &str = "(start)";
/// Everything after that which is outside any test.
pub(super) const EXIT_PHASE: &str = "(exit)";

/// The package's directory, relative to the root.
pub(super) fn dir_of(prefix: &str) -> &str {
    prefix.trim_end_matches("::")
}

fn prefix_of(dir: &str) -> String {
    if dir.is_empty() { String::new() } else { format!("{dir}::") }
}

struct TestFile {
    path: String,
    dir: String,
    import_path: String,
    text: String,
}

impl TestFile {
    fn read(root: &Path, path: String) -> Option<Self> {
        let dir = Path::new(&path).parent()?;
        let in_module = |top: &Path| {
            let manifest = etio_text::read(&root.join(top).join("go.mod")).ok()?;
            let declared = manifest.lines().find_map(|line| line.trim().strip_prefix("module"))?;
            let module = declared.split_whitespace().next()?.trim_matches('"');
            let import_path = format!("{module}/{}", dir.strip_prefix(top).ok()?.display());
            Some(import_path.trim_end_matches('/').to_owned())
        };
        let import_path = dir.ancestors().find_map(in_module).unwrap_or_default();
        let text = etio_text::read(&root.join(&path)).ok()?;
        Some(Self { dir: dir.to_str()?.to_owned(), path, import_path, text })
    }
}

/// Resolves the names in JUnit XML. gotestsum and go-junit-report give the import path as the
/// class, or only its end.
pub(super) fn in_reports(roots: Roots) -> JunitNameResolver {
    let files = OnceCell::new();
    Box::new(move |reported| {
        let read = || {
            let paths = roots.files(&["go"]).filter(|path| path.ends_with("_test.go"));
            Vec::from_iter(paths.filter_map(|path| TestFile::read(&roots.root, path)))
        };
        find(files.get_or_init(read), reported)
    })
}

fn find(files: &[TestFile], JunitName { class, name }: &JunitName) -> Option<SelectedTest> {
    let heading = format!("func {}(", name.split('/').next()?);
    let is_named = |file: &&TestFile| {
        let is_end = file.import_path.strip_suffix(&**class).is_some_and(|it| it.ends_with('/'));
        file.import_path == *class || is_end || class == "."
    };
    let defining = files.iter().filter(is_named).filter(|file| file.text.contains(&heading));
    let file = defining.min_by_key(|file| file.import_path.len())?;
    let id = format!("{}{name}", prefix_of(&file.dir));
    Some(SelectedTest { id, file: file.path.clone(), reported: None })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use etio_process::ScratchDir;

    use super::*;

    #[test]
    fn a_class_is_an_import_path_or_its_end() {
        let project = ScratchDir::new().unwrap();
        for (path, text) in [
            ("go.mod", "// The shop\nmodule example.com/shop/v2\n"),
            ("shop_test.go", "func TestSum(t *testing.T) {}"),
            ("cart/cart_test.go", "func TestSum(t *testing.T) {}"),
            ("tools/go.mod", "module \"example.com/tools\"\n"),
            ("tools/cart/cart_test.go", "func TestTool(t *testing.T) {}"),
        ] {
            let path = project.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let find = in_reports(Roots::at(project.path(), crate::runtimes::registry()));
        for (class, name, expected) in [
            ("example.com/shop/v2", "TestSum", Some("TestSum")),
            (".", "TestSum", Some("TestSum")),
            ("example.com/shop/v2/cart", "TestSum/a/b", Some("cart::TestSum/a/b")),
            ("cart", "TestTool", Some("tools/cart::TestTool")),
            ("example.com/tools/cart", "TestSum", None),
            ("art", "TestSum", None),
        ] {
            let found = find(&JunitName { class: class.into(), name: name.into() });
            assert_eq!(found.map(|test| test.id).as_deref(), expected, "{class} {name}");
        }
    }
}
