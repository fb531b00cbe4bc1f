//! What runs must come from the revision under trial.

use crate::project::*;

const LOADER: &str = "\
import ctypes, os
most = ctypes.CDLL(os.path.dirname(__file__) + '/limit.so').most
def total(prices):
    return sum(prices[:LIMIT])
";

/// The limit in C is harmless until the cart uses it, and that until the limit is lowered.
#[test]
fn a_prebuilt_library_confirms_nothing_until_the_setup_builds_it() {
    let project = Project::shop();
    let build = "cc -shared limit.c -o shop/limit.so";
    project.write(".gitignore", "*.so\n").write("Makefile", format!("all:\n\t{build}\n"));
    project.write("limit.c", "int most() { return 9; }");
    project.write("shop/cart.py", LOADER.replace("LIMIT", "9")).commit("Add a limit");
    project.write("shop/cart.py", LOADER.replace("LIMIT", "most()")).commit("Use it");
    let culprit = project.write("limit.c", "int most() { return 2; }").commit("Lower it");
    project.chores(1).sh(build);

    let refusal = "shop/limit.so of your working tree, although limit.c has changed since";
    let cause = project.why(&[]);
    assert_notes(&cause, "unconfirmed", refusal);
    assert_notes(&cause, "unconfirmed", "--setup 'make'");
    assert_notes(&project.why(&["--setup", "true"]), "unconfirmed", refusal);
    let only_once = "[ -e once.so ] || { make; touch once.so; }";
    assert_notes(
        &project.why(&["--parallel=1", "--setup", only_once]),
        "unconfirmed",
        "not built again",
    );
    assert_blames(&project.why(&["--setup", "make"]), &culprit);
    project.assert_bisection_misses("python -m unittest", &culprit);
}

#[test]
fn stale_generated_code_confirms_nothing_until_the_setup_generates_it() {
    let project = Project::shop();
    project
        .write(".gitignore", "limits.py\n")
        .write("limits.in", "MOST = 9\n")
        .commit("Add a limit");
    let code = "from .limits import MOST\ndef total(prices):\n    return sum(prices[:MOST])\n";
    project.write("shop/cart.py", code).commit("Use it");
    let culprit = project.write("limits.in", "MOST = 2\n").commit("Lower it");
    let generate = "cp limits.in shop/limits.py";
    project.sh(generate);
    assert_notes(
        &project.why(&[]),
        "unconfirmed",
        "shop/limits.py of your working tree, although limits.in",
    );
    assert_blames(&project.why(&["--setup", generate]), &culprit);
    project.assert_bisection_misses("python -m unittest", &culprit);
}

fn pom(name: &str, rest: &str) -> String {
    format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>org.shop</groupId>\
         <artifactId>{name}</artifactId><version>1-SNAPSHOT</version><properties>\
         <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>\
         </properties>{rest}</project>"
    )
}

#[test]
fn a_sibling_module_is_installed_into_a_private_repository() {
    let project = Project::on("3.12");
    let dependency = |group: &str, name: &str, version: &str| {
        format!(
            "<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version></dependency>"
        )
    };
    let needs =
        dependency("org.shop", "core", "1-SNAPSHOT") + &dependency("junit", "junit", "4.13.2");
    let source = "core/src/main/java/shop/Cart.java";
    project.git(&["init", "-q"]);
    project
        .write(".gitignore", "target\n")
        .write("pom.xml", pom("shop", "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"))
        .write("core/pom.xml", pom("core", ""))
        .write("app/pom.xml", pom("app", &format!("<dependencies>{needs}</dependencies>")))
        .write(source, "package shop;\npublic class Cart {\n public static int most() { return 9; }\n}\n")
        .write(
            "app/src/test/java/shop/AppTest.java",
            "package shop; public class AppTest { @org.junit.Test public void holds() { org.junit.Assert.assertEquals(9, Cart.most()); } }",
        )
        .commit("Open");
    let culprit = project.replace(source, "9", "2").commit("Lower");
    let (repository, jdk) = (project.home.path().join("repository"), script("jdk", &["17"]));
    let options = format!("-XX:TieredStopAtLevel=1 -Dmaven.repo.local={}", repository.display());
    let install = "mvn -o -q -pl core install";
    project.sh("cp -rL /usr/share/maven-repo ../repository 2>/dev/null || true");
    project.sh(&format!("JAVA_HOME={jdk} MAVEN_OPTS='{options}' {install}"));
    let before = files(&repository);

    let why = |setup: &str| {
        let flags = ["--reruns=0", "--experiments=0", "--setup", setup];
        let mut why = project.why_command(&flags, &["mvn", "-o", "-pl", "app", "test"]);
        only_cause(why.env("JAVA_HOME", &jdk).env("MAVEN_OPTS", &options))
    };
    let cause = why("");
    assert_notes(&cause, "unconfirmed", "--setup 'mvn install -DskipTests'");
    assert_eq!(cause["suspects"][0]["file"], source);
    assert_blames(&why(install), &culprit);
    assert!(files(&repository) == before);
}

