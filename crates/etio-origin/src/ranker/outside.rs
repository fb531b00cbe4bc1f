//! Signs that a fix reacts to a change outside the repository, such as a new version of a
//! dependency.

use std::sync::LazyLock;

use etio_git::Commit;
use regex::Regex;

use crate::patch::Patch;
use crate::{MessageUse, Method};

const OUTSIDE_WORDS: &str = r"(?ix)
    \b(new|newer|newest|latest|recent|upcoming) \s (versions?|releases?) \s of \b
  | \b(since|new|newer|latest) \s (python|gcc|clang|llvm|java|jdk|node(\.?js)?|go|rust|ruby|php|perl|glibc|openssl|macos|xcode) [\s-]? v?\d
  | \bupstream \s (bug|change|changed|removed|renamed|regression) \b
  | \bwork \s? around \s (an? \s)? (compiler|kernel|browser|driver) \s bug \b";

const MANIFESTS: &str = r"(?x) (^|/) (
    requirements[^/]*\.txt | constraints[^/]*\.txt | [^/]*\.lock | package(-lock)?\.json | go\.(mod|sum)
) $";

pub(crate) fn seems_outside(fix: &Commit, patch: &Patch, method: &Method) -> bool {
    static WORDS_REGEX: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(OUTSIDE_WORDS).expect("the pattern is valid"));
    static MANIFEST_REGEX: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(MANIFESTS).expect("the pattern is valid"));
    let is_dependency = |change: &etio_git::Change| {
        change.new.as_ref().is_some_and(|file| file.is_submodule())
            || MANIFEST_REGEX.is_match(&change.path().to_string_lossy())
    };
    (!patch.changes.is_empty() && patch.changes.iter().all(is_dependency))
        || (method.message == MessageUse::Whole && WORDS_REGEX.is_match(&fix.message))
}
