//! `docs/cli.md` is made from the parser. With `UPDATE_DOCS=1`, this test rewrites it.

use clap::{Arg, Command, CommandFactory};

use crate::args::Cli;

const HEAD: &str = "# Command line

This page is generated from the parser. `mcp-caliper COMMAND --help` prints the same text.
The *subject* is the server or client under test.

Exit status: 0 if nothing failed, 1 if something failed, 2 if there is no verdict.

| command | what it does |
| --- | --- |
";

fn row(argument: &Arg) -> String {
    let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    let choices: Vec<_> = argument.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
    help.extend((!choices.is_empty()).then(|| format!(" [one of: {}]", choices.join(", "))));
    let default = argument.get_default_values().first().filter(|_| argument.get_action().takes_values());
    help.extend(default.map(|default| format!(" [default: {}]", default.display())));
    help.extend(argument.get_env().map(|variable| format!(" [variable: {}]", variable.display())));
    format!("| `{}` | {} |\n", argument.to_string().replace('|', "\\|"), help.trim().replace('$', "\\$"))
}

#[test]
fn the_manual_is_up_to_date() {
    let mut cli = Cli::command().disable_help_subcommand(true).disable_help_flag(true);
    cli.build();
    let rows = |command: &Command| command.get_arguments().map(row).collect::<Vec<_>>();
    let commands: Vec<_> =
        cli.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| (it, rows(it))).collect();
    // Each option stands once, under the commands that take it.
    let (mut page, mut groups) = (HEAD.to_owned(), Vec::<(String, String)>::new());
    for (command, rows) in &commands {
        page += &format!("| `{command}` | {} |\n", command.get_about().unwrap());
        for row in rows {
            let takers =
                commands.iter().filter(|(_, rows)| rows.contains(row)).map(|(it, _)| format!("`{it}`"));
            let takers = takers.collect::<Vec<_>>().join(", ");
            match groups.iter_mut().find(|(it, _)| *it == takers) {
                Some((_, table)) => table.extend((!table.contains(row)).then_some(row.as_str())),
                None => groups.push((takers, row.clone())),
            }
        }
    }
    page.extend(
        groups.iter().map(|(of, table)| format!("\n## {of}\n\n| option | meaning |\n| --- | --- |\n{table}")),
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cli.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap().replace('\r', ""), page, "run it with UPDATE_DOCS=1");
}
