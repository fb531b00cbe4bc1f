//! No test is left out of the groups that `scripts/test` runs.

use crate::project::workspace_metadata;

/// `cargo test` leaves out a target with `test = false`, so `scripts/test` asks for it by name.
#[test]
fn a_target_that_cargo_leaves_out_has_a_name_that_the_script_knows() {
    let metadata = workspace_metadata();
    for package in metadata["packages"].as_array().unwrap() {
        for target in package["targets"].as_array().unwrap() {
            let is_left_out = target["kind"][0] == "test" && target["test"] == false;
            let is_known =
                target["name"] == "jvm" || target["name"] == "etio" && package["name"] == "etio";
            assert!(!is_left_out || is_known, "no group runs {}", target["src_path"]);
        }
    }
}

#[test]
fn a_bare_cargo_test_reaches_each_crate_that_has_tests() {
    let metadata = workspace_metadata();
    let defaults = metadata["workspace_default_members"].as_array().unwrap();
    for package in metadata["packages"].as_array().unwrap() {
        let has_tests = package["targets"].as_array().unwrap().iter().any(|it| it["test"] == true);
        assert!(!has_tests || defaults.contains(&package["id"]), "{}", package["name"]);
    }
}
