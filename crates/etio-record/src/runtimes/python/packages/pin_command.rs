//! The command with which a user pins a package, for the tool that manages their project.

use std::path::Path;

use super::names::required_name;

/// For each tool: its lock file, its command, and its option for an extra.
const TOOLS: [(&str, &str, &str); 4] = [
    ("uv.lock", "uv add", "--optional"),
    ("poetry.lock", "poetry add", "--optional"),
    ("pdm.lock", "pdm add", "--group"),
    ("Pipfile.lock", "pipenv install", ""),
];

/// `None` if no tool manages the project in this directory.
pub(super) fn in_dir(dir: &Path, name: &str) -> Option<String> {
    let (_, command, extra_option) = TOOLS.iter().find(|tool| dir.join(tool.0).exists())?;
    let manifest = etio_text::read(&dir.join("pyproject.toml")).unwrap_or_default();
    let options = options_for(name, &manifest, extra_option).filter(|_| !extra_option.is_empty());
    Some(format!("{command}{}", options.unwrap_or_default()))
}

/// The options that name the group or the extra which requires the package. There are none if the
/// project itself requires it.
fn options_for(name: &str, manifest: &str, extra_option: &str) -> Option<String> {
    let manifest = toml::Value::Table(manifest.parse().ok()?);
    let at = |path: &str| path.split('.').try_fold(&manifest, |value, key| value.get(key));
    let asks_for_it = |list: &toml::Value| {
        let in_array = list.as_array().into_iter().flatten().filter_map(toml::Value::as_str);
        let in_table = list.get("dependencies").and_then(toml::Value::as_table);
        let keys = in_table.into_iter().flat_map(|table| table.keys().map(String::as_str));
        in_array.chain(keys).any(|requirement| required_name(requirement) == name)
    };
    if at("project.dependencies").is_some_and(asks_for_it) {
        return None;
    }
    let sections = [
        ("dependency-groups", "--group"),
        ("tool.poetry.group", "--group"),
        ("project.optional-dependencies", extra_option),
    ];
    sections.into_iter().find_map(|(path, option)| {
        let (group, _) = at(path)?.as_table()?.iter().find(|(_, list)| asks_for_it(list))?;
        Some(format!(" {option} {}", shlex::try_quote(group).ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_is_pinned_where_the_project_asks_for_it() {
        let manifest = "[project]\ndependencies = ['a>=1']\noptional-dependencies.web = ['b']\n\
                        [dependency-groups]\ndev = ['a', 'C==4']\n\
                        [tool.poetry.group.test.dependencies]\nd = '^1'\n";
        let options = |name| options_for(name, manifest, "--optional").unwrap_or_default();
        let expected = ["", " --optional web", " --group dev", " --group test", ""];
        assert_eq!(["a", "b", "c", "d", "e"].map(options), expected);
    }
}
