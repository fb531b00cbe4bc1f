//! The layout of `--help`. The text for each command and option is its doc comment.

use clap::Command;

const INTRODUCTION: &str = "\
etio is like `git bisect run`, but it is guided by test coverage, needs no known good commit, \
and narrows the bad commit down to the lines that matter. While a test fails, run:

  etio why -- pytest    # or npm test, cargo test, mvn test, go test, ctest";

/// The sections in which `etio --help` lists the commands. clap itself has only one flat list.
const SECTIONS: [(&str, &[&str]); 4] = [
    (
        "Everyday commands",
        &["why", "demo", "doctor", "report", "origin", "locate", "isolate", "diff"],
    ),
    ("Recording coverage", &["record", "import", "flags"]),
    ("Research", &["changes", "callgraph", "subgraphs", "fleet", "eval", "compat"]),
    ("Shell and tool integration", &["completions", "manual", "schema"]),
];

/// A command keeps its examples in `after_help`, because the man pages include that text too. This
/// template moves the examples to the top.
const COMMAND_TEMPLATE: &str = "{about}{after-help}\n\n{usage-heading} {usage}\n\n{all-args}";

/// Sets the help templates of the root command and of all commands below it.
pub(crate) fn with_layout(root: Command) -> Command {
    let template = root_template(&root);
    root.after_help(INTRODUCTION).help_template(template).mut_subcommands(with_examples_first)
}

fn with_examples_first(command: Command) -> Command {
    command.help_template(COMMAND_TEMPLATE).mut_subcommands(with_examples_first)
}

fn root_template(root: &Command) -> String {
    let heading = root.get_styles().get_header();
    let literal = root.get_styles().get_literal();
    let mut template = "{about}{after-help}\n\n{usage-heading} {usage}\n\n".to_owned();
    for (title, names) in SECTIONS {
        template += &format!("{heading}{title}:{heading:#}\n");
        for name in names {
            let about = root.find_subcommand(name).and_then(Command::get_about);
            let about = about.map(ToString::to_string).unwrap_or_default();
            template += &format!("  {literal}{name:<13}{literal:#}{about}\n");
        }
        template += "\n";
    }
    template += &format!("{heading}Options:{heading:#}\n{{options}}\n\n");
    template + "Run `etio COMMAND -h` for examples and the options of a command."
}
