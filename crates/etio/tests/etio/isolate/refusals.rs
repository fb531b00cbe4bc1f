//! What cannot be explained gets a message that says why.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn runs_that_do_not_do_as_claimed_are_named() {
    let project = built("odd.c", &[]);
    project.write("script", "#!/bin/sh\n./odd\n");
    fs::set_permissions(project.root.join("script"), fs::Permissions::from_mode(0o755)).unwrap();
    for (runs, words) in [
        (["./odd a crash", "./odd b crash"], "passing run `./odd a crash` crashes with SIGSEGV"),
        (["./odd a", "./odd b"], "does not fail"),
        (["./script", "./script"], "is a script"),
        (["./odd a", "true"], "different programs"),
        (["odd a", "odd b"], "written as ./odd"),
        (["A=1 ./odd a", "A=1 ./odd b"], "set a variable for etio itself"),
        (["./odd a", "./odd exec"], "replaces itself with"),
        (["./odd a", "./odd avx512 crash"], "does not know an instruction"),
        (["./odd a", "./odd wait"], "waits rather than loops"),
    ] {
        Ran::of(&mut isolating(&project, &runs, &["--timeout=2s"])).says(1, words);
    }
    let refuses = |option, words| {
        Ran::of(&mut isolating(&project, &["./odd a", "./odd b"], &[option])).says(1, words)
    };
    refuses("--output-file=never", "does not write never");
    compile(&project, "odd.c", &["-static"]);
    refuses("-q", "linked statically");
}

#[test]
fn wrong_usage_is_found_before_any_run() {
    let project = Project::on("3.12");
    project.etio(&["isolate", "--fail=./a"]).says(2, "give a run that works");
    project.etio(&["isolate", "--pass=./a | b", "--fail=./a"]).says(2, "not run by a shell");
    project.etio(&["isolate", "--pass=./a", "--fail=./a", "--expect=gone"]).says(1, "no file gone");
}

#[test]
fn without_valgrind_it_says_what_is_missing() {
    let project = Project::on("3.12");
    Ran::of(isolating(&project, &HEAP, &[]).env("PATH", "")).says(1, "install Valgrind");
}

#[test]
fn limits_on_output_and_on_copies_are_named() {
    let project = built("bulk.c", &[]);
    let sparse = |name, bytes| {
        fs::File::create(project.root.join(name)).unwrap().set_len(bytes).unwrap();
    };
    sparse("zeros", 257 << 20);
    Ran::of(&mut isolating(&project, &["./bulk 1", "./bulk 257"], &["--expect=zeros"]))
        .says(1, "its output is right as far as its first 256 MiB");
    sparse("log", 2 << 20);
    Ran::of(&mut isolating(&project, &["./bulk 0", "./bulk 1"], &[])).says(1, "lacks large files");
}
