//! Where Maven keeps its local repository, and which of the jars there are the project's own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use roxmltree::{Document, Node};

use crate::words::option;
use crate::{Checkout, TestCommand};

const REPOSITORY_OPTION: &str = "-Dmaven.repo.local=";
/// More than any project has. It ends a cycle of modules.
const MOST_MODULES: usize = 10_000;

/// The folders from which Maven may take modules of the project that it does not build.
pub(super) fn installed_modules(
    command: &TestCommand,
    checkout: Option<&Checkout>,
) -> Vec<PathBuf> {
    let folders = reactor(&command.folder, command.root()).and_then(|reactor| {
        let own = repository(&command.words, &command.folder)?;
        let mut folders = siblings(reactor, &own);
        // A copy has its own of those that were installed there, and links to the others.
        let copies = checkout
            .iter()
            .flat_map(|it| folders.iter().map(|folder| it.workspace.path_of(folder)));
        folders.extend(Vec::from_iter(copies));
        Some(folders)
    });
    folders.unwrap_or_default()
}

/// The folder of the outermost `pom.xml` around `folder`.
fn reactor<'a>(folder: &'a Path, root: &Path) -> Option<&'a Path> {
    let folders = folder.ancestors().take_while(|it| it.starts_with(root));
    folders.filter(|it| it.join("pom.xml").exists()).last()
}

/// Of the command that runs in `folder`. Maven's own order of precedence holds.
fn repository(words: &[OsString], folder: &Path) -> Option<PathBuf> {
    let given = words.iter().rev().find_map(|it| it.to_str()?.strip_prefix(REPOSITORY_OPTION));
    let configured = || {
        let config = folder.ancestors().map(|it| fs::read_to_string(it.join(".mvn/maven.config")));
        let texts = env::var("MAVEN_ARGS").ok().into_iter().chain(config.flatten().take(1));
        texts.chain(env::var("MAVEN_OPTS")).find_map(|text| {
            let mut words = text.split_whitespace().rev();
            words.find_map(|word| word.strip_prefix(REPOSITORY_OPTION)).map(PathBuf::from)
        })
    };
    let usual = || {
        let home = env::home_dir()?;
        let settings = fs::read_to_string(home.join(".m2/settings.xml")).unwrap_or_default();
        let named = Document::parse(&settings).ok().and_then(|settings| {
            let path = text_of(settings.root_element(), "localRepository")?;
            Some(path.replace("${user.home}", &home.to_string_lossy()).into())
        });
        Some(named.unwrap_or(home.join(".m2/repository")))
    };
    Some(folder.join(given.map(PathBuf::from).or_else(configured).or_else(usual)?))
}

/// The folders of a repository from which one module may take its installed siblings.
fn siblings(reactor: &Path, repository: &Path) -> Vec<PathBuf> {
    let folder = |text: &String| folder_of(Document::parse(text).ok()?.root_element());
    let folders = poms_under(reactor).into_iter().skip(1).filter_map(|text| folder(&text));
    folders.map(|inner| repository.join(inner)).collect()
}

/// The text of each `pom.xml` of the command's project, as it is in the user's tree.
pub(super) fn poms(command: &TestCommand) -> Vec<String> {
    let named = ["-f", "--file"].iter().find_map(|name| option(&command.words, name));
    let start = command.folder.join(named.unwrap_or_default());
    reactor(&start, command.root()).map(poms_under).unwrap_or_default()
}

/// That of the reactor comes first.
fn poms_under(reactor: &Path) -> Vec<String> {
    let (mut pending, mut found) = (vec![reactor.to_owned()], Vec::new());
    while let Some(folder) = pending.pop().filter(|_| found.len() < MOST_MODULES) {
        let text = fs::read(folder.join("pom.xml")).unwrap_or_default();
        let text = etio_text::decode(&text);
        let Ok(pom) = Document::parse(&text) else { continue };
        let modules = pom.descendants().filter(|node| node.has_tag_name("module"));
        pending.extend(modules.filter_map(|node| Some(folder.join(node.text()?.trim()))));
        found.push(text.to_string());
    }
    found
}

/// A version that a property gives is not known here, so all versions count.
fn folder_of(project: Node) -> Option<PathBuf> {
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
