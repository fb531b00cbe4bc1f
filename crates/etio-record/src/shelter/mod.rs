//! Private copies of the places that a set-up or a wrapper installs to, so that the user's own stay
//! as they are.

mod environments;

use std::ffi::OsString;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use walkdir::WalkDir;

pub(crate) use self::environments::python;
use crate::jvm::maven::{self, REPOSITORY_OPTION};
use crate::paths::{on_path, without_dots};
use crate::{Checkout, TestCommand};

/// How a file gets into a copy.
enum Way {
    Copy,
    /// For what is only ever read.
    Link,
}

pub(crate) fn maven(checkout: &mut Checkout, command: &TestCommand) -> io::Result<()> {
    let repository = maven::reactor(&command.folder, command.root())
        .and_then(|reactor| Some((reactor, maven::repository(&command.words, &command.folder)?)));
    let Some((reactor, own)) = repository else { return Ok(()) };
    let (copy, siblings) = (checkout.beside(".maven"), maven::siblings(reactor, &own));
    // Maven writes through a link, so whatever it may install or download again is copied.
    mirror(&own, &copy, |file| {
        let is_installed = file.ancestors().nth(2).map(|it| it.join("maven-metadata-local.xml"));
        let may_change = is_installed.is_some_and(|metadata| metadata.exists())
            || file.to_string_lossy().contains("SNAPSHOT")
            || siblings.iter().any(|sibling| file.starts_with(sibling));
        let is_artifact = file.extension().is_some_and(|it| it == "jar" || it == "pom");
        if is_artifact && !may_change { Way::Link } else { Way::Copy }
    })?;
    // Maven 3.9 reads the first, which outweighs its files. Earlier ones read the second.
    for name in ["MAVEN_ARGS", "MAVEN_OPTS"] {
        let mut options = env::var_os(name).unwrap_or_default();
        options.extend([" ".into(), REPOSITORY_OPTION.into(), OsString::from(&copy)]);
        checkout.variables.push((name, options));
    }
    // And there the project's own settings outweigh it, but not the command line.
    if let Some(mvn) = on_path("mvn").filter(|_| reactor.join(".mvn/maven.config").exists()) {
        let (folder, quoted) = (checkout.beside(".programs"), |it: &Path| {
            it.display().to_string().replace('\'', r"'\''")
        });
        let script = format!(
            "#!/bin/sh\nexec '{}' \"$@\" '{REPOSITORY_OPTION}{}'\n",
            quoted(&mvn),
            quoted(&copy)
        );
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("mvn"), script)?;
        fs::set_permissions(folder.join("mvn"), fs::Permissions::from_mode(0o700))?;
        checkout.programs.push(folder);
    }
    checkout.stand_ins.push((own, copy));
    Ok(())
}

/// Copies keep their times, which tell them from what is built later. Nothing is done if `to` exists.
fn mirror(from: &Path, to: &Path, way_for: impl Fn(&Path) -> Way) -> io::Result<()> {
    if to.exists() {
        return Ok(());
    }
    fs::create_dir_all(to)?;
    for entry in WalkDir::new(from).min_depth(1).into_iter().flatten() {
        let (file, kind) = (entry.path(), entry.file_type());
        let copy = to.join(file.strip_prefix(from).unwrap_or(file));
        if kind.is_dir() {
            fs::create_dir(copy)?;
        } else if kind.is_symlink() {
            symlink(link_target(file, from, to)?, copy)?;
        } else if kind.is_file() {
            match way_for(file) {
                Way::Link => symlink(file, copy)?,
                Way::Copy => etio_process::copy_with_time(file, &copy)?,
            }
        }
    }
    Ok(())
}

/// A link within the folder stays within the copy, and one that leads out keeps its goal.
fn link_target(link: &Path, from: &Path, to: &Path) -> io::Result<PathBuf> {
    let goal = without_dots(&link.with_file_name(fs::read_link(link)?));
    Ok(goal.strip_prefix(from).map_or(goal.clone(), |inner| to.join(inner)))
}
