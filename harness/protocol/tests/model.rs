//! The protocol model, held against itself and against the published schemas.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use jsonschema::Validator;
use mcp_caliper_protocol::json::Document;
use mcp_caliper_protocol::model::generate::{self, Style};
use mcp_caliper_protocol::model::{self, Choices, MAX_ERRORS, ShapeError};
use mcp_caliper_protocol::{Json, Method, Revision, Revisions, Role};
use proptest::prelude::*;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    Params,
    Result,
    InputRequired,
}

/// One part of one method in one revision.
#[derive(Clone, Copy, Debug)]
struct ServerSubject(Revision, Method, Part);

impl ServerSubject {
    fn all() -> Vec<Self> {
        let mut all = vec![Self(Revision::V2026_07_28, Method::CallTool, Part::InputRequired)];
        for &method in Method::ALL {
            for revision in method.revisions().iter() {
                all.push(Self(revision, method, Part::Params));
                all.extend(method.is_request().then_some(Self(revision, method, Part::Result)));
            }
        }
        all
    }

    fn generate(self, style: Style, choices: &mut Choices<'_>) -> Value {
        match self {
            Self(revision, method, Part::Params) => generate::params(method, revision, style, choices),
            Self(revision, method, Part::Result) => generate::result(method, revision, style, choices),
            Self(revision, _, Part::InputRequired) => generate::input_required(revision, style, choices),
        }
    }

    fn check(self, value: Json<'_>) -> Vec<ShapeError> {
        match self {
            Self(revision, method, Part::Params) => model::check_params(method, revision, value),
            Self(revision, method, _) => model::check_result(method, revision, value),
        }
    }

    fn errors(self, value: &Value) -> Vec<String> {
        self.check(Document::from(value).root()).iter().map(ToString::to_string).collect()
    }
}

#[test]
fn errors_name_a_path_and_a_problem() {
    let tools = ServerSubject(Revision::V2025_11_25, Method::ListTools, Part::Result);
    let good = json!({"name": "a", "inputSchema": {"type": "object"}, "unknown": 1});
    assert_eq!(
        tools.errors(&json!({"nextCursor": null, "tools": [good, good, {"name": "c"}]})),
        ["result.nextCursor is null, not a string", "result.tools[2].inputSchema is missing"]
    );
    let call = ServerSubject(Revision::V2024_11_05, Method::CallTool, Part::Result);
    assert_eq!(
        call.errors(
            &json!({"content": [{"type": "audio"}, {"type": "resource", "resource": {"uri": "a:"}}]})
        ),
        [
            "result.content[0].type is \"audio\", which exists only in 2025-03-26 to 2026-07-28",
            "result.content[1].resource is missing text or blob"
        ]
    );
    let many = Document::from(&json!({"tools": vec![0; 1000]}));
    let errors = tools.check(many.root());
    assert_eq!((errors.len(), errors[11].key().as_str()), (MAX_ERRORS, "result.tools[]"));
}

#[test]
fn a_result_is_held_to_the_shape_of_its_kind() {
    let call = ServerSubject(Revision::V2026_07_28, Method::CallTool, Part::Result);
    assert_eq!(call.errors(&json!({"content": []})), ["result.resultType is missing"]);
    assert_eq!(call.errors(&json!({"resultType": "complete"})), ["result.content is missing"]);
    assert_eq!(
        call.errors(
            &json!({"resultType": "input_required", "inputRequests": {"a": {"method": "elicitation/create"}}})
        ),
        ["result.inputRequests.a.params is missing"]
    );
    let task = json!({"resultType": "task", "taskId": "a", "status": "working", "createdAt": "", "lastUpdatedAt": ""});
    assert_eq!(call.errors(&task), ["result.ttlMs is missing"]);
    let call = ServerSubject(Revision::V2025_11_25, Method::CallTool, Part::Result);
    assert_eq!(call.errors(&json!({"task": task})), ["result.task.ttl is missing"]);
    assert_eq!(call.errors(&json!({"task": 1, "content": []})), [""; 0]);
}

#[test]
fn absent_params_lack_what_is_required() {
    let missing = |method, revision| model::check_params(method, revision, Json::MISSING).len();
    assert_eq!(missing(Method::ListTools, Revision::V2025_11_25), 0);
    assert_eq!(missing(Method::ListTools, Revision::V2026_07_28), 1);
}

#[test]
fn errors_with_defined_data_are_checked() {
    let error = Document::from(&json!({"code": -32022, "data": {"requested": "1"}}));
    assert_eq!(model::check_error(Revision::V2026_07_28, error.root())[0].path, "error.data.supported");
    assert_eq!(model::check_error(Revision::V2025_11_25, error.root()), []);
}

