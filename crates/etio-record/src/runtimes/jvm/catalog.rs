//! Decides which classes are the project's, rewrites those, and remembers their methods.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::alterer::Alterer;
use super::class::{self, Class};
use super::collector::readable_name;
use super::probes::{self, HOOKED};
use crate::sources::{Remarks, Roots, Whose};

pub(super) const SOURCE_ENDINGS: [&str; 4] = ["java", "kt", "groovy", "scala"];

pub(crate) struct Catalog {
    roots: Roots,
    /// Maven and Gradle see to it that classes are fresh, and Gradle does not go by their times.
    is_built: bool,
    /// The project's sources by their names, once a class has come.
    sources: Option<FxHashMap<String, Vec<String>>>,
    /// A method's number is its place here, from 1.
    methods: Vec<Arc<Method>>,
    /// The numbers of each class's methods, by its name with dots.
    classes: FxHashMap<String, Vec<u32>>,
    /// Each fork loads the same classes, by their hash.
    rewritten: FxHashMap<u64, Vec<u8>>,
    /// Classes run as they are. Their methods are still listed, for the frames of a stack.
    pub(super) leaves_code_alone: bool,
    /// Methods also tell their steps.
    pub(super) adds_steps: bool,
    pub(crate) remarks: Remarks,
    pub(crate) alterer: Alterer,
}

pub(super) struct Method {
    /// With slashes.
    pub(super) class: String,
    pub(super) name: String,
    pub(super) descriptor: String,
    pub(super) file: String,
    /// The line of each flag. A bridge or an accessor has none.
    pub(super) lines: Vec<u32>,
    /// The names of the methods that it calls. Any other call from it went through a library.
    pub(super) invoked: FxHashSet<String>,
}

impl Catalog {
    pub(crate) fn new(roots: Roots, is_built: bool) -> Self {
        Self {
            roots,
            is_built,
            sources: None,
            methods: Vec::new(),
            classes: FxHashMap::default(),
            rewritten: FxHashMap::default(),
            leaves_code_alone: false,
            adds_steps: false,
            remarks: Remarks::default(),
            alterer: Alterer::default(),
        }
    }

    pub(super) fn method(&self, number: u32) -> Option<Arc<Method>> {
        self.methods.get(number.checked_sub(1)? as usize).cloned()
    }

    pub(super) fn methods_of(&self, class: &str) -> impl Iterator<Item = (u32, &Method)> {
        let numbers = self.classes.get(class).into_iter().flatten();
        numbers.map(|&number| (number, &*self.methods[number as usize - 1]))
    }

    /// What `Desk.java` gets back. No class's name has a dot, so those stand for other requests.
    pub(crate) fn answer(&mut self, name: &str, place: &Path, bytes: &[u8]) -> Vec<u8> {
        match name {
            ".offers" => self.alterer.offers(&place.to_string_lossy()).unwrap_or_default(),
            ".altered" => self.alterer.altered(&place.to_string_lossy()).unwrap_or_default(),
            _ => self.rewrite(name, place, bytes),
        }
    }

    /// The class with probes or hooks, or nothing if it stays as it is. `place` is its directory or jar.
    pub(super) fn rewrite(&mut self, name: &str, place: &Path, bytes: &[u8]) -> Vec<u8> {
        let key = FxBuildHasher.hash_one((place, bytes));
        if !self.rewritten.contains_key(&key) {
            let rewritten = self.rewrite_anew(place, bytes).unwrap_or_else(|error| {
                self.remarks.warn(format!("{name} runs unrecorded, since {error}"));
                Vec::new()
            });
            self.rewritten.insert(key, rewritten);
        }
        self.rewritten[&key].clone()
    }

