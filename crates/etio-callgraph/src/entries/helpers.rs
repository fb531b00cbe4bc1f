//! Code in other classes that a test's annotations name, for its runner to call.

use etio_bytecode::{Access, descriptor};

use crate::ids::{MethodId, TypeId};
use crate::program::Program;

const JUNIT: &str = "org/junit/";

impl Program {
    /// Each extension's or source's method, with the class that names it.
    pub(crate) fn test_helpers(&self) -> Vec<(MethodId, TypeId)> {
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
