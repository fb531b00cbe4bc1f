//! Reads one entry of a class path: a directory, a jar, a war or a Spring Boot jar.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::manifest::Manifest;
use crate::store::Store;
use crate::{ClassFile, Unreadable};

const MAX_CLASS_BYTES: u64 = 16 << 20;
const MAX_NESTED_BYTES: u64 = 512 << 20;

const MANIFEST: &str = "META-INF/MANIFEST.MF";
const SERVICES: &str = "META-INF/services/";
const VERSIONS: &str = "META-INF/versions/";
/// A war or a Spring Boot jar keeps its classes and its libraries under one of these directories.
const CONTAINERS: [&str; 2] = ["BOOT-INF/", "WEB-INF/"];
/// The extensions of files that may tell a framework which classes to load.
const CONFIGURATION: [&str; 22] = [
    "cfg",
    "conf",
    "config",
    "csv",
    "ftl",
    "fxml",
    "groovy",
    "ini",
    "js",
    "json",
    "jsp",
    "policy",
    "properties",
    "tld",
    "toml",
    "txt",
    "xhtml",
    "xml",
    "xsl",
    "xslt",
    "yaml",
    "yml",
];

pub struct Archive {
    /// The name that messages use for the archive: its path, or `outer.jar!/inner.jar`.
    name: String,
    /// The declared service providers, as pairs of a service and a class that provides it.
    pub services: Vec<(String, String)>,
    store: Store,
    /// Maps the class name that each class file's path implies to that file's entry.
    classes: BTreeMap<String, String>,
    /// The entries that are configuration files.
    configuration: Vec<String>,
}

/// The archives and the metadata that one path adds to the class path.
#[derive(Default)]
pub struct Opened {
    /// The archive itself and, if it is a directory, the jars inside it.
    pub own: Vec<Archive>,
    /// The library jars that are packed under `BOOT-INF/` or `WEB-INF/`.
    pub bundled: Vec<Archive>,
    /// The libraries that the manifest's `Class-Path` header lists.
    pub referenced: Vec<PathBuf>,
    pub main_classes: Vec<String>,
    pub is_spring_boot: bool,
    pub warnings: Vec<String>,
}

impl Archive {
    /// Opens a class path entry. `release` is the Java release whose classes are chosen from a
    /// multi-release jar.
    pub fn open(path: &Path, release: u16) -> Result<Opened, Unreadable> {
        let name = path.display().to_string();
        let mut opened = Opened::default();
        let unreadable = |error| Unreadable::new(&name, error);
        let kind = path.metadata().map_err(unreadable)?;
        let dir = path.parent().unwrap_or(path);
        let (store, entries) = if kind.is_dir() {
            opened.listed(Store::Dir(path.into()))
        } else if !kind.is_file() {
            return Err(Unreadable::new(name, "it is neither a file nor a directory"));
        } else if name.ends_with(".class") {
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            (Store::Dir(dir.into()), vec![file.into_owned()])
        } else {
            opened.listed(Store::zip_file(path).map_err(unreadable)?)
        };
        let (mut archive, manifest) = opened.index(name, store, &entries, release);
        opened.note(&manifest, dir);
        let mut loose = Vec::new();
        for entry in entries.iter().filter(|entry| entry.ends_with(".jar")) {
            let is_bundled = CONTAINERS.iter().any(|container| entry.starts_with(container));
            if (!is_bundled && !kind.is_dir()) || archive.store.is_over_limit() {
                continue;
            }
            match archive.store.nested(entry, MAX_NESTED_BYTES) {
                Ok(store) => {
                    let (store, entries) = opened.listed(store);
                    let (inner, _) = opened.index(archive.place(entry), store, &entries, release);
                    if is_bundled { &mut opened.bundled } else { &mut loose }.push(inner);
                }
                Err(error) => opened.warn(Unreadable::new(archive.place(entry), error)),
            }
        }
        opened.own = [archive].into_iter().chain(loose).collect();
        Ok(opened)
    }

    /// Returns the class names that the paths of the entries imply, in sorted order.
    pub fn class_names(&self) -> impl Iterator<Item = &str> {
        self.classes.keys().map(String::as_str)
    }

    /// Returns the location of a class file, for use in messages.
    pub fn place_of(&self, class: &str) -> String {
        self.place(self.classes.get(class).map_or(class, String::as_str))
    }

    pub fn class(&mut self, name: &str) -> Option<Result<ClassFile, Unreadable>> {
        let entry = self.classes.get(name)?.clone();
        Some(self.class_at(&entry))
    }

