//! Finds Maven's local repository, and the jars in it that belong to the project.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use roxmltree::{Document, Node};

use crate::argv::option;
use crate::checkout::Checkout;
use crate::command::TestCommand;

const REPOSITORY_OPTION: &str = "-Dmaven.repo.local=";
/// A limit above the size of any real project, which ends a cycle of modules.
const MAX_MODULES: usize = 10_000;

/// The directories from which Maven may load modules of the project that it does not build.
pub(super) fn installed_modules(
    command: &TestCommand,
    checkout: Option<&Checkout>,
) -> Vec<PathBuf> {
    let dirs = reactor(&command.dir, command.root()).and_then(|reactor| {
        let local_repository = repository(&command.argv, &command.dir)?;
        let mut dirs = siblings(reactor, &local_repository);
        // A copy of the project has its own directories for the modules that were installed in it,
        // and links to the others.
        let copies =
            checkout.iter().flat_map(|it| dirs.iter().map(|dir| it.workspace.path_of(dir)));
        dirs.extend(Vec::from_iter(copies));
        Some(dirs)
    });
    dirs.unwrap_or_default()
}

/// The directory of the outermost `pom.xml` around `dir`.
fn reactor<'a>(dir: &'a Path, root: &Path) -> Option<&'a Path> {
    let dirs = dir.ancestors().take_while(|it| it.starts_with(root));
    dirs.filter(|it| it.join("pom.xml").exists()).last()
}

/// The local repository of a command that runs in `dir`, by Maven's own order of precedence.
fn repository(argv: &[OsString], dir: &Path) -> Option<PathBuf> {
    let given = argv.iter().rev().find_map(|it| it.to_str()?.strip_prefix(REPOSITORY_OPTION));
    let configured = || {
        let config = dir.ancestors().map(|it| etio_text::read(&it.join(".mvn/maven.config")));
        let texts = env::var("MAVEN_ARGS").ok().into_iter().chain(config.flatten().take(1));
        texts.chain(env::var("MAVEN_OPTS")).find_map(|text| {
            let mut argv = text.split_whitespace().rev();
            argv.find_map(|arg| arg.strip_prefix(REPOSITORY_OPTION)).map(PathBuf::from)
        })
    };
    let usual = || {
        let home = env::home_dir()?;
        let settings = etio_text::read(&home.join(".m2/settings.xml")).unwrap_or_default();
        let named = Document::parse(&settings).ok().and_then(|settings| {
            let path = text_of(settings.root_element(), "localRepository")?;
            Some(path.replace("${user.home}", &home.to_string_lossy()).into())
        });
        Some(named.unwrap_or(home.join(".m2/repository")))
    };
    Some(dir.join(given.map(PathBuf::from).or_else(configured).or_else(usual)?))
}

/// The directories in the repository from which one module may load its installed siblings.
fn siblings(reactor: &Path, repository: &Path) -> Vec<PathBuf> {
    let dir = |text: &String| dir_of(Document::parse(text).ok()?.root_element());
    let dirs = poms_under(reactor).into_iter().skip(1).filter_map(|text| dir(&text));
    dirs.map(|inner| repository.join(inner)).collect()
}

/// The text of each `pom.xml` of the command's project, as it is in the working tree.
pub(super) fn poms(command: &TestCommand) -> Vec<String> {
    let named = ["-f", "--file"].iter().find_map(|name| option(&command.argv, name));
    let start = command.dir.join(named.unwrap_or_default());
    reactor(&start, command.root()).map(poms_under).unwrap_or_default()
}

/// The text of the reactor's `pom.xml`, followed by those of its modules.
fn poms_under(reactor: &Path) -> Vec<String> {
    let mut pending = vec![reactor.to_owned()];
    let mut found = Vec::new();
    while let Some(dir) = pending.pop().filter(|_| found.len() < MAX_MODULES) {
        let text = fs::read(dir.join("pom.xml")).unwrap_or_default();
        let text = etio_text::decode(&text);
        let Ok(pom) = Document::parse(&text) else { continue };
        let modules = pom.descendants().filter(|node| node.has_tag_name("module"));
        pending.extend(modules.filter_map(|node| Some(dir.join(node.text()?.trim()))));
        found.push(text.to_string());
    }
    found
}

/// A module's directory within a repository. If a property gives the version, it is unknown here,
/// so the directory of all versions is returned.
fn dir_of(project: Node) -> Option<PathBuf> {
    let parent = project.children().find(|node| node.has_tag_name("parent"));
    let inherited = |name| text_of(project, name).or_else(|| text_of(parent?, name));
    let artifact =
        Path::new(&inherited("groupId")?.replace('.', "/")).join(text_of(project, "artifactId")?);
    let version = inherited("version").filter(|version| !version.contains('$'));
    Some(version.map_or(artifact.clone(), |version| artifact.join(version)))
}

fn text_of<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    Some(node.children().find(|child| child.has_tag_name(name))?.text()?.trim())
}