fn shop_with_submodule() -> (Project, Project) {
    let (project, library) = (Project::shop(), Project::shop());
    project.sh(&format!(
        "git -c protocol.file.allow=always submodule -q add {:?} vendor",
        library.root
    ));
    project.write("shop/cart.py", "from vendor.shop.cart import total\n").commit("Vendor");
    (project, library)
}

#[test]
fn a_submodule_is_at_the_commit_that_each_revision_names() {
    let (project, _library) = shop_with_submodule();
    project.chores(1).write("vendor/shop/cart.py", BAD);
    let cause = project.why(&[]);
    assert_eq!(
        (&cause["verdict"], hunks(&cause)),
        (&"uncommitted".into(), vec!["vendor:1".into()])
    );

    project.git(&["-C", "vendor", "commit", "-qam", "Hurry"]);
    let culprit = project.commit("Take the new library");
    assert_blames(&project.chores(2).why(&[]), &culprit);
    project.assert_bisection_misses("python -m unittest", &culprit);
}

#[test]
fn bisection_continues_into_the_history_of_a_submodule() {
    let (project, library) = shop_with_submodule();
    library.write("shop/cart.py", "def total(prices):\n    return 0\n").commit("An old bug");
    library.chores(8).write("shop/cart.py", GOOD).commit("Fix the old bug");
    library.git(&["switch", "-qc", "quick"]);
    let inner = library.chores(1).break_cart();
    library.git(&["switch", "-q", "main"]);
    library.write("shop/tax.py", "RATE = 1\n").commit("Add a tax");
    library.merge("quick", "Merge the quick cart");
    library.chores(2);
    project.sh("git -C vendor -c protocol.file.allow=always pull -q");
    let culprit = project.commit("Take the new library");
    let cause = project.chores(1).why(&[]);
    assert_blames(&cause, &culprit);
    let submodule = &cause["culprit"]["submodules"][0];
    assert_eq!([&submodule["path"], &submodule["commit"]], ["vendor", &inner]);
    assert_eq!(submodule["hunks"][0]["file"], "vendor/shop/cart.py");
}

#[test]
fn large_files_come_from_the_local_store() {
    let project = Project::shop();
    project.sh("git lfs install --local; git lfs track '*.bin'");
    let code =
        "def total(prices):\n    return sum(prices[:len(str(int(open('most.bin').read())))])\n";
    project.write("most.bin", "123456789").write("shop/cart.py", code).commit("Read the limit");
    let culprit = project.chores(1).write("most.bin", "12").commit("Lower it");
    let before = files(&project.chores(1).write("most.bin", "1").root);
    assert_blames(&project.why(&[]), &culprit);
    assert!(files(&project.root) == before);

    project.sh("git checkout -q most.bin; rm $(grep -rlx 123456789 .git/lfs/objects)");
    assert_notes(&project.why(&["--no-cache"]), "unconfirmed", "git lfs fetch --all");
    let by_status = ["sh", "-c", "[ $(cat most.bin) -gt 20 ] || exit 1"];
    assert_notes(
        &only_cause(&mut project.why_command(&[], &by_status)),
        "unconfirmed",
        "git lfs fetch",
    );
}

#[test]
fn a_sparse_clone_of_a_monorepo_needs_no_file_outside_its_cone() {
    let mut project = Project::shop();
    project.sh("mkdir app; git mv shop tests app; git config uploadpack.allowFilter true");
    project.write("other/data", "only on the server").commit("Nest");
    let culprit = project.write("app/shop/cart.py", BAD).commit("Hurry");
    project.sh("git clone -q --sparse --filter=blob:none \"file://$PWD\" ../clone");
    project.root.set_file_name("clone");
    project.sh("git sparse-checkout set app; git log -p -- app");
    assert_blames(&project.why(&["-C", "app"]), &culprit);
}
