//! The options that make Surefire and Failsafe skip the classes that have no selected test.
//!
//! A plugin's property replaces the includes of all its executions, so a test could run in the
//! wrong phase or with the wrong settings. If the build is customised, only the probe selects
//! tests.

use roxmltree::{Document, Node};

const SUREFIRE: &str = "maven-surefire-plugin";
const FAILSAFE: &str = "maven-failsafe-plugin";

/// `poms` are the texts of all modules, and `classes` are the outermost classes of the selected
/// tests.
pub(super) fn options(poms: &[String], classes: &[&str], order: Option<&str>) -> Vec<String> {
    // A failure in one module or phase must not keep the tests of the next from running.
    let mut options = vec!["-Dmaven.test.failure.ignore=true".to_owned()];
    for plugin in ["surefire", "failsafe"] {
        options.extend(order.map(|order| format!("-D{plugin}.runOrder={order}")));
    }
    let poms = Vec::from_iter(poms.iter().filter_map(|text| Document::parse(text).ok()));
    let max_count = |plugin, tag| poms.iter().map(|pom| count(pom, plugin, tag)).max().unwrap_or(0);
    let is_plain = max_count(SUREFIRE, "execution") == 0
        && max_count(FAILSAFE, "execution") <= 1
        && ["includes", "includesFile"].iter().all(|tag| max_count(FAILSAFE, tag) == 0)
        && [SUREFIRE, FAILSAFE].iter().all(|plugin| max_count(plugin, "suiteXmlFiles") == 0);
    if !is_plain {
        return options;
    }
    let (integration, unit): (Vec<&str>, _) =
        classes.iter().partition(|it| is_integration_test(it));
    let more: &[&str] = if integration.is_empty() {
        options.push(format!("-Dtest={}", patterns(&unit)));
        &["-DskipITs", "-Dsurefire.failIfNoSpecifiedTests=false"]
    } else {
        // Surefire is not restricted, since it may be the plugin that runs these classes.
        options.push(format!("-Dit.test={}", patterns(&integration)));
        // Failsafe 3 has a new name for the property.
        &["-Dit.failIfNoSpecifiedTests=false", "-Dfailsafe.failIfNoSpecifiedTests=false"]
    };
    options.extend(more.iter().chain(&["-DfailIfNoTests=false"]).map(|&it| it.to_owned()));
    options
}

/// How often this element occurs in the configuration of a plugin.
fn count(pom: &Document, plugin: &str, tag: &str) -> usize {
    let is_its_name = |node: &Node| {
        node.has_tag_name("artifactId") && node.text().is_some_and(|text| text.trim() == plugin)
    };
    let plugins = pom.descendants().filter(is_its_name).filter_map(|name| name.parent());
    plugins.flat_map(|it| it.descendants()).filter(|node| node.has_tag_name(tag)).count()
}

/// Whether Failsafe's default includes match the class.
fn is_integration_test(class: &str) -> bool {
    let name = class.rsplit('.').next().unwrap_or(class);
    name.starts_with("IT") || name.ends_with("IT") || name.ends_with("ITCase")
}

fn patterns(classes: &[&str]) -> String {
    let each = classes.iter().map(|class| format!("{class},{class}$*"));
    Vec::from_iter(each).join(",").replace('.', "/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_is_named_only_to_the_plugin_that_runs_it() {
        let once = "<executions><execution/></executions>";
        for (plugin, settings, classes, expected) in [
            (SUREFIRE, "", &["a.ATest"][..], "-Dtest=a/ATest,a/ATest$* -DskipITs"),
            (FAILSAFE, once, &["a.ATest"], "-Dtest=a/ATest,a/ATest$* -DskipITs"),
            (FAILSAFE, once, &["a.AIT", "a.BTest"], "-Dit.test=a/AIT,a/AIT$*"),
            (FAILSAFE, "<configuration><includes/></configuration>", &["it.ATest"], ""),
            (SUREFIRE, once, &["a.ATest"], ""),
            (SUREFIRE, "<configuration><suiteXmlFiles/></configuration>", &["a.ATest"], ""),
        ] {
            let pom = format!("<plugin><artifactId>{plugin}</artifactId>{settings}</plugin>");
            let mut options = options(&[pom], classes, None);
            options.retain(|option| option.contains("test=") || option.contains("skip"));
            assert_eq!(options.join(" "), expected, "{plugin} {settings}");
        }
    }
}
