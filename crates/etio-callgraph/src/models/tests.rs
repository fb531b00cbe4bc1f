//! Checks the models against real JDKs.

use std::path::Path;
use std::process::Command;

use etio_bytecode::Jdk;

use super::table::split_method;
use super::{FILES, Treatment, table};

fn jdks() -> [Jdk; 3] {
    ["8", "17", "25"].map(|release| {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/jdk");
        let home = Command::new(script).arg(release).output().unwrap().stdout;
        Jdk::open(Path::new(String::from_utf8(home).unwrap().trim())).unwrap()
    })
}

#[test]
#[ignore = "needs Java tools; `scripts/test jvm` runs it"]
fn each_method_that_a_model_names_is_in_some_jdk() {
    let mut jdks = jdks();
    let mut exists = |class: &str, fits: &dyn Fn(&str, &str) -> bool| {
        let classes = jdks.iter_mut().filter_map(|jdk| jdk.class(class)?.ok());
        classes.flat_map(|class| class.methods).any(|it| fits(&it.name, &it.descriptor))
    };
    let mut unknown = Vec::new();
    for (class, patterns) in &table().patterns {
        let lost = patterns
            .iter()
            .filter(|it| !exists(class, &|name, descriptor| it.fits(name, descriptor)));
        unknown
            .extend(lost.map(|pattern| format!("{class}.{}{}", pattern.name, pattern.descriptor)));
    }
    for line in FILES.iter().flat_map(|file| file.lines()).filter(|line| line.starts_with(' ')) {
        if let Some(method) = line.split_whitespace().skip_while(|&word| word != "call").nth(1) {
            let (class, name, descriptor) = split_method(method);
            if !exists(class, &|own, signature| (own, signature) == (name, descriptor)) {
                unknown.push(method.to_owned());
            }
        }
    }
    assert_eq!(unknown, [""; 0]);
}

#[test]
#[ignore = "needs Java tools; `scripts/test jvm` runs it"]
fn each_model_becomes_a_body() {
    for jdk in jdks() {
        let request = crate::Request::new(vec!["/usr/share/java/hamcrest.jar".into()], jdk.home);
        let class_path = crate::program::ClassPath::open(&request, &etio_core::Unwatched).unwrap();
        let mut program = crate::program::Program::new(class_path, false);
        table().patterns.keys().for_each(|class| _ = program.class(class));
        for class in table().stand_ins.keys() {
            let class = program.class(class);
            program.stand_in(class);
        }
        let modelled = Vec::from_iter(
            program.methods.indices().filter(|&it| program.methods[it].model.is_some()),
        );
        let filled = modelled.iter().filter(|&&method| !program.body(method).statements.is_empty());
        assert!(filled.count() > 150);
        assert!(program.missing.is_empty() && program.class_path.is_complete());
    }
}

#[test]
fn the_longest_pattern_decides() {
    let classes = [
        "java/lang/Thread$State",
        "java/lang/ThreadLocal",
        "java/lang/ref/Cleaner",
        "sun/nio/fs/UnixPath",
    ];
    assert_eq!(
        classes.map(|class| table().treatment(class)),
        [Treatment::Summarise, Treatment::Analyse, Treatment::Summarise, Treatment::Value]
    );
}
