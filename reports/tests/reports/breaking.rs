//! Which changes in what a server offers break a caller.

use mcp_caliper_reports::{Outcome, Output, changes, junit};
use protocol::Revision;
use protocol::hosts::Support;
use protocol::report::Report;
use serde_json::{Value, json};

use crate::{mended, with_hosts};

fn offering(members: &Value) -> Report {
    let mut inventory = json!({"tools": [], "prompts": [], "templates": []});
    inventory.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    let mut report = mended();
    for run in &mut report.runs {
        run.inventory = serde_json::from_value(inventory.clone()).unwrap();
        run.tools = inventory["tools"]
            .as_array()
            .iter()
            .flat_map(|it| *it)
            .map(|it| it["name"].as_str().unwrap().into())
            .collect();
    }
    report
}

fn lines(old: &Report, new: &Report) -> Vec<String> {
    let all = changes::between(old, new).into_iter();
    all.map(|change| format!("{}: {} {}", changes::title(change.kind), change.name, change.message)).collect()
}

#[track_caller]
fn assert_changes(old: Value, new: Value, expected: &[&str]) {
    assert_eq!(lines(&offering(&old), &offering(&new)), expected);
}

/// Of a tool that has only `member`.
#[track_caller]
fn assert_tool(member: &str, old: Value, new: Value, expected: &[&str]) {
    let [old, new] = [old, new].map(|value| offering(&json!({"tools": [{"name": "t", member: value}]})));
    assert_eq!(
        lines(&old, &new).iter().map(|line| line.replacen("tool t ", "", 1)).collect::<Vec<_>>(),
        expected
    );
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}

#[test]
fn a_tool_prompt_or_template_that_is_gone_breaks() {
    let named = |name: &str| {
        json!({
            "tools": [{"name": name, "description": "Finds notes."}],
            "prompts": [{"name": name}],
            "templates": [{"name": "note", "uriTemplate": format!("{name}://{{id}}")}],
        })
    };
    assert_changes(
        named("find"),
        named("query"),
        &[
            "breaking: tool find is gone, and seems to be renamed to query",
            "breaking: prompt find is gone",
            "breaking: template find://{id} is gone, and seems to be renamed to query://{id}",
            "compatible: tool query is new",
            "compatible: prompt query is new",
            "compatible: template query://{id} is new",
        ],
    );
    assert_changes(named("find"), named("find"), &[]);
}

#[test]
fn an_input_may_accept_more_and_not_less() {
    let text = json!({"type": "string"});
    let (old, renamed) =
        (object(json!({"text": text}), &["text"]), object(json!({"query": text}), &["query"]));
    let expected = ["breaking: argument query is new, and required", "breaking: argument text is gone"];
    assert_tool("inputSchema", old.clone(), renamed, &expected);
    let more = object(json!({"text": {"type": ["string", "null"]}, "limit": {"type": "integer"}}), &[]);
    let expected = [
        "compatible: argument text is now optional",
        "compatible: argument limit is new",
        "compatible: argument text can now be null, not only a string",
    ];
    assert_tool("inputSchema", old.clone(), more.clone(), &expected);
    let expected = [
        "breaking: argument text is now required",
        "breaking: argument limit is gone",
        "breaking: argument text can no longer be null, only a string",
    ];
    assert_tool("inputSchema", more, old, &expected);
}

#[test]
fn a_change_is_found_through_references() {
    let with = |sort: Value, most: u32| {
        let filter =
            object(json!({"sort": {"enum": sort}, "tags": {"type": "array", "maxItems": most}}), &[]);
        json!({"properties": {"filters": {"items": {"$ref": "#/$defs/Filter"}}}, "$defs": {"Filter": filter}})
    };
    let expected = [
        r#"breaking: argument filters[].sort can no longer be "old""#,
        "breaking: argument filters[].tags has maxItems 3, not 5",
        r#"compatible: argument filters[].sort can now be "top""#,
    ];
    assert_tool("inputSchema", with(json!(["new", "old"]), 5), with(json!(["new", "top"]), 3), &expected);
}

