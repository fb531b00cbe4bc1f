//! Decides which classes belong to the project, instruments them, and remembers their methods.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::class::{self, Class};
use super::mutator::Mutator;
use super::probes::{self, HOOKED};
use crate::sources::{Diagnostics, Owner, Roots};

pub(super) const SOURCE_EXTENSIONS: [&str; 4] = ["java", "kt", "groovy", "scala"];

/// The threads that answer JVMs add classes here, while the session reads them.
pub(crate) struct ClassCatalog {
    roots: Roots,
    /// Whether Maven or Gradle keeps the classes up to date. Their times are then not checked,
    /// since Gradle does not go by them.
    is_built: bool,
    /// The paths of the project's sources by file name. They are indexed when the first class
    /// arrives.
    sources: Option<FxHashMap<String, Vec<String>>>,
    /// A method's number is its index here plus one.
    methods: Vec<Arc<InstrumentedMethod>>,
    /// The numbers of each class's methods, by dotted class name.
    classes: FxHashMap<String, Vec<u32>>,
    /// Rewritten classes by the hash of the original, since each forked JVM loads the same classes.
    rewritten: FxHashMap<u64, Vec<u8>>,
    /// Whether classes run unchanged. Their methods are still listed, to resolve stack frames.
    pub(super) skips_instrumentation: bool,
    /// Whether methods also report their steps.
    pub(super) adds_steps: bool,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) mutator: Mutator,
}

pub(super) struct InstrumentedMethod {
    /// The internal name of the class, with slashes.
    pub(super) class: String,
    pub(super) name: String,
    pub(super) descriptor: String,
    pub(super) file: String,
    /// The line that each coverage flag stands for. A bridge or accessor method has none.
    pub(super) lines: Vec<u32>,
    /// The names of the methods that this one calls. Any other call from it must have gone through
    /// a library.
    pub(super) invoked: FxHashSet<String>,
}

impl ClassCatalog {
    pub(crate) fn new(roots: Roots, is_built: bool) -> Self {
        Self {
            roots,
            is_built,
            sources: None,
            methods: Vec::new(),
            classes: FxHashMap::default(),
            rewritten: FxHashMap::default(),
            skips_instrumentation: false,
            adds_steps: false,
            diagnostics: Diagnostics::default(),
            mutator: Mutator::default(),
        }
    }

    pub(super) fn method(&self, number: u32) -> Option<Arc<InstrumentedMethod>> {
        self.methods.get(number.checked_sub(1)? as usize).cloned()
    }

    pub(super) fn methods_of(
        &self,
        class: &str,
    ) -> impl Iterator<Item = (u32, &InstrumentedMethod)> {
        let numbers = self.classes.get(class).into_iter().flatten();
        numbers.map(|&number| (number, &*self.methods[number as usize - 1]))
    }

    /// Answers a request of the probe. An internal class name has no dot, so names with a dot stand
    /// for the other requests.
    pub(crate) fn respond(&mut self, name: &str, location: &Path, bytes: &[u8]) -> Vec<u8> {
        match name {
            ".offers" => self.mutator.list_mutants(&location.to_string_lossy()).unwrap_or_default(),
            ".altered" => {
                self.mutator.mutated_class(&location.to_string_lossy()).unwrap_or_default()
            }
            _ => self.rewrite(name, location, bytes),
        }
    }

    /// Returns the instrumented class, or no bytes if it stays unchanged. `location` is the class's
    /// directory or jar.
    pub(super) fn rewrite(&mut self, name: &str, location: &Path, bytes: &[u8]) -> Vec<u8> {
        let key = FxBuildHasher.hash_one((location, bytes));
        if !self.rewritten.contains_key(&key) {
            let rewritten = self.rewrite_uncached(location, bytes).unwrap_or_else(|error| {
                self.diagnostics.warn(format!("{name} gets no coverage, since {error}"));
                Vec::new()
            });
            self.rewritten.insert(key, rewritten);
        }
        self.rewritten[&key].clone()
    }

    fn rewrite_uncached(&mut self, location: &Path, bytes: &[u8]) -> class::Result<Vec<u8>> {
        let mut class = Class::parse(bytes)?;
        if let Some((_, names)) = HOOKED.iter().find(|hooked| hooked.0 == class.name) {
            probes::hook(&mut class, names)?;
            return Ok(class.to_bytes());
        }
        let Some(file) = self.source_of(&class, location) else { return Ok(Vec::new()) };
        self.check_freshness(&class, &file, location);
        self.diagnostics.class_path.insert(location.to_owned());
        self.mutator.add_class(&file, bytes);
        if class.methods.iter().all(|method| method.code.lines.is_empty()) && class.source.is_none()
        {
            // A mock or a proxy is generated without lines, and is named like a nested class.
            if !class.name.contains('$') {
                let warning = "some classes have no line tables, so they get no coverage; compile \
                               with -g, and without -g:none";
                self.diagnostics.warn(warning.to_owned());
            }
            return Ok(Vec::new());
        }
        self.add_probes(&mut class, &file)?;
        Ok(if self.skips_instrumentation { Vec::new() } else { class.to_bytes() })
    }