    /// Returns the entry name and the text of each configuration file, including the manifest.
    pub fn configuration(&mut self) -> impl Iterator<Item = Result<(String, String), Unreadable>> {
        self.configuration.clone().into_iter().map_while(|entry| {
            let bytes = (!self.is_over_limit()).then(|| self.read(&entry))?;
            // Removing the zero bytes makes an ASCII name in a UTF-16 file readable as UTF-8.
            let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).replace('\0', "");
            Some(bytes.map(|bytes| (entry, text(bytes))))
        })
    }

    /// Whether the archive has reached its limit of unpacked bytes, so that nothing more can be
    /// read.
    pub fn is_over_limit(&self) -> bool {
        self.store.is_over_limit()
    }

    fn class_at(&mut self, entry: &str) -> Result<ClassFile, Unreadable> {
        ClassFile::parse(self.read(entry)?)
            .map_err(|error| Unreadable::new(self.place(entry), error))
    }

    fn read(&mut self, entry: &str) -> Result<Vec<u8>, Unreadable> {
        let bytes = self.store.read(entry, MAX_CLASS_BYTES);
        bytes.map_err(|error| Unreadable::new(self.place(entry), error))
    }

    fn place(&self, entry: &str) -> String {
        match &self.store {
            Store::Dir(root) => root.join(entry).display().to_string(),
            Store::Zip { .. } => format!("{}!/{entry}", self.name),
        }
    }

    /// Indexes an entry. `path` is the name under which a class loader would look it up.
    fn admit(&mut self, path: &str, entry: &str) -> Result<(), Unreadable> {
        if self.is_over_limit() && !path.ends_with(".class") {
            return Ok(());
        }
        if let Some(service) = path.strip_prefix(SERVICES).filter(|name| !name.is_empty()) {
            for line in String::from_utf8_lossy(&self.read(entry)?).lines() {
                let provider = line.split('#').next().unwrap_or(line).trim_matches(is_blank);
                if !provider.is_empty() {
                    self.services.push((service.replace('.', "/"), provider.replace('.', "/")));
                }
            }
        } else if path.rsplit('/').next() == Some("module-info.class") {
            let provided = self.class_at(entry)?.provided();
            self.services
                .extend(provided.map_err(|error| Unreadable::new(self.place(entry), error))?);
        } else if let Some(class) = path.strip_suffix(".class") {
            self.classes.insert(class.to_owned(), entry.to_owned());
        }
        Ok(())
    }
}

impl Opened {
    fn listed(&mut self, store: Store) -> (Store, Vec<String>) {
        let names = store.names(|warning| self.warnings.push(warning));
        (store, names)
    }

    fn index(
        &mut self,
        name: String,
        store: Store,
        entries: &[String],
        release: u16,
    ) -> (Archive, Manifest) {
        let configuration = entries.iter().filter(|it| is_configuration(it)).cloned().collect();
        let mut archive =
            Archive { name, services: Vec::new(), store, classes: BTreeMap::new(), configuration };
        let bytes = entries.iter().find(|entry| *entry == MANIFEST).map(|it| archive.read(it));
        let bytes = bytes.transpose().map_err(|error| self.warn(error)).ok().flatten();
        let manifest = bytes.map(|bytes| Manifest::parse(&bytes)).unwrap_or_default();
        let is_versioned =
            manifest.get("Multi-Release").is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let newest = if is_versioned { release } else { 0 };
        // In a war or a Spring Boot jar, the classes outside this root belong to the launcher.
        let root = (CONTAINERS.map(|container| format!("{container}classes/")).into_iter())
            .find(|root| entries.iter().any(|entry| entry.starts_with(root)));
        let mut visible: Vec<_> = (entries.iter())
            .filter_map(|entry| {
                let inside = entry.strip_prefix(root.as_deref().unwrap_or_default());
                let (version, path) =
                    versioned(inside.or(entry.starts_with(SERVICES).then_some(entry))?)?;
                (version <= newest).then_some((version, path, entry))
            })
            .collect();
        visible.sort();
        for (_, path, entry) in visible {
            archive.admit(path, entry).unwrap_or_else(|error| self.warn(error));
        }
        (archive, manifest)
    }

    fn note(&mut self, manifest: &Manifest, dir: &Path) {
        self.is_spring_boot = manifest.get("Start-Class").is_some();
        let main = manifest.get("Start-Class").or(manifest.get("Main-Class"));
        self.main_classes.extend(main.map(|class| class.replace('.', "/")));
        self.referenced.extend(manifest.class_path().map(|path| dir.join(path)));
    }

    fn warn(&mut self, error: Unreadable) {
        self.warnings.push(error.to_string());
    }
}

/// Splits an entry of a multi-release jar into its Java release and its path within that release's
/// directory. The release is 0 for an unversioned entry.
fn versioned(entry: &str) -> Option<(u16, &str)> {
    let Some(rest) = entry.strip_prefix(VERSIONS) else { return Some((0, entry)) };
    let (version, path) = rest.split_once('/')?;
    Some((version.parse().ok()?, path))
}

fn is_configuration(entry: &str) -> bool {
    let extension = entry.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    let is_metadata = entry.split('/').any(|dir| dir == "META-INF")
        && !entry.ends_with('/')
        && !["class", "jar", "so", "dll", "dylib", "jnilib"].contains(&&*extension);
    is_metadata || CONFIGURATION.contains(&&*extension)
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}