#[test]
fn an_output_may_promise_more_and_not_less() {
    let (id, note) = (json!({"type": "integer"}), json!({"type": "string"}));
    let (old, more) =
        (object(json!({"id": id}), &["id"]), object(json!({"id": id, "note": note}), &["id", "note"]));
    assert_tool("outputSchema", old.clone(), more.clone(), &["compatible: result field note is new"]);
    assert_tool("outputSchema", more.clone(), old.clone(), &["breaking: result field note is gone"]);
    let expected = [
        "breaking: result field id is now optional",
        "breaking: result field id can now be a string, not only an integer",
    ];
    assert_tool("outputSchema", old.clone(), object(json!({"id": note}), &[]), &expected);
    let mut closed = old.clone();
    closed["additionalProperties"] = false.into();
    let expected = ["breaking: result field note is new, and the old schema forbids further fields"];
    assert_tool("outputSchema", closed, more, &expected);
    assert_tool("outputSchema", old, Value::Null, &["breaking: no longer has an outputSchema"]);
}

#[test]
fn an_annotation_may_not_become_less_safe() {
    let (reads, adds) =
        (json!({"readOnlyHint": true}), json!({"destructiveHint": false, "idempotentHint": true}));
    let expected = ["breaking: is less safe: its readOnlyHint is no longer true"];
    assert_tool("annotations", reads.clone(), adds.clone(), &expected);
    assert_tool("annotations", adds.clone(), reads, &["compatible: its readOnlyHint is now true"]);
    let expected = [
        "breaking: is less safe: its destructiveHint is no longer false",
        "breaking: is less safe: its idempotentHint is no longer true",
    ];
    assert_tool("annotations", adds, Value::Null, &expected);
    assert_tool("annotations", Value::Null, json!({"destructiveHint": true, "openWorldHint": true}), &[]);
}

#[test]
fn descriptions_are_listed_apart_and_fail_nothing() {
    let with = |words: &str, default: u32| {
        let schema =
            object(json!({"limit": {"description": words, "default": default, "title": words}}), &[]);
        offering(&json!({"tools": [{"name": "t", "description": words, "inputSchema": schema}]}))
    };
    let expected = [
        r#"description: tool t says "At most.", not "How many.""#,
        r#"description: tool t argument limit says "At most.", not "How many.""#,
        "description: tool t argument limit has default 20, not 10",
    ];
    assert_eq!(lines(&with("How many.", 10), &with("At most.", 20)), expected);
    assert!(!changes::fail(&changes::between(&with("How many.", 10), &with("At most.", 20))));
    assert_eq!(lines(&with("How many.", 10), &with("\n  How\n  many.\n", 10)), [""; 0]);
}

#[test]
fn the_arguments_of_a_prompt_are_compared() {
    let with = |arguments| json!({"prompts": [{"name": "p", "arguments": arguments}]});
    assert_changes(
        with(json!([{"name": "a"}, {"name": "b"}, {"name": "c", "required": true}])),
        with(json!([{"name": "b", "required": true}, {"name": "c"}, {"name": "d"}])),
        &[
            "breaking: prompt p argument a is gone",
            "breaking: prompt p argument b is now required",
            "compatible: prompt p argument c is now optional",
            "compatible: prompt p argument d is new",
        ],
    );
}

