//! Finds the methods that JUnit and TestNG call: tests, their fixtures, and the helpers that their
//! annotations name.

use etio_bytecode::{Access, descriptor};

use super::EntryPoints;
use crate::Entry;
use crate::ids::{MethodId, TypeId};
use crate::program::Program;

const JUNIT: &str = "org/junit/";
const TEST_PACKAGES: [&str; 2] = [JUNIT, "org/testng/"];
pub(crate) const JUNIT3_TEST_CASE: &str = "junit/framework/TestCase";
const TEST_FRAMEWORKS: [&str; 3] = ["org/junit/", "junit/", "org/testng/"];

/// Whether a class belongs to a test framework. A test framework's reflection need not be followed,
/// because the entry points already include the methods that it calls.
pub(crate) fn is_test_framework(class: &str) -> bool {
    TEST_FRAMEWORKS.iter().any(|package| class.starts_with(package))
}

impl Program {
    /// Selects the methods that a test runner calls. It also finds the helpers that annotations
    /// name, and stores them in `test_helpers`.
    pub(super) fn test_entries(&mut self, methods: Vec<MethodId>) -> EntryPoints {
        self.test_helpers = self.find_test_helpers();
        let mut chosen: EntryPoints =
            self.test_helpers.iter().map(|&(helper, _)| (helper, Entry::Fixture)).collect();
        chosen.extend(methods.into_iter().filter_map(|it| Some((it, self.role_in_tests(it)?))));
        chosen
    }

    fn role_in_tests(&mut self, method: MethodId) -> Option<Entry> {
        let (on_method, on_class) = self.annotations(method);
        let is_framework =
            |name: &&String| TEST_PACKAGES.iter().any(|package| name.starts_with(package));
        let simple_name = |name: &String| name.rsplit('/').next().unwrap_or_default().to_owned();
        let annotation_names =
            Vec::from_iter(on_method.iter().filter(is_framework).map(simple_name));
        let declaration = &self.methods[method];
        let is_public_instance_method =
            declaration.access.contains(Access::PUBLIC) && declaration.is_virtual();
        let is_junit3_method = declaration.is_virtual()
            && *declaration.descriptor == *"()V"
            && self.extends(declaration.owner, JUNIT3_TEST_CASE);
        if annotation_names
            .iter()
            .any(|annotation| ["Before", "After"].iter().any(|it| annotation.starts_with(it)))
            || is_junit3_method && ["setUp", "tearDown"].contains(&&*declaration.name)
        {
            Some(Entry::Fixture)
        } else if annotation_names
            .iter()
            .any(|annotation| annotation.contains("Test") || annotation == "Theory")
            || is_junit3_method && declaration.name.starts_with("test")
            || is_public_instance_method
                && annotation_names.is_empty()
                && on_class.iter().any(|it| it == "org/testng/annotations/Test")
        {
            Some(Entry::Test)
        } else {
            (!annotation_names.is_empty() || self.feeds_tests(method)).then_some(Entry::Fixture)
        }
    }

    /// Whether a method may supply arguments to tests. `@MethodSource` need not name its method, so
    /// every method of the class that could be the source counts.
    fn feeds_tests(&self, method: MethodId) -> bool {
        let declaration = &self.methods[method];
        let declared = self.types[declaration.owner].file.iter().flat_map(|file| &file.methods);
        declaration.is_static()
            && declaration.descriptor.starts_with("()")
            && !declaration.descriptor.ends_with('V')
            && declared.flat_map(|it| &it.annotations).any(|it| it.ends_with("/MethodSource"))
    }

    fn find_test_helpers(&self) -> Vec<(MethodId, TypeId)> {
        let mut helpers = Vec::new();
        for &user in &self.application {
            let Some(file) = &self.types[user].file else { continue };
            let mut annotation_names =
                file.methods.iter().flat_map(|it| &it.annotations).chain(&file.annotations);
            if annotation_names.any(|annotation| annotation.starts_with(JUNIT)) {
                let texts = file.texts();
                helpers.extend(texts.iter().flat_map(|it| self.named_by(it)).map(|it| (it, user)));
            }
        }
        helpers
    }

    /// Returns the methods that a string in an annotation refers to. The string names either a
    /// class, as `Lp/C;`, or a method, as `p.C#name`.
    fn named_by(&self, text: &str) -> Vec<MethodId> {
        let application_class =
            |name: &str| self.known(name).filter(|it| self.application.contains(it));
        if let Some((class, rest)) = text.split_once('#') {
            let methods = application_class(&class.replace('.', "/"))
                .into_iter()
                .flat_map(|it| &self.types[it].methods);
            let is_same = |it: &MethodId| rest.split('(').next() == Some(&*self.methods[*it].name);
            return methods.copied().filter(is_same).collect();
        }
        let Some(class) = descriptor::class_of(text).and_then(application_class) else {
            return Vec::new();
        };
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
