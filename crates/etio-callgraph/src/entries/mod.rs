//! Chooses the entry points, which are the methods that are called from outside the program.

mod root;
mod runners;

use std::collections::BTreeMap;

use etio_bytecode::Access;
use rustc_hash::FxHashSet;

pub(crate) use self::runners::{JUNIT3_TEST_CASE, is_test_framework};
use crate::ids::{MethodId, TypeId};
use crate::program::{Program, Source};
use crate::{Entries, Entry, Error};

const MAIN_DESCRIPTORS: [&str; 2] = ["([Ljava/lang/String;)V", "()V"];
/// From this Java release on, `main` need not be static or have parameters.
const LENIENT_RELEASE: u16 = 21;
const SPRING_COMPONENT: &str = "org.springframework.stereotype.Component";

pub(crate) type EntryPoints = BTreeMap<MethodId, Entry>;

impl Program {
    pub(crate) fn choose_entries(&mut self, asked: &[Entries]) -> Result<EntryPoints, Error> {
        let mut chosen = EntryPoints::new();
        for entries in asked {
            let found = self.entries(entries)?;
            if found.is_empty() {
                return Err(Error::NoEntries(entries.clone()));
            }
            found.into_iter().for_each(|(method, entry)| _ = chosen.entry(method).or_insert(entry));
        }
        if asked.is_empty() {
            chosen = self.usual_entries()?;
        }
        Ok(chosen)
    }

    fn usual_entries(&mut self) -> Result<EntryPoints, Error> {
        let named = self.class_path.main_classes.clone().into_iter();
        let mut chosen: EntryPoints =
            named.flat_map(|class| self.entries(&Entries::MainOf(class))).flatten().collect();
        if chosen.is_empty() {
            chosen = self.entries(&Entries::Mains)?;
        }
        chosen.extend(self.entries(&Entries::Tests)?);
        if self.class_path.is_spring_boot {
            let components = self.entries(&Entries::Annotated(SPRING_COMPONENT.to_owned()))?;
            chosen = components.into_iter().chain(chosen).collect();
        }
        if chosen.is_empty() {
            self.warnings.push(
                "there is no main method and no test, so every public method is an entry point"
                    .to_owned(),
            );
            chosen = self.entries(&Entries::Public)?;
        }
        Ok(chosen)
    }

    fn entries(&mut self, entries: &Entries) -> Result<EntryPoints, Error> {
        let classes = self.application.clone();
        let mut methods =
            Vec::from_iter(classes.iter().flat_map(|&class| &self.types[class].methods).copied());
        methods.retain(|&it| !self.methods[it].is_abstract());
        let tagged =
            |methods: Vec<MethodId>, entry| methods.into_iter().map(|it| (it, entry)).collect();
        Ok(match entries {
            Entries::MainOf(name) => tagged(vec![self.named_main(name)?], Entry::Main),
            Entries::Mains => {
                methods.retain(|&it| self.is_main(it));
                tagged(methods, Entry::Main)
            }
            Entries::Tests => self.test_entries(methods),
            Entries::Annotated(name) => {
                methods.retain(|&it| self.is_annotated(it, &name.replace('.', "/")));
                tagged(methods, Entry::Annotated)
            }
            Entries::Public => {
                methods.retain(|&it| {
                    self.methods[it].access.intersects(Access::PUBLIC | Access::PROTECTED)
                        && self.is_visible(self.methods[it].owner)
                });
                tagged(methods, Entry::Public)
            }
        })
    }

    fn named_main(&mut self, name: &str) -> Result<MethodId, Error> {
        let wanted = name.trim_end_matches(".class").replace(['.', '$'], "/");
        let spelt = |class: TypeId| self.types[class].name.replace('$', "/");
        let exact = self.application.iter().copied().find(|&it| spelt(it) == wanted);
        let short = Vec::from_iter(
            self.application
                .iter()
                .copied()
                .filter(|&it| spelt(it).ends_with(&format!("/{wanted}"))),
        );
        let Some(class) = exact.or(short.first().copied().filter(|_| short.len() == 1)) else {
            let known = if short.is_empty() { &self.application } else { &short };
            let known =
                Vec::from_iter(known.iter().map(|&it| self.types[it].name.replace('/', ".")));
            return Err(Error::no_such("class", name, &known));
        };
        let main =
            MAIN_DESCRIPTORS.iter().find_map(|descriptor| self.find(class, "main", descriptor));
        main.filter(|&it| self.is_application(it))
            .ok_or_else(|| Error::NoEntries(Entries::MainOf(name.to_owned())))
    }

    pub(crate) fn is_main(&self, method: MethodId) -> bool {
        let own = &self.methods[method];
        let is_lenient =
            self.types[own.owner].file.as_ref().is_some_and(|file| file.release >= LENIENT_RELEASE);
        let is_classic = own.is_static() && *own.descriptor == *MAIN_DESCRIPTORS[0];
        *own.name == *"main"
            && !own.access.contains(Access::PRIVATE)
            && (is_classic || is_lenient && MAIN_DESCRIPTORS.contains(&&*own.descriptor))
    }

    /// Whether the class is public or has a public subclass, through which its methods are visible.
    fn is_visible(&self, class: TypeId) -> bool {
        let is_public = |class: TypeId| self.types[class].access.contains(Access::PUBLIC);
        is_public(class)
            || self.application.iter().any(|&it| is_public(it) && self.is_subtype(it, class))
    }

    /// Whether the method has the annotation, or its class has it and a framework can call the
    /// method.
    fn is_annotated(&mut self, method: MethodId, wanted: &str) -> bool {
        let (on_method, on_class) = self.annotations(method);
        let fits = |name: &String| {
            name.strip_suffix(wanted)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', '$']))
        };
        let own = &self.methods[method];
        let is_callable = !own.access.intersects(Access::PRIVATE | Access::SYNTHETIC)
            && (own.is_virtual() || own.is_constructor());
        on_method.iter().any(fits)
            || on_class.iter().any(fits) && (is_callable || !on_method.is_empty())
    }

    /// Returns the annotations of the method and those of its class, including meta-annotations.
    fn annotations(&mut self, method: MethodId) -> (Vec<String>, Vec<String>) {
        let own = &self.methods[method];
        let (Source::Declared(index), Some(file)) =
            (own.source, self.types[own.owner].file.clone())
        else {
            return Default::default();
        };
        (
            self.with_meta_annotations(&file.methods[index].annotations),
            self.with_meta_annotations(&file.annotations),
        )
    }

    pub(crate) fn with_meta_annotations(&mut self, annotations: &[String]) -> Vec<String> {
        let mut all = annotations.to_vec();
        let mut seen = FxHashSet::default();
        let mut next = 0;
        while let Some(name) = all.get(next) {
            next += 1;
            let class = self.class(name);
            if let Some(file) = self.types[class].file.as_ref().filter(|_| seen.insert(class)) {
                all.extend(file.annotations.iter().cloned());
            }
        }
        all
    }
}
