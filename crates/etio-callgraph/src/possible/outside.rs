//! Finds the methods that are called from outside the program's code: by launchers, by test
//! runners, by frameworks, and through the JDK's configuration.

use std::collections::BTreeSet;

use etio_bytecode::{Access, descriptor};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cause::Cause;
use super::closure::{Closure, Handover};
use super::effects::Members;
use super::lookups::{Lookup, Scope};
use crate::entries::is_test_framework;
use crate::ids::{MethodId, TypeId};
use crate::jvm_names::THROWABLE;
use crate::models::{self, Treatment};
use crate::program::{Origin, Source};
use crate::{Entry, Method, Reason, Request, parts};

/// The annotations in these packages only describe code, and nothing is called because of them.
const DESCRIPTIVE: [&str; 11] = [
    "java/lang/",
    "com/google/errorprone/",
    "javax/annotation/CheckFor",
    "javax/annotation/No",
    "javax/annotation/Null",
    "kotlin/",
    "org/apiguardian/",
    "org/checkerframework/",
    "org/jspecify/",
    "org/springframework/lang/",
    "scala/",
];
const AGENT_MAINS: [&str; 2] = ["premain", "agentmain"];

impl Closure<'_> {
    pub(super) fn enter_from_outside(&mut self, methods: &[Method], request: &Request) {
        let tests = methods.iter().filter(|it| it.entry == Some(Entry::Test));
        let tests = Vec::from_iter(tests.map(|it| &*it.name));
        if request.entries.is_empty() {
            self.enter_mains();
        }
        self.enter_test_conventions(&tests);
        for class in self.program.application.clone() {
            self.enter_annotated(class, !tests.is_empty());
        }
        self.enter_configured();
        for class in self.program.application.clone() {
            self.enter_plug_in(class);
        }
        if !self.program.class_path.is_complete() {
            let cause = Cause::new(Reason::UnseenCode, "a class that cannot be read may call it");
            self.reflection.call_anything(Members::Linkable, cause);
        }
    }

    /// Enters all main methods and agents. A manifest names only one, but `java` can start any.
    fn enter_mains(&mut self) {
        let cause = Cause::new(Reason::Convention, "the java command can start it");
        for class in self.program.application.clone() {
            self.enter_where(class, &cause, |it| {
                it.is_static() && AGENT_MAINS.contains(&&*it.name)
            });
            for method in self.program.types[class].methods.clone() {
                if self.program.is_main(method) {
                    self.enter(method, &cause);
                    if !self.program.methods[method].is_static() {
                        self.enter_where(class, &cause, |it| it.is_constructor());
                    }
                }
            }
        }
    }

    /// Enters the methods that a test runner calls by convention. A runner constructs test classes
    /// and suites, takes arguments from a method with the same name as the test, and converts
    /// strings to the types of a test's parameters.
    fn enter_test_conventions(&mut self, tests: &[&str]) {
        let cause = Cause::new(Reason::Convention, "a test runner may call it");
        let mut names = FxHashMap::<_, FxHashSet<_>>::default();
        for (class, name, signature) in tests.iter().map(|test| parts(test)) {
            names.entry(self.program.named(class)).or_default().insert(name);
            for parameter in descriptor::split(signature).unwrap_or_default().0 {
                let class =
                    descriptor::class_of(parameter).and_then(|it| self.application_class(it));
                let Some(class) = class else { continue };
                self.load(class, &cause);
                self.enter_where(class, &cause, |it| {
                    !it.is_virtual() && it.descriptor.starts_with("(Ljava/lang/String;)")
                });
            }
        }
        for class in self.program.application.clone().into_iter().filter(|_| !tests.is_empty()) {
            let ancestors = self.program.types[class].ancestors.iter();
            let own_tests = Vec::from_iter(ancestors.filter_map(|it| names.get(it)));
            self.enter_where(class, &cause, |it| {
                it.is_constructor() && !own_tests.is_empty()
                    || own_tests.iter().any(|names| names.contains(&*it.name))
                    || it.is_static() && *it.name == *"suite"
            });
        }
    }

    fn enter_annotated(&mut self, class: TypeId, runs_tests: bool) {
        let Some(file) = self.program.types[class].file.clone() else { return };
        if let Some(annotation) = self.framework_annotation(&file.runtime_annotations, runs_tests)
            && !file.access.contains(Access::ANNOTATION)
        {
            let cause = annotated("its class", &annotation);
            let is_test = is_test_framework(&annotation);
            let members = if is_test { Members::Constructors } else { Members::Linkable };
            self.manage(class, members, &cause);
            self.bind_for(class, &annotation);
        }
        for method in self.program.types[class].methods.clone() {
            let Source::Declared(index) = self.program.methods[method].source else { continue };
            let annotation_names = &file.methods[index].runtime_annotations;
            if let Some(annotation) = self.framework_annotation(annotation_names, runs_tests) {
                self.call_virtually(method, &annotated("it", &annotation));
                self.bind_for(class, &annotation);
                if !self.program.methods[method].is_static() {
                    self.manage(class, Members::Constructors, &annotated("a member", &annotation));
                }
            }
        }
        for field in &file.fields {
            if let Some(annotation) =
                self.framework_annotation(&field.runtime_annotations, runs_tests)
            {
                self.manage(class, Members::Constructors, &annotated("a member", &annotation));
                self.bind_for(class, &annotation);
            }
        }
        let is_test = |it: &String| is_test_framework(it);
        if runs_tests || !file.methods.iter().flat_map(|it| &it.annotations).any(is_test) {
            self.enter_annotation_values(class, &file.annotation_texts().unwrap_or_default());
        }
    }

    /// Records that the framework behind an annotation may read and fill the objects that the
    /// annotated code takes and returns. That framework may be outside the class path, as a
    /// container is.
    fn bind_for(&mut self, class: TypeId, annotation: &str) {
        if !is_test_framework(annotation) {
            let place = self.program.types[class].name.replace('/', ".");
            let name = simple_name(annotation);
            let text = format!("the framework of @{name} in {place} may use it to convert data");
            self.reflection.bind_properties(&Cause::new(Reason::Annotation, text));
        }
    }

    /// Handles calls of interfaces that nothing on the class path implements. Such an interface is
    /// assumed to be implemented by a container, which may read the objects that it is given. For
    /// example, a web page reads the attributes of a servlet's request.
    pub(super) fn enter_by_containers(&mut self) {
        for Handover { caller, target } in std::mem::take(&mut self.handovers) {
            let owner = self.program.methods[target].owner;
            if self.instances_of(owner).is_empty() {
                let caller = self.shown(caller);
                let target = self.shown(target);
                let text = format!("{caller} hands objects to {target}, whose code is not seen");
                self.reflection.bind_properties(&Cause::new(Reason::UnseenCode, text));
            }
        }
    }

    /// Records that a framework instantiates the class and its subclasses, and calls these members.
    fn manage(&mut self, class: TypeId, members: Members, cause: &Cause) {
        self.instantiate(class, cause);
        if !self.reflection.add(Lookup::calling(Scope::Class(class), members), cause) {
            return;
        }
        for subclass in self.program.implementations(class) {
            self.reflection.add(Lookup::calling(Scope::Class(subclass), members), cause);
        }
    }

    /// Returns the first of the annotations that a framework may act on. The application can act on
    /// its own annotations only through reflection, which is followed elsewhere.
    fn framework_annotation(
        &mut self,
        annotation_names: &[String],
        runs_tests: bool,
    ) -> Option<String> {
        self.program.with_meta_annotations(annotation_names).into_iter().find(|annotation| {
            self.application_class(annotation).is_none()
                && !DESCRIPTIVE.iter().any(|start| annotation.starts_with(start))
                && (runs_tests || !is_test_framework(annotation))
        })
    }

    /// Enters the methods that the values of annotations refer to. A value may be a class, the name
    /// of a method in the annotated class's hierarchy, or `p.C#name`.
    fn enter_annotation_values(&mut self, class: TypeId, texts: &[String]) {
        let place = self.program.types[class].name.replace('/', ".");
        let cause = Cause::new(Reason::Annotation, format!("an annotation in {place} names it"));
        let of_class =
            Cause::new(Reason::Annotation, format!("an annotation in {place} names its class"));
        let mut hierarchy = vec![class];
        if !texts.is_empty() {
            hierarchy.extend(self.program.implementations(class));
        }
        for text in texts {
            let value = descriptor::class_of(text.trim_start_matches('['));
            if let Some(value) = value.and_then(|it| self.application_class(it)) {
                self.load(value, &of_class);
                self.enter_where(value, &of_class, |it| it.is_constructor());
                continue;
            }
            let words = BTreeSet::from_iter(words(text));
            let named = Vec::from_iter(words.iter().filter_map(|it| self.class_named(it)));
            named.iter().for_each(|&it| self.create_by_name(it, &of_class));
            for owner in named.into_iter().chain(hierarchy.iter().copied()) {
                self.enter_named(owner, &words, &cause);
            }
        }
    }

    /// Enters the methods that configuration files refer to. A framework may instantiate the
    /// classes that a file names, set their properties, and call the methods that the file names.
    fn enter_configured(&mut self) {
        let program = &mut *self.program;
        let names = program.application.iter().map(|&it| (&program.types[it].name, it));
        // XML and YAML may spell a nested class with a dot.
        let classes =
            FxHashMap::from_iter(names.map(|(name, it)| (name.replace(['/', '$'], "."), it)));
        let mut files = Vec::new();
        program.class_path.read_configuration(|file, text, is_input| {
            // A library's file cannot refer to a class of the application that has no package.
            let names = words(text).filter(|word| is_input || word.contains('.'));
            let named = names.filter_map(|word| classes.get(&word.replace('$', ".")));
            let named = BTreeSet::from_iter(named.copied());
            if !named.is_empty() || is_input {
                files.push((file.to_owned(), text.to_owned(), named, is_input));
            }
        });
        for (file, text, mut named, is_input) in files {
            let cause = Cause::new(Reason::Configuration, format!("{file} names its class"));
            let words = BTreeSet::from_iter(words(&text));
            // A library class that the application's configuration names may use reflection on the
            // application's classes, so it is included too.
            let qualified = words.iter().filter(|word| is_input && word.contains('.'));
            named.extend(qualified.filter_map(|word| self.class_named(word)));
            for class in named {
                self.create_by_name(class, &cause);
                self.reflection.add(Lookup::calling(Scope::Class(class), Members::Public), &cause);
                self.enter_named(class, &words, &cause);
            }
        }
        let cause = Cause::new(Reason::Configuration, "its class provides a service");
        for (_, provider) in self.program.class_path.services.clone() {
            if let Some(provider) = self.application_class(&provider) {
                self.create_by_name(provider, &cause);
            }
        }
    }

    fn enter_named(&mut self, class: TypeId, words: &BTreeSet<&str>, cause: &Cause) {
        for owner in self.program.types[class].ancestors.clone() {
            if self.program.types[owner].origin == Origin::Application {
                self.enter_where(owner, cause, |it| words.contains(&*it.name));
            }
        }
    }

    /// Enters the public constructors of a class that the JDK may load as a plug-in. The summarised
    /// parts of the JDK create log handlers, resource bundles, drivers, providers and the like from
    /// names in system properties and in files outside the class path.
    fn enter_plug_in(&mut self, class: TypeId) {
        let program = &*self.program;
        let own = &self.program.types[class];
        if !own.is_concrete() || !own.access.contains(Access::PUBLIC) {
            return;
        }
        let mut ancestors = own.ancestors.iter().map(|&it| &program.types[it]);
        let Some(base) = ancestors.find(|it| {
            let is_summarised = models::table().treatment(&it.name) == Treatment::Summarise;
            it.origin == Origin::Jdk && is_summarised && !it.name.starts_with("java/lang/")
                || *it.name == *"java/lang/ClassLoader"
        }) else {
            return;
        };
        if !program.extends(class, THROWABLE) {
            let text = format!("the JDK may create a {} by name", base.name.replace('/', "."));
            self.enter_where(class, &Cause::new(Reason::Configuration, text), |it| {
                it.is_constructor() && it.access.contains(Access::PUBLIC)
            });
        }
    }

    /// Enters the classes and methods that a string constant names. The string may be a class name,
    /// or a script or a setting that contains such names.
    pub(super) fn enter_named_in_string(&mut self, text: &str, method: MethodId) {
        let qualified = words(text).filter(|word| word.contains('.'));
        let mut named = Vec::from_iter(
            qualified.filter_map(|it| self.application_class(&it.replace('.', "/"))),
        );
        named.extend(self.class_named(text));
        if named.is_empty() {
            return;
        }
        let place = self.shown(method);
        let cause =
            Cause::new(Reason::Configuration, format!("a string in {place} names its class"));
        let words = BTreeSet::from_iter(words(text));
        for class in named {
            self.create_by_name(class, &cause);
            self.enter_named(class, &words, &cause);
        }
    }

    /// Returns the application or library class that a string names.
    fn class_named(&mut self, text: &str) -> Option<TypeId> {
        let name = text.replace('.', "/");
        let is_in_library = self.program.class_path.is_in_library(&name);
        self.application_class(&name).or_else(|| is_in_library.then(|| self.program.class(&name)))
    }

    /// Enters the constructors and factories of a class that is loaded by name, because code that
    /// loads a class by name is assumed to instantiate it too.
    pub(super) fn create_by_name(&mut self, class: TypeId, cause: &Cause) {
        self.hold(class, cause);
        self.enter_where(class, cause, |it| {
            let is_factory = it.is_static()
                && it.access.contains(Access::PUBLIC)
                && it.descriptor.ends_with(';');
            it.is_constructor() || is_factory
        });
    }
}

fn annotated(subject: &str, annotation: &str) -> Cause {
    let name = simple_name(annotation);
    Cause::new(Reason::Annotation, format!("{subject} has @{name}, on which a framework may act"))
}

fn simple_name(class: &str) -> &str {
    class.rsplit(['/', '$']).next().unwrap_or(class)
}

/// Splits a text into names. A dotted name such as `a.b.c` also yields `a.b` and `c`.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let names = text.split(|it: char| !it.is_alphanumeric() && !"._$".contains(it));
    names.filter(|name| !name.is_empty()).flat_map(|name| {
        let (start, last) = name.rsplit_once('.').unzip();
        [Some(name), start, last].into_iter().flatten()
    })
}