    fn rewrite_anew(&mut self, place: &Path, bytes: &[u8]) -> class::Result<Vec<u8>> {
        let mut class = Class::parse(bytes)?;
        if let Some((_, names)) = HOOKED.iter().find(|hooked| hooked.0 == class.name) {
            probes::hook(&mut class, names)?;
            return Ok(class.to_bytes());
        }
        let Some(file) = self.source_of(&class, place) else { return Ok(Vec::new()) };
        self.check_freshness(&class, &file, place);
        self.remarks.class_path.insert(place.to_owned());
        self.alterer.notice(&file, bytes);
        if class.methods.iter().all(|method| method.code.lines.is_empty()) && class.source.is_none()
        {
            let warning = "classes with no line tables run unrecorded; compile with -g, and \
                           without -g:none";
            self.remarks.warn(warning.to_owned());
            return Ok(Vec::new());
        }
        self.add_probes(&mut class, &file)?;
        Ok(if self.leaves_code_alone { Vec::new() } else { class.to_bytes() })
    }

    pub(super) fn add_probes(&mut self, class: &mut Class, file: &str) -> class::Result<()> {
        let Class { methods, pool, header, name: class, .. } = class;
        // Other agents add methods, such as `$jacocoInit`, which come from no line.
        for method in methods.iter_mut().filter(|method| !method.code.lines.is_empty()) {
            let is_written = !method.is_synthetic() || method.name.starts_with("lambda$");
            let lines = method.code.lines.iter().map(|&[_, line]| u32::from(line));
            let lines: BTreeSet<_> = lines.filter(|&line| is_written && line > 0).collect();
            let (lines, number) = (Vec::from_iter(lines), self.methods.len() as u32 + 1);
            let place = lines.first().filter(|_| self.adds_steps).map(|line| {
                serde_json::json!([file, readable_name(class, &method.name), line]).to_string()
            });
            let mut probe = |place| probes::probe(method, number, &lines, place, *header, pool);
            // A method that has no room for its steps still counts its lines.
            if let Err(error) = probe(place.as_deref()).or_else(|_| probe(None)) {
                self.remarks
                    .warn(format!("{class}.{} runs unrecorded, since {error}", method.name));
                continue;
            }
            let invoked = method.code.invoked().map(|index| pool.member_name(index));
            self.methods.push(Arc::new(Method {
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

    /// Of several modules with such a file, the one nearest to the class.
    fn source_of(&mut self, class: &Class, place: &Path) -> Option<String> {
        let (package, simple) = class.name.rsplit_once('/').unwrap_or(("", &class.name));
        let outermost = format!("{}.java", simple.split('$').next().unwrap_or(simple));
        let name = class.source.clone().unwrap_or(outermost);
        let (root, ending) = (&self.roots.root, Path::new(package).join(&name));
        let sources = self.sources.get_or_insert_with(|| index(&self.roots)).get(&name)?;
        // Kotlin and plain `javac` do not need a directory for each package.
        let is_own =
            matches!(self.roots.whose(place), Whose::Project(_)) && !self.roots.is_file(place);
        let fits = |file: &&String| is_own || Path::new(file).ends_with(&ending);
        let nearness = |file: &&String| {
            let shared = root.join(file).iter().zip(place).take_while(|(a, b)| a == b).count();
            (Path::new(file).ends_with(&ending), shared, std::cmp::Reverse(file.len()))
        };
        sources.iter().filter(fits).max_by_key(nearness).cloned()
    }

    fn check_freshness(&mut self, class: &Class, file: &str, place: &Path) {
        let is_jar = self.roots.is_file(place);
        let built = if is_jar { place.into() } else { place.join(format!("{}.class", class.name)) };
        let is_installed = match self.roots.whose(place) {
            Whose::Origin(path) => {
                self.remarks.strays.insert(format!("{path} from your own tree"));
                return;
            }
            whose => whose == Whose::Library && is_jar,
        };
        if (is_installed || !self.is_built) && self.roots.is_older(&built, file) {
            self.remarks.stale(&self.roots, file);
        }
    }
}

fn index(roots: &Roots) -> FxHashMap<String, Vec<String>> {
    let mut sources = FxHashMap::<_, Vec<_>>::default();
    for path in roots.files(&SOURCE_ENDINGS) {
        sources.entry(path.rsplit('/').next().unwrap_or(&path).to_owned()).or_default().push(path);
    }
    sources
}
