//! What JUnit and TestNG call: tests, their fixtures, and the helpers that their annotations name.

use etio_bytecode::{Access, descriptor};

use super::Chosen;
use crate::Entry;
use crate::ids::{MethodId, TypeId};
use crate::program::Program;

const JUNIT: &str = "org/junit/";
const TEST_PACKAGES: [&str; 2] = [JUNIT, "org/testng/"];
pub(crate) const OLD_TEST_CASE: &str = "junit/framework/TestCase";

impl Program {
    /// Those of the methods that a runner calls, and the helpers, which it keeps in `test_helpers`.
    pub(super) fn test_entries(&mut self, methods: Vec<MethodId>) -> Chosen {
        self.test_helpers = self.find_test_helpers();
        let mut chosen: Chosen =
            self.test_helpers.iter().map(|&(helper, _)| (helper, Entry::Fixture)).collect();
        chosen.extend(methods.into_iter().filter_map(|it| Some((it, self.role_in_tests(it)?))));
        chosen
    }

    fn role_in_tests(&mut self, method: MethodId) -> Option<Entry> {
        let (on_method, on_class) = self.annotations(method);
        let is_framework =
            |name: &&String| TEST_PACKAGES.iter().any(|package| name.starts_with(package));
        let simple = |name: &String| name.rsplit('/').next().unwrap_or_default().to_owned();
        let marks = Vec::from_iter(on_method.iter().filter(is_framework).map(simple));
        let own = &self.methods[method];
        let is_open = own.access.contains(Access::PUBLIC) && own.is_virtual();
        let is_old =
            own.is_virtual() && *own.descriptor == *"()V" && self.extends(own.owner, OLD_TEST_CASE);
        if marks.iter().any(|mark| ["Before", "After"].iter().any(|it| mark.starts_with(it)))
            || is_old && ["setUp", "tearDown"].contains(&&*own.name)
        {
            Some(Entry::Fixture)
        } else if marks.iter().any(|mark| mark.contains("Test") || mark == "Theory")
            || is_old && own.name.starts_with("test")
            || is_open
                && marks.is_empty()
                && on_class.iter().any(|it| it == "org/testng/annotations/Test")
        {
            Some(Entry::Test)
        } else {
            (!marks.is_empty() || self.feeds_tests(method)).then_some(Entry::Fixture)
        }
    }

    /// `@MethodSource` need not name a method of its own class, so any that could be it counts.
    fn feeds_tests(&self, method: MethodId) -> bool {
        let own = &self.methods[method];
        let declared = self.types[own.owner].file.iter().flat_map(|file| &file.methods);
        own.is_static()
            && own.descriptor.starts_with("()")
            && !own.descriptor.ends_with('V')
            && declared.flat_map(|it| &it.annotations).any(|it| it.ends_with("/MethodSource"))
    }

    fn find_test_helpers(&self) -> Vec<(MethodId, TypeId)> {
        let mut helpers = Vec::new();
        for &user in &self.application {
            let Some(file) = &self.types[user].file else { continue };
            let mut marks =
                file.methods.iter().flat_map(|it| &it.annotations).chain(&file.annotations);
            if marks.any(|mark| mark.starts_with(JUNIT)) {
                let texts = file.texts();
                helpers.extend(texts.iter().flat_map(|it| self.named_by(it)).map(|it| (it, user)));
            }
        }
        helpers
    }

    /// An annotation spells a class `Lp/C;`, and a source of arguments `p.C#name`.
    fn named_by(&self, text: &str) -> Vec<MethodId> {
        let own = |name: &str| self.known(name).filter(|it| self.application.contains(it));
        if let Some((class, rest)) = text.split_once('#') {
            let methods =
                own(&class.replace('.', "/")).into_iter().flat_map(|it| &self.types[it].methods);
            let is_it = |it: &MethodId| rest.split('(').next() == Some(&*self.methods[*it].name);
            return methods.copied().filter(is_it).collect();
        }
        let Some(class) = descriptor::class_of(text).and_then(own) else { return Vec::new() };
        let is_junit = |it: &TypeId| self.types[*it].name.starts_with(JUNIT);
        if !self.types[class].ancestors.iter().any(is_junit) {
            return Vec::new();
        }
        let mut methods = self.overridable(class);
        methods.retain(|&it| {
            let method = &self.methods[it];
            self.is_application(it)
                && method.access.contains(Access::PUBLIC)
                && !method.is_abstract()
        });
        methods
    }
}
