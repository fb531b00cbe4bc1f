//! Locates each class, and decides whether it belongs to the application, a library or the JDK.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use etio_bytecode::{Archive, ClassFile, Jdk, Opened};
use etio_core::{Watcher, counted};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Error, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The class has been referred to by name, but has not been loaded yet.
    Unloaded,
    Application,
    Library,
    Jdk,
    /// An array, or the class of a lambda or a proxy.
    Generated,
    Missing,
}

pub(crate) struct ClassPath {
    pub(crate) jdk: Jdk,
    /// The main classes that the manifests of the inputs name.
    pub(crate) main_classes: Vec<String>,
    pub(crate) is_spring_boot: bool,
    /// The declared service providers, as pairs of a service and a class that provides it.
    pub(crate) services: Vec<(String, String)>,
    pub(crate) warnings: Vec<String>,
    /// The warning for the most recent read failure.
    last_failure: Option<String>,
    /// The application's classes, which are read at the start. `take` leaves `None` in their place.
    application: BTreeMap<String, Option<ClassFile>>,
    /// The archives of the inputs, followed by those of the libraries.
    archives: Vec<Archive>,
    /// How many of the archives are inputs.
    inputs: usize,
    /// Maps each library class to the index of the first archive that contains it.
    libraries: FxHashMap<String, usize>,
    /// The classes that the application defines at run time. `take` removes each on first use.
    defined: FxHashMap<String, ClassFile>,
}

impl ClassPath {
    pub(crate) fn open(request: &Request, watcher: &dyn Watcher) -> Result<Self, Error> {
        let mut path = Self {
            jdk: Jdk::open(&request.jdk)?,
            main_classes: Vec::new(),
            is_spring_boot: false,
            services: Vec::new(),
            warnings: Vec::new(),
            last_failure: None,
            application: BTreeMap::new(),
            archives: Vec::new(),
            inputs: 0,
            libraries: FxHashMap::default(),
            defined: FxHashMap::default(),
        };
        let inputs = path.open_archives(request)?;
        path.inputs = inputs;
        let packages = Vec::from_iter(request.packages.iter().map(|it| as_dir(it)));
        for archive in 0..path.archives.len() {
            watcher.check()?;
            let is_own = |name: &str| match &packages[..] {
                [] => archive < inputs,
                packages => packages.iter().any(|package| name.starts_with(package)),
            };
            path.divide(archive, is_own);
        }
        path.check_releases();
        if path.application.is_empty() {
            return Err(Error::NoClasses(match (path.last_failure, request.packages.first()) {
                (Some(failure), _) => failure,
                (_, Some(package)) => format!("none is in the package {package}"),
                _ => "give jars, or the directories that the compiler writes to".to_owned(),
            }));
        }
        Ok(path)
    }

    /// Returns the sorted names of the application's classes.
    pub(crate) fn application_names(&self) -> Vec<String> {
        self.application.keys().cloned().collect()
    }

    /// Returns the sorted names of the classes in the libraries and the JDK.
    pub(crate) fn other_names(&self) -> Vec<String> {
        let mut names = self.jdk.class_names();
        names.extend(self.libraries.keys().cloned());
        names.sort();
        names
    }

    /// Returns the sorted names of the library classes that begin with `start`.
    pub(crate) fn library_names(&self, start: &str) -> Vec<String> {
        let mut names =
            Vec::from_iter(self.libraries.keys().filter(|it| it.starts_with(start)).cloned());
        names.sort();
        names
    }

    pub(crate) fn is_in_library(&self, name: &str) -> bool {
        self.libraries.contains_key(name)
    }

    pub(crate) fn has(&mut self, name: &str) -> bool {
        self.application.contains_key(name)
            || self.is_in_library(name)
            || self.jdk.class(name).is_some()
    }

    /// Adds a library class that is in no archive. If a class of that name exists already, the
    /// earlier one takes precedence.
    pub(crate) fn define(&mut self, class: ClassFile) {
        if !self.has(&class.name) {
            self.defined.entry(class.name.clone()).or_insert(class);
        }
    }

    /// Returns a class file and its origin, for the caller to load. As on the JVM, a library cannot
    /// replace a class of the JDK.
    pub(crate) fn take(&mut self, name: &str) -> Option<(Origin, ClassFile)> {
        if let Some(class) = self.application.get_mut(name) {
            return Some((Origin::Application, class.take()?));
        }
        if let Some(class) = self.defined.remove(name) {
            return Some((Origin::Library, class));
        }
        let (origin, class) = match self.jdk.class(name) {
            Some(class) => (Origin::Jdk, class),
            None => (Origin::Library, self.archives[*self.libraries.get(name)?].class(name)?),
        };
        let class = class.map_err(|error| self.fail(error.to_string())).ok()?;
        (class.name == name).then_some((origin, class))
    }