    pub(super) fn add_probes(&mut self, class: &mut Class, file: &str) -> class::Result<()> {
        let Class { methods, pool, header, name: class, .. } = class;
        // Other agents add methods that have no lines, such as `$jacocoInit`.
        for method in methods.iter_mut().filter(|method| !method.code.lines.is_empty()) {
            let is_written = !method.is_synthetic() || method.name.starts_with("lambda$");
            let lines = method.code.lines.iter().map(|&[_, line]| u32::from(line));
            let lines: BTreeSet<_> = lines.filter(|&line| is_written && line > 0).collect();
            let lines = Vec::from_iter(lines);
            let number = self.methods.len() as u32 + 1;
            let step_info = lines.first().filter(|_| self.adds_steps).map(|line| {
                serde_json::json!([file, readable_name(class, &method.name), line]).to_string()
            });
            let mut probe =
                |step_info| probes::probe(method, number, &lines, step_info, *header, pool);
            // A method that would be too large with steps is instrumented for coverage only.
            if let Err(error) = probe(step_info.as_deref()).or_else(|_| probe(None)) {
                self.diagnostics
                    .warn(format!("{class}.{} gets no coverage, since {error}", method.name));
                continue;
            }
            let invoked = method.code.invoked().map(|index| pool.member_name(index));
            self.methods.push(Arc::new(InstrumentedMethod {
                class: class.clone(),
                name: method.name.clone(),
                descriptor: String::from_utf8_lossy(method.descriptor).into_owned(),
                file: file.to_owned(),
                lines,
                invoked: invoked.collect::<class::Result<_>>()?,
            }));
            self.classes.entry(class.replace('/', ".")).or_default().push(number);
        }
        Ok(())
    }

    /// Finds the source file of a class. If several modules have such a file, the nearest to the
    /// class wins.
    fn source_of(&mut self, class: &Class, location: &Path) -> Option<String> {
        let (package, simple) = class.name.rsplit_once('/').unwrap_or(("", &class.name));
        let outermost = format!("{}.java", simple.split('$').next().unwrap_or(simple));
        let name = class.source.clone().unwrap_or(outermost);
        let root = &self.roots.root;
        let suffix = Path::new(package).join(&name);
        let sources = self.sources.get_or_insert_with(|| index(&self.roots)).get(&name)?;
        // Kotlin and plain `javac` do not need a directory for each package.
        let is_project_dir = matches!(self.roots.owner_of(location), Owner::Project(_))
            && !self.roots.is_file(location);
        let fits = |file: &&String| is_project_dir || Path::new(file).ends_with(&suffix);
        let similarity = |file: &&String| {
            let shared = root.join(file).iter().zip(location).take_while(|(a, b)| a == b).count();
            (Path::new(file).ends_with(&suffix), shared, std::cmp::Reverse(file.len()))
        };
        sources.iter().filter(fits).max_by_key(similarity).cloned()
    }

    fn check_freshness(&mut self, class: &Class, file: &str, location: &Path) {
        let is_jar = self.roots.is_file(location);
        let built =
            if is_jar { location.into() } else { location.join(format!("{}.class", class.name)) };
        let is_installed = match self.roots.owner_of(location) {
            Owner::WorkingTree(path) => {
                self.diagnostics.external_code.insert(format!("{path} from your working tree"));
                return;
            }
            owner_of => owner_of == Owner::Library && is_jar,
        };
        if (is_installed || !self.is_built) && self.roots.is_older(&built, file) {
            self.diagnostics.stale(&self.roots, file);
        }
    }
}

fn index(roots: &Roots) -> FxHashMap<String, Vec<String>> {
    let mut sources = FxHashMap::<_, Vec<_>>::default();
    for path in roots.files(&SOURCE_EXTENSIONS) {
        sources.entry(path.rsplit('/').next().unwrap_or(&path).to_owned()).or_default().push(path);
    }
    sources
}

/// Gives `Outer.Inner.method`, or `Outer.Inner.method.<lambda>` for a lambda in that method.
pub(super) fn readable_name(class: &str, method: &str) -> String {
    let class = class.rsplit('/').next().unwrap_or_default().replace('$', ".");
    match method.strip_prefix("lambda$").and_then(|rest| rest.split('$').next()) {
        Some(host) => format!("{class}.{host}.<lambda>"),
        None => format!("{class}.{method}"),
    }
}