#[test]
fn a_capability_or_revision_may_not_be_dropped() {
    assert_changes(
        json!({"capabilities": {"resources": {"subscribe": true, "listChanged": false}, "experimental": {}}}),
        json!({"capabilities": {"resources": {}, "logging": {}}}),
        &[
            "breaking: capability resources.subscribe is no longer declared",
            "compatible: capability logging is new",
        ],
    );
    assert_changes(
        json!({"capabilities": {"tasks": {"list": {}}, "extensions": {"a/b": {"fast": true}, "a/c": {"fast": true}}}}),
        json!({"capabilities": {"extensions": {"a/b": {}}}}),
        &[
            "breaking: capability extensions.a/c is no longer declared",
            "breaking: capability tasks is no longer declared",
        ],
    );
    let (old, mut new) = (offering(&json!({})), offering(&json!({})));
    new.runs.retain(|run| run.revision == Revision::V2026_07_28);
    assert!(!changes::fail(&changes::between(&old, &new)), "it may only have been left out");
    new.runs[0].inventory.as_mut().unwrap().refused_revisions.push(Revision::V2025_11_25);
    assert_eq!(lines(&old, &new), ["breaking: revision 2025-11-25 is no longer spoken"]);
}

#[test]
fn a_host_that_now_rejects_the_server_breaks_unless_its_rules_are_new() {
    let (mut old, new) = (with_hosts(), with_hosts());
    let rejecting = old.runs[0].hosts.iter_mut().find(|host| host.verdict == Support::Rejected).unwrap();
    (rejecting.verdict, rejecting.impacts) = (Support::Works, Vec::new());
    let first = lines(&old, &new).remove(0);
    assert!(
        first.starts_with("breaking: host ") && first.contains("now rejects the server (host."),
        "{first}"
    );
    old.runs[0].hosts.iter_mut().for_each(|host| host.as_of = "2020-01".into());
    assert!(!changes::fail(&changes::between(&old, &new)));
}

#[test]
fn what_cannot_be_compared_is_said_so() {
    let with = |pattern: &str| object(json!({"id": {"pattern": pattern}}), &[]);
    let expected = ["cannot compare: argument id has a schema that changed in or beside pattern"];
    assert_tool("inputSchema", with("^[0-9]+$"), with("^\\d+$"), &expected);
    let expected = ["cannot compare: tools the new report does not have the whole list"];
    assert_eq!(
        lines(&offering(&json!({"tools": [{"name": "t"}]})), &offering(&json!({"tools": null}))),
        expected
    );
}

#[test]
fn a_report_of_format_1_is_compared_by_the_names_of_its_tools() {
    let mut old = mended();
    old.runs.iter_mut().for_each(|run| run.tools = vec!["find".into(), "tag".into()]);
    assert_eq!(
        lines(&old, &offering(&json!({"tools": [{"name": "tag"}]}))),
        [
            "breaking: tool find is gone",
            "cannot compare: schemas, prompts and templates the old report does not have more than the names of the tools",
        ]
    );
}

#[test]
fn a_breaking_change_fails_a_report_that_holds_it() {
    let (old, mut new) = (offering(&json!({"tools": [{"name": "t"}]})), offering(&json!({})));
    assert_eq!(Outcome::of(&new, false), Outcome::Passed);
    new.changes = Some(changes::between(&old, &new));
    assert_eq!(Outcome::of(&new, false), Outcome::Failed);
    assert!(junit::render(&new).unwrap().contains(r#"<failure message="is gone""#));
}

#[test]
fn only_a_run_with_a_verdict_replaces_the_saved_report() {
    let folder = tempfile::tempdir().unwrap();
    let outcome = |update_compared, mut report: Report| {
        let output =
            Output { compare: Some(folder.path().join("saved.json")), update_compared, ..Output::default() };
        output.rehearse(&[]).and_then(|()| output.file(&mut report, &[])).unwrap();
        Outcome::of(&report, false)
    };
    let (with_a_tool, without) = (|| offering(&json!({"tools": [{"name": "t"}]})), || offering(&json!({})));
    assert_eq!(outcome(true, with_a_tool()), Outcome::Passed);
    assert_eq!(outcome(true, Report { error: Some("interrupted".into()), ..without() }), Outcome::NoVerdict);
    assert_eq!(outcome(false, without()), Outcome::Failed);
    assert_eq!(outcome(true, without()), Outcome::Passed);
    assert_eq!(outcome(false, without()), Outcome::Passed);
}