#[test]
fn a_gate_is_open_where_its_capability_is_declared() {
    let declared = json!({"resources": {"subscribe": false}, "extensions": {model::TASKS_EXTENSION: {}}});
    let declared = Document::from(&declared);
    let open = |method: Method, revision| {
        method.gate(Role::Client, revision).map(|gate| gate.is_open(declared.root()))
    };
    assert_eq!(open(Method::ReadResource, Revision::V2025_11_25), Some(true));
    assert_eq!(open(Method::Subscribe, Revision::V2025_11_25), Some(false));
    assert_eq!(open(Method::GetTask, Revision::V2025_11_25), Some(false));
    assert_eq!(open(Method::GetTask, Revision::V2026_07_28), Some(true));
    assert_eq!(open(Method::Complete, Revision::V2024_11_05), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    })]

    #[test]
    fn generated_values_are_valid(bytes in proptest::collection::vec(any::<u8>(), 0..=200)) {
        let choices = &mut Choices::Bytes(&bytes);
        let subject = choices.of(&ServerSubject::all());
        let value = subject.generate(Style::Hard, choices);
        prop_assert_eq!(subject.errors(&value), [""; 0]);
    }
}

/// The published schemas, which are not part of the project.
fn published() -> PathBuf {
    let checkout = std::env::var_os("MCP_SPECIFICATION").expect("MCP_SPECIFICATION names a checkout");
    Path::new(&checkout).join("schema")
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).expect("a readable file")).expect("JSON")
}

struct Schema {
    root: Value,
    definitions: &'static str,
}

impl Schema {
    fn of(revision: Revision, folder: &Path) -> Self {
        let root = read(&folder.join(revision.as_str()).join("schema.json"));
        Self { definitions: if root["$defs"].is_object() { "$defs" } else { "definitions" }, root }
    }

    /// Each method that has a definition, with the name of that definition.
    fn methods(&self) -> BTreeMap<&str, &str> {
        let definitions = self.root[self.definitions].as_object().into_iter().flatten();
        let definitions = definitions.filter(|(name, _)| !name.starts_with("Client"));
        definitions
            .filter_map(|(name, of)| Some((of["properties"]["method"]["const"].as_str()?, &**name)))
            .collect()
    }

    /// The name of the definition that a subject is held to, or of the message whose params it is.
    fn name(&self, ServerSubject(_, method, part): ServerSubject) -> Option<String> {
        let message = *self.methods().get(method.as_str())?;
        let result = message.replace("Request", "Result");
        Some(match part {
            Part::Params => message.into(),
            Part::InputRequired => "InputRequiredResult".into(),
            Part::Result if self.root[self.definitions][&result].is_object() => result,
            Part::Result => "EmptyResult".into(),
        })
    }

    fn validator(&self, subject: ServerSubject) -> Option<Validator> {
        let inside = if subject.2 == Part::Params { "/properties/params" } else { "" };
        let mut root = self.root.clone();
        root["$ref"] = format!("#/{}/{}{inside}", self.definitions, self.name(subject)?).into();
        Some(jsonschema::options().offline().should_validate_formats(false).build(&root).expect("a schema"))
    }
}

#[test]
#[ignore = "needs a checkout of the specification in MCP_SPECIFICATION"]
fn methods_and_senders_are_those_of_the_published_schemas() {
    let folder = published();
    for revision in Revisions::ALL.iter() {
        let schema = Schema::of(revision, &folder);
        let is_of_tasks = |method: &Method| revision.is_stateless() && method.as_str().contains("tasks");
        let in_core = |method: &&Method| !is_of_tasks(method) && !method.is_of_skills();
        let ours = Method::ALL.iter().filter(in_core).filter(|method| method.revisions().contains(revision));
        let methods = schema.methods();
        let names: BTreeSet<_> = ours.clone().map(|method| method.as_str()).collect();
        assert_eq!(names, methods.keys().copied().collect(), "{revision}");
        for (method, (role, side)) in
            ours.flat_map(|m| [(m, (Role::Client, "Client")), (m, (Role::Server, "Server"))])
        {
            let kind = if method.is_request() { "Request" } else { "Notification" };
            let union = schema.root[schema.definitions][format!("{side}{kind}")].to_string();
            let listed = union.contains(&format!("/{}\"", methods[method.as_str()]))
                || union.contains(&format!("\"const\":\"{method}\""));
            assert_eq!(method.sent_by(role, revision), listed, "{method} from a {role} in {revision}");
        }
    }
}

#[test]
#[ignore = "needs a checkout of the specification in MCP_SPECIFICATION"]
fn the_published_examples_are_valid() {
    let folder = published();
    let revision = Revision::V2026_07_28;
    let schema = Schema::of(revision, &folder);
    let (mut count, mut invalid) = (0, Vec::new());
    for subject in ServerSubject::all().into_iter().filter(|subject| subject.0 == revision) {
        let Some(name) = schema.name(subject) else { continue };
        let wrapped = if subject.2 == Part::Params {
            [(name.clone(), "/params"), (format!("{name}Params"), "")]
        } else {
            [(format!("{name}Response"), "/result"), (name, "")]
        };
        for (name, inside) in wrapped {
            for file in fs::read_dir(folder.join("2026-07-28/examples").join(&name)).into_iter().flatten() {
                let example = read(&file.unwrap().path());
                let errors = subject.errors(example.pointer(inside).unwrap_or(&json!({})));
                invalid.extend(errors.into_iter().map(|error| format!("{name}: {error}")));
                count += 1;
            }
        }
    }
    assert!(count > 60, "only {count} examples were read");
    // This example is wrong. It passes its schema only as a request for input.
    let known =
        ["ttlMs", "cacheScope"].map(|hint| format!("ReadResourceResultResponse: result.{hint} is missing"));
    assert_eq!(invalid, known);
}

