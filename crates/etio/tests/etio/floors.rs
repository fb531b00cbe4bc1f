//! The crates keep to the floors that ARCHITECTURE.md gives them.

use std::collections::BTreeMap;
use std::fs;

use crate::project::*;

#[test]
fn a_crate_uses_only_lower_floors() {
    let page = fs::read_to_string(format!("{WORKSPACE}/ARCHITECTURE.md")).unwrap();
    let row = |line| {
        let mut cells = str::split(line, '|').skip(1).map(|cell| cell.trim_matches([' ', '`']));
        let floor: u32 = cells.next()?.parse().ok()?;
        Some((cells.next()?, floor))
    };
    let floors = BTreeMap::from_iter(page.lines().filter_map(row));
    let metadata = workspace_metadata();

    let mut seen = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        let name = package["name"].as_str().unwrap();
        // The probes and the benchmarks stand beside the floors.
        if !package["manifest_path"]
            .as_str()
            .unwrap()
            .ends_with(&format!("crates/{name}/Cargo.toml"))
        {
            continue;
        }
        seen.push(name);
        let floor = floors.get(name).unwrap_or_else(|| panic!("{name} has no floor"));
        for used in package["dependencies"].as_array().unwrap() {
            let used = used["name"].as_str().unwrap();
            assert!(floors.get(used).is_none_or(|lower| lower < floor), "{name} uses {used}");
        }
    }
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(floors.into_keys()));
}
