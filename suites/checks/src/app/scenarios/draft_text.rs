//! The text of a first `caliper.toml`.

use protocol::json::Document;
use protocol::sequence::toml_object;
use values::Template;

use super::draft::{Draft, Entry, Standing};
use super::script::{Action, Expect, Script};
use crate::app::application::{blank_arguments, toml_key};
use crate::prelude::*;

const HEAD: &str = r#"# Settings and scenarios for mcp-caliper. `mcp-caliper server` reads caliper.toml in its working folder.
# For completion in an editor, run `mcp-caliper init --schema > caliper.schema.json`, and make this the first line:
# #:schema ./caliper.schema.json
#
# A scenario is a check of your own. It may call the tools that it names, even those that write. Each step has to
# succeed or, with `expect`, its result has to hold at least what is written there. `save` names a value in a result,
# for later steps to use as ${name}. A scenario that needs records fails on a server that has none.
#
# Under [tools.NAME], `arguments` replace the generated ones in the built-in checks.
"#;

impl Draft {
    pub fn text(&self) -> String {
        self.entries.iter().fold(HEAD.into(), |text: String, entry| text + "\n" + &entry.text())
    }

    /// How many of its scenarios are in force, and how many are commented out.
    pub fn scenarios(&self) -> (usize, usize) {
        let all = || self.entries.iter().filter_map(|entry| entry.script.as_ref());
        let in_force = all().filter(|(_, standing)| *standing == Standing::Holds).count();
        (in_force, all().count() - in_force)
    }
}

impl Entry {
    fn text(&self) -> String {
        let description = self.listing["description"].as_str().unwrap_or_default().trim().lines().next();
        let kind = match self.list {
            List::Tools => "Tool",
            List::Prompts => "Prompt",
            _ => "Template",
        };
        let description = description.map(|line| format!(": {line}")).unwrap_or_default();
        let title = commented(&clip(&format!("{kind} {}{description}", self.name), 116).replace('\n', " "));
        let (remark, body) = match &self.script {
            Some((script, Standing::Holds)) => {
                return title + &script.text() + &commented(&self.blank_expectation());
            }
            Some((script, Standing::Writes)) => (
                "This worked, and may change data. If you uncomment it, every run makes these calls.",
                script.text(),
            ),
            Some((script, Standing::Unsteady)) => {
                ("This worked once, but not when it was tried again.", script.text())
            }
            None if self.list == List::Tools && self.listing["annotations"]["readOnlyHint"] != true => {
                ("It may change data. If you uncomment this, every run calls it.", self.blank_scenario())
            }
            None => (
                "No call of it is known to work: `mcp-caliper server` says why. Real arguments may help.",
                self.blank_settings(),
            ),
        };
        title + &commented(&format!("{remark}\n{body}"))
    }

    fn blank_arguments(&self) -> toml::Value {
        let names: Vec<String> = match self.list {
            List::Tools => return blanks(&self.listing["inputSchema"]).into(),
            List::Prompts => {
                let arguments = self.listing["arguments"].as_array().into_iter().flatten();
                arguments.filter_map(|it| Some(it["name"].as_str()?.into())).collect()
            }
            _ => Template::new(&self.name, &Default::default())
                .iter()
                .flat_map(Template::variables)
                .map(Into::into)
                .collect(),
        };
        names.into_iter().map(|name| (name, "…".into())).collect::<toml::Table>().into()
    }

    fn blank_settings(&self) -> String {
        let table = if self.list == List::Templates { "templates" } else { self.list.member() };
        format!("[{table}.{}]\narguments = {}", toml_key(&self.name), self.blank_arguments())
    }

    fn blank_scenario(&self) -> String {
        let (id, name) = (toml::Value::from(self.id.as_str()), toml::Value::from(self.name.as_str()));
        format!(
            "[[scenario]]\nid = {id}\n[[scenario.step]]\ncall = {name}\narguments = {}",
            self.blank_arguments()
        )
    }

    fn blank_expectation(&self) -> String {
        let structured = blanks(&self.listing["outputSchema"]);
        match self.list {
            List::Tools if structured.is_empty() => r#"expect = { content = [{ text = "…" }] }"#.into(),
            List::Tools => format!("expect = {{ structuredContent = {} }}", toml::Value::from(structured)),
            List::Prompts => r#"expect = { messages = [{ content = { text = "…" } }] }"#.into(),
            _ => r#"expect = { contents = [{ text = "…" }] }"#.into(),
        }
    }
}

impl Script {
    fn text(&self) -> String {
        let mut lines = vec!["[[scenario]]".into(), format!("id = {}", toml::Value::from(self.id.as_str()))];
        for step in &self.steps {
            let (key, name) = match &step.action {
                Action::Call(name) => ("call", name),
                Action::Read(uri) => ("read", uri),
                Action::Prompt(name) => ("prompt", name),
                Action::Request(method) => ("request", method),
            };
            lines.extend([
                "[[scenario.step]]".into(),
                format!("{key} = {}", toml::Value::from(name.as_str())),
            ]);
            let objects = [("arguments", step.arguments.clone()), ("save", json!(step.save))];
            let expectation = match &step.expect {
                Expect::Success => None,
                Expect::Result(result) => Some(("expect", result.clone())),
                Expect::Error(error) => Some(("expect-error", error.clone())),
            };
            let objects = objects.into_iter().filter(|(_, object)| *object != json!({})).chain(expectation);
            lines.extend(objects.map(|(key, object)| format!("{key} = {}", toml_object(&object))));
        }
        lines.join("\n") + "\n"
    }
}

fn blanks(schema: &Value) -> toml::Table {
    Document::parse(schema.to_string()).map(|schema| blank_arguments(schema.root())).unwrap_or_default()
}

/// A comment may hold no control character, and none of the server's text may end one.
fn commented(text: &str) -> String {
    text.lines().map(|line| format!("# {}\n", line.replace(char::is_control, " "))).collect()
}