/// Where we refuse what schema.json accepts: part of our error, and the reason.
const STRICTER: &[(&str, &str)] = &[
    ("params._meta", "up to 2025-06-18 schema.json loses the `_meta` that params inherit in schema.ts"),
    (".enum", "a broken elicitation enum passes the schema as a plain string field"),
    (".oneOf", "the same, for enums with titles"),
    (".taskIds", "it belongs to the tasks extension, which is not in the core schema"),
];

/// Rewrites what we accept and schema.json refuses, so that any other difference stands out.
fn without_known_leniency(value: &mut Value) {
    fn leaves(value: &mut Value, rewrite: &impl Fn(&mut Value)) {
        match value {
            Value::Object(members) => members.values_mut().for_each(|member| leaves(member, rewrite)),
            Value::Array(items) => items.iter_mut().for_each(|item| leaves(item, rewrite)),
            leaf => rewrite(leaf),
        }
    }
    let replace = |value: &mut Value, when: fn(&Value) -> bool| {
        leaves(value, &|leaf| *leaf = if when(leaf) { json!(1) } else { leaf.take() });
    };
    value.as_array_mut().into_iter().flatten().for_each(without_known_leniency);
    for (name, member) in value.as_object_mut().into_iter().flatten() {
        match name.as_str() {
            // schema.ts says `number`; schema.json made these integers.
            "size" | "total" | "maxTokens" | "ttl" | "pollInterval" | "minLength" | "maxLength"
            | "minItems" | "maxItems" => replace(member, Value::is_f64),
            // The same in the answers to a form, which stand beside an action.
            "content" if member.is_object() && member["type"].is_null() => replace(member, Value::is_f64),
            // The `JSONValue` of schema.json wrongly lacks null and fractions.
            "experimental" | "extensions" | "metadata" | "logging" | "completions" | "context" | "form"
            | "url" | "tools"
                if member.is_object() =>
            {
                replace(member, |leaf| leaf.is_null() || leaf.is_f64());
            }
            // JSON Schema allows a boolean as a subschema; both schema files forgot.
            "properties" => (member.as_object_mut().into_iter().flatten())
                .filter(|(_, subschema)| subschema.is_boolean())
                .for_each(|(_, subschema)| *subschema = json!({})),
            _ => {}
        }
        without_known_leniency(member);
    }
}

#[test]
#[ignore = "needs a checkout of the specification in MCP_SPECIFICATION"]
fn generated_values_and_near_misses_get_the_verdict_of_the_published_schemas() {
    let folder = published();
    let schemas: BTreeMap<_, _> = Revisions::ALL.iter().map(|r| (r, Schema::of(r, &folder))).collect();
    let (mut refused, mut unexplained) = (0, BTreeSet::new());
    let mut choices = Choices::seeded(1);
    for subject in ServerSubject::all() {
        let Some(validator) = schemas[&subject.0].validator(subject) else { continue };
        for round in 0..300 {
            let mut value = subject.generate(Style::Hard, &mut choices);
            if round % 5 == 0 {
                assert_eq!(subject.errors(&value), [""; 0], "{subject:?} {value}");
            } else {
                generate::mutate(&mut value, &mut choices);
            }
            let ours = subject.errors(&value).pop();
            refused += usize::from(ours.is_some());
            if ours.is_none() {
                without_known_leniency(&mut value);
            }
            let disagreement = match (ours, validator.validate(&value)) {
                (Some(ours), Ok(())) if !STRICTER.iter().any(|(part, _)| ours.contains(part)) => ours,
                (None, Err(theirs)) => format!("{} {theirs}", theirs.instance_path()),
                _ => continue,
            };
            unexplained.insert(format!("{subject:?}: {disagreement:.260}"));
        }
    }
    assert!(refused > 10_000, "only {refused} values were near misses");
    assert!(unexplained.is_empty(), "{}", Vec::from_iter(unexplained).join("\n"));
}

#[test]
fn a_near_miss_has_exactly_one_fault() {
    let subject = ServerSubject(Revision::V2025_11_25, Method::CallTool, Part::Params);
    let (valid, mut choices) = (json!({"name": "a", "arguments": {"b": 1}}), Choices::seeded(1));
    let misses =
        (0..200).filter_map(|_| generate::near_miss(&valid, |value| subject.check(value), &mut choices));
    let faults: BTreeSet<_> = misses.map(|(value, _)| subject.errors(&value).join(" and ")).collect();
    assert!(faults.contains("params.name is missing"));
    assert!(faults.contains("params.arguments is a string, not an object"));
    assert!(faults.iter().all(|fault| !fault.is_empty() && !fault.contains(" and ")));
}
