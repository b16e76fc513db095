//! A host's configuration file, as Claude Desktop, Claude Code, Cursor and VS Code save it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::{Object, ObjectProp};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{ParseOptions, parse_to_ast, parse_to_serde_value};
use serde::Deserialize;

/// Comments and trailing commas, but no other liberty: a missing comma may be why a host shows no server.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Debug)]
pub struct HostFile {
    pub servers: Vec<Listed>,
    /// The defaults of VS Code's `inputs`, by id.
    pub input_defaults: BTreeMap<String, String>,
}

/// A server's entry, or why it cannot be read. One that cannot does not stop the others.
#[derive(Debug)]
pub struct Listed {
    pub name: String,
    /// `file:line`
    pub place: String,
    pub entry: Result<Entry, String>,
}

/// Hosts add fields of their own, which are ignored.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object with a \"command\" or a \"url\"")]
pub struct Entry {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub command: Option<String>,
    pub args: Vec<Scalar>,
    pub env: BTreeMap<String, Option<Scalar>>,
    pub env_file: Option<String>,
    pub cwd: Option<String>,
    #[serde(alias = "serverUrl")]
    pub url: Option<String>,
    pub headers: BTreeMap<String, Scalar>,
    disabled: bool,
    enabled: Option<bool>,
}

/// Text, or a number or boolean that stands for its text.
#[derive(Debug, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Scalar(pub String);

impl TryFrom<serde_json::Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        match value {
            serde_json::Value::String(text) => Ok(Self(text)),
            serde_json::Value::Number(_) | serde_json::Value::Bool(_) => Ok(Self(value.to_string())),
            _ => Err("expected a string"),
        }
    }
}

impl Listed {
    pub fn is_disabled(&self) -> bool {
        self.entry.as_ref().is_ok_and(|entry| entry.disabled || entry.enabled == Some(false))
    }
}

impl HostFile {
    /// `project` is the folder whose servers are wanted, where the file holds those of several.
    pub fn read(path: &Path, project: &Path) -> Result<Self, String> {
        let text =
            fs::read_to_string(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
        Source { path: path.into(), text: text.trim_start_matches('\u{feff}') }.parse(project)
    }
}

struct Source<'a> {
    path: PathBuf,
    text: &'a str,
}

impl Source<'_> {
    fn parse(&self, project: &Path) -> Result<HostFile, String> {
        let parsed =
            parse_to_ast(self.text, &Default::default(), &JSONC).map_err(|error| self.blame(0, &error))?;
        let none =
            || format!("{}: no server is listed under \"mcpServers\" or \"servers\"", self.path.display());
        let root = parsed.value.as_ref().and_then(|root| root.as_object()).ok_or_else(none)?;
        // Claude Code keeps each project's servers in ~/.claude.json, and VS Code once kept them in its settings.
        let local = root.get_object("projects").and_then(|all| all.get_object(&project.to_string_lossy()));
        let scopes = || [Some(root), root.get_object("mcp"), local].into_iter().flatten();

        let mut servers: Vec<Listed> = Vec::new();
        for table in scopes().flat_map(|scope| [scope.get("mcpServers"), scope.get("servers")]).flatten() {
            let misshapen =
                || format!("{}: expected an object of servers by name", self.place(table.start()));
            for server in &table.value.as_object().ok_or_else(misshapen)?.properties {
                servers.retain(|earlier| earlier.name != server.name.as_str());
                servers.push(self.listed(server));
            }
        }
        let switched_off = local.and_then(|local| local.get_array("disabledMcpServers"));
        for name in
            switched_off.iter().flat_map(|names| &names.elements).filter_map(|name| name.as_string_lit())
        {
            let named = servers.iter_mut().filter(|server| server.name == name.value);
            named.flat_map(|server| &mut server.entry).for_each(|entry| entry.disabled = true);
        }
        if servers.is_empty() {
            return Err(none());
        }
        Ok(HostFile { servers, input_defaults: scopes().flat_map(input_defaults).collect() })
    }

    fn listed(&self, server: &ObjectProp) -> Listed {
        let entry = parse_to_serde_value(server.value.text(self.text), &JSONC);
        Listed {
            name: server.name.as_str().into(),
            place: self.place(server.start()),
            entry: entry.map_err(|error| self.blame(server.value.start(), &error)),
        }
    }

    /// `error` is about the text from `offset` on.
    fn blame(&self, offset: usize, error: &ParseError) -> String {
        format!("{}: {}", self.place(offset + error.range().start), error.kind())
    }

    fn place(&self, offset: usize) -> String {
        let line = self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        format!("{}:{line}", self.path.display())
    }
}

fn input_defaults(scope: &Object) -> Vec<(String, String)> {
    let inputs = scope.get_array("inputs").into_iter().flat_map(|inputs| &inputs.elements);
    let field = |input: &Object, name| Some(input.get_string(name)?.value.to_string());
    let inputs = inputs.filter_map(|input| input.as_object());
    inputs.filter_map(|input| field(input, "id").zip(field(input, "default"))).collect()
}
