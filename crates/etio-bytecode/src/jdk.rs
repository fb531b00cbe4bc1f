//! Reads the classes of an installed JDK. JDK 8 keeps them in `rt.jar` and a few other jars, and
//! later releases keep them in `lib/modules`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use jimage_rs::JImage;
use rustc_hash::FxHashMap;

use crate::{Archive, ClassFile, Unreadable};

/// The directories in which Linux distributions install their JDKs.
const USUAL_DIRS: [&str; 2] = ["/usr/lib/jvm", "/usr/lib64/jvm"];
const OLD_JARS: [&str; 4] = ["rt.jar", "jce.jar", "jsse.jar", "charsets.jar"];

pub struct Jdk {
    pub home: PathBuf,
    /// The Java release of the JDK, such as 8, 17 or 25.
    pub release: u16,
    classes: Classes,
}

enum Classes {
    Jars(Vec<Archive>),
    Image { image: JImage, module_of_package: FxHashMap<String, String> },
}

impl Jdk {
    /// Finds the home directory of a JDK. It tries `JAVA_HOME`, then the home of the `java` on
    /// `PATH`, and then the usual installation directories.
    pub fn find(java_home: Option<&OsStr>, path: Option<&OsStr>) -> Option<PathBuf> {
        let on_path = path.into_iter().flat_map(std::env::split_paths).filter_map(|dir| {
            Some(dir.join("java").canonicalize().ok()?.parent()?.parent()?.to_owned())
        });
        let listed = USUAL_DIRS.iter().flat_map(fs::read_dir).flatten().flatten();
        let mut installed: Vec<_> = listed.map(|entry| entry.path()).collect();
        installed.sort();
        let mut homes = java_home.map(PathBuf::from).into_iter().chain(on_path).chain(installed);
        homes.find(|home| library_dir(home).is_some())
    }

    pub fn open(home: &Path) -> Result<Self, Unreadable> {
        let incomplete = |what| Unreadable::new(format!("the JDK in {}", home.display()), what);
        let dir =
            library_dir(home).ok_or_else(|| incomplete("it has neither lib/modules nor rt.jar"))?;
        let classes = if dir.join("modules").is_file() {
            Classes::of_image(&dir.join("modules"))?
        } else {
            let paths = OLD_JARS.iter().map(|jar| dir.join(jar)).filter(|path| path.is_file());
            let opened =
                paths.map(|path| Archive::open(&path, 8)).collect::<Result<Vec<_>, _>>()?;
            Classes::Jars(opened.into_iter().flat_map(|opened| opened.own).collect())
        };
        let mut jdk = Self { home: home.to_owned(), release: 0, classes };
        jdk.release =
            jdk.class("java/lang/Object").ok_or_else(|| incomplete("it has no Object"))??.release;
        Ok(jdk)
    }

    pub fn class(&mut self, name: &str) -> Option<Result<ClassFile, Unreadable>> {
        match &mut self.classes {
            Classes::Jars(jars) => jars.iter_mut().find_map(|jar| jar.class(name)),
            Classes::Image { image, module_of_package } => {
                let module = module_of_package.get(name.rsplit_once('/')?.0)?;
                let resource = format!("/{module}/{name}.class");
                let found = image.find_resource(&resource).map_err(|error| error.to_string());
                let class = found.transpose()?.and_then(|bytes| {
                    ClassFile::parse(bytes.into_owned()).map_err(|error| error.to_string())
                });
                Some(class.map_err(|cause| Unreadable::new(format!("the JDK's {resource}"), cause)))
            }
        }
    }

    /// Returns the names of all classes, in sorted order.
    pub fn class_names(&self) -> Vec<String> {
        let mut names: Vec<_> = match &self.classes {
            Classes::Jars(jars) => {
                jars.iter().flat_map(Archive::class_names).map(String::from).collect()
            }
            Classes::Image { image, .. } => (image.resource_names_iter().flatten())
                .filter(|name| name.extension == "class" && !name.parent.is_empty())
                .map(|name| format!("{}/{}", name.parent, name.base))
                .collect(),
        };
        names.sort();
        names
    }
}

impl Classes {
    fn of_image(path: &Path) -> Result<Self, Unreadable> {
        let unreadable = |error| Unreadable::new(path.display(), error);
        let image = JImage::open(path).map_err(unreadable)?;
        let mut module_of_package = FxHashMap::default();
        for name in image.resource_names_iter() {
            let name = name.map_err(unreadable)?;
            if name.extension == "class" && !module_of_package.contains_key(&*name.parent) {
                module_of_package.insert(name.parent.into_owned(), name.module.into_owned());
            }
        }
        Ok(Self::Image { image, module_of_package })
    }
}

fn library_dir(home: &Path) -> Option<PathBuf> {
    let mut dirs = ["lib", "jre/lib"].into_iter().map(|dir| home.join(dir));
    dirs.find(|dir| ["modules", "rt.jar"].iter().any(|file| dir.join(file).is_file()))
}