    /// Calls `read` with the name and the text of each configuration file, and with whether the
    /// file belongs to an input rather than a library.
    pub(crate) fn read_configuration(&mut self, mut read: impl FnMut(&str, &str, bool)) {
        let files =
            self.archives.iter_mut().enumerate().flat_map(|(place, archive)| {
                archive.configuration().map(move |file| (place, file))
            });
        for (place, file) in files {
            match file {
                Ok((name, text)) => read(&name, &text, place < self.inputs),
                Err(error) if self.warnings.contains(&error.to_string()) => {}
                Err(error) => self.warnings.push(error.to_string()),
            }
        }
    }

    pub(crate) fn fail(&mut self, warning: String) {
        self.last_failure = Some(warning.clone());
        self.warnings.push(warning);
    }

    /// Whether everything that was asked for could be read.
    pub(crate) fn is_complete(&self) -> bool {
        self.last_failure.is_none()
    }

    /// Adds the most recent read failure to an error. That failure may be the cause, and warnings
    /// are not shown when the analysis fails.
    pub(crate) fn with_read_failure(&self, lack: Error) -> Error {
        match &self.last_failure {
            Some(warning) => Error::Partial { lack: Box::new(lack), warning: warning.clone() },
            None => lack,
        }
    }

    /// Opens the inputs and the libraries, and returns how many of the archives are inputs.
    fn open_archives(&mut self, request: &Request) -> Result<usize, Error> {
        let mut bundled = Vec::new();
        let mut referenced = VecDeque::new();
        let mut seen = FxHashSet::default();
        let mut is_new = |path: &PathBuf| seen.insert(path.canonicalize().unwrap_or(path.clone()));
        for input in request.inputs.iter().filter(|path| is_new(path)) {
            let mut opened = Archive::open(input, self.jdk.release)?;
            self.main_classes.append(&mut opened.main_classes);
            self.is_spring_boot |= opened.is_spring_boot;
            self.admit(opened, &mut bundled, &mut referenced);
        }
        let inputs = self.archives.len();
        for library in request.libraries.iter().filter(|path| is_new(path)) {
            self.admit(Archive::open(library, self.jdk.release)?, &mut bundled, &mut referenced);
        }
        // The JVM ignores a jar that a manifest names and that is absent. If the jar matters, the
        // warning about missing classes will show it.
        while let Some(path) = referenced.pop_front() {
            if path.is_file() && is_new(&path) {
                match Archive::open(&path, self.jdk.release) {
                    Ok(opened) => self.admit(opened, &mut bundled, &mut referenced),
                    Err(error) => self.fail(error.to_string()),
                }
            }
        }
        self.archives.append(&mut bundled);
        self.services = self.archives.iter().flat_map(|it| it.services.iter().cloned()).collect();
        Ok(inputs)
    }

    fn admit(
        &mut self,
        opened: Opened,
        bundled: &mut Vec<Archive>,
        referenced: &mut VecDeque<PathBuf>,
    ) {
        opened.warnings.into_iter().for_each(|warning| self.fail(warning));
        self.archives.extend(opened.own);
        bundled.extend(opened.bundled);
        referenced.extend(opened.referenced);
    }

    /// Reads the application's classes in an archive, and notes where the others are.
    fn divide(&mut self, archive: usize, is_own: impl Fn(&str) -> bool) {
        let mut repeated = Vec::new();
        for name in Vec::from_iter(self.archives[archive].class_names().map(str::to_owned)) {
            if !is_own(&name) {
                self.libraries.entry(name).or_insert(archive);
                continue;
            }
            if self.archives[archive].is_over_limit() {
                break;
            }
            // A class is stored under the name that it declares, not its path, so that the input
            // may be a directory above the root of the packages.
            match self.archives[archive].class(&name) {
                Some(Ok(class)) if self.application.contains_key(&class.name) => {
                    repeated.push(name)
                }
                Some(Ok(class)) if class.name.starts_with("java/") => repeated.push(name),
                Some(Ok(class)) => _ = self.application.insert(class.name.clone(), Some(class)),
                Some(Err(error)) => self.fail(error.to_string()),
                None => {}
            }
        }
        if let Some(first) = repeated.first() {
            let others = match repeated.len() - 1 {
                0 => String::new(),
                more => format!(", as is the case for {} there", counted(more, "more file")),
            };
            let place = self.archives[archive].place_of(first);
            self.warnings
                .push(format!("{place} is a duplicate, and the earlier class counts{others}"));
        }
    }

    fn check_releases(&mut self) {
        let newest = self.application.values().flatten().rev().max_by_key(|class| class.release);
        if let Some(class) = newest.filter(|class| class.release > self.jdk.release) {
            self.warnings.push(format!(
                "{} is compiled for Java {}, but the JDK in {} is {}; choose a newer one with --jdk",
                class.name,
                class.release,
                self.jdk.home.display(),
                self.jdk.release
            ));
        }
    }
}

/// `com.acme` and `com.acme.*` become `com/acme/`.
fn as_dir(package: &str) -> String {
    package.trim_end_matches(['*', '.', '/']).replace('.', "/") + "/"
}
