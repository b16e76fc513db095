use std::collections::BTreeMap;

use protocol::json::Document;
use serde_json::json;

use crate::*;

fn with_argument(schema: Value) -> Value {
    json!({"type": "object", "properties": {"x": schema}, "required": ["x"]})
}

fn plain_argument(schema: Value) -> Value {
    Values::new(&with_argument(schema.clone())).unwrap_or_else(|e| panic!("{schema} {e}")).plain()["x"]
        .clone()
}

/// `levels` definitions, each of which names the next one twice.
fn doubling(levels: usize, wrap: fn(Value) -> Value) -> Value {
    let next = |level: usize| json!({"$ref": format!("#/$defs/d{}", level + 1)});
    let mut definitions: Value =
        (0..levels).map(|n| (format!("d{n}"), json!({"anyOf": [wrap(next(n)), wrap(next(n))]}))).collect();
    definitions[format!("d{levels}")] = json!({"type": "string"});
    json!({"$ref": "#/$defs/d0", "$defs": definitions})
}

#[test]
fn a_flag_that_may_be_spelled_out_gets_a_flag() {
    assert_eq!(plain_argument(json!({"type": ["string", "boolean"]})), false);
    assert!(plain_argument(json!({"type": ["string", "boolean", "number"]})).is_string());
}

#[test]
fn the_plain_value_is_the_least_surprising() {
    for (schema, expected) in [
        (json!({"type": "integer", "default": 3}), json!(3)),
        (json!({"type": "string", "default": 3}), json!("caliper")),
        (json!({"type": "string", "examples": ["tea"]}), json!("tea")),
        (json!({"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5}), json!(15)),
        (json!({"anyOf": [{"type": "null"}, {"type": "number"}]}), json!(1)),
        (json!({"allOf": [{"enum": [1, 2, 3]}, {"enum": [3, 4]}]}), json!(3)),
        (json!({"type": "string", "format": "date"}), json!("2024-02-29")),
        (
            json!({"type": "array", "items": {"type": "integer"}, "minItems": 3, "uniqueItems": true}),
            json!([1, 2, 3]),
        ),
        (json!({"type": "array", "prefixItems": [{"const": "a"}, {"type": "boolean"}]}), json!(["a", false])),
        (json!({"type": "array", "items": [{"const": "a"}], "additionalItems": false}), json!(["a"])),
    ] {
        assert_eq!(plain_argument(schema), expected);
    }
}

#[test]
fn every_value_is_what_it_claims_to_be() {
    let schema = json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["id", "tree", "pick", "odd"],
        "properties": {
            "id": {"type": "string", "pattern": "^[A-Z]{2}-\\d+$", "minLength": 12},
            "tree": {"$ref": "#/$defs/tree"},
            "pick": {"oneOf": [{"type": "integer", "maximum": -5}, {"type": "object", "minProperties": 1}]},
            "odd": {"type": "integer", "minimum": 1, "maximum": 9, "not": {"const": 1}},
            "ratio": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        },
        "$defs": {"tree": {"type": "object", "required": ["children"], "properties": {
            "children": {"type": "array", "items": {"$ref": "#/$defs/tree"}},
        }}},
    });
    let (values, oracle) = (Values::new(&schema).unwrap(), jsonschema::validator_for(&schema).unwrap());
    let mut valid: Vec<_> =
        values.boundaries().into_iter().chain(samples(0, 64, |choices| values.draw(choices))).collect();
    assert!(valid.iter().all(|value| oracle.is_valid(value)));
    valid.dedup();
    assert!(valid.len() > 40, "{}", valid.len());
    assert!(
        !values.near_misses().is_empty()
            && values.near_misses().iter().all(|miss| !oracle.is_valid(&miss.value))
    );
}

#[test]
fn boundaries_push_all_numbers_at_once() {
    let number = json!({"type": "number"});
    let schema = json!({"type": "object", "properties": {"a": number, "b": number}, "required": ["a", "b"]});
    assert_eq!(Values::new(&schema).unwrap().boundaries()[0], json!({"a": 1e308, "b": 1e308}));
}

#[test]
fn only_what_nothing_could_repair_is_unusable() {
    let schema = json!({"type": "object", "additionalProperties": false, "required": ["n", "s", "d", "o"], "properties": {
        "n": {"type": "number", "maximum": 5},
        "s": {"type": "string", "format": "email"},
        "d": {"type": "number", "default": 1},
        "o": {"type": ["number", "null"]},
        "optional": {"type": "number"},
    }});
    let misses = Values::new(&schema).unwrap().near_misses();
    let decisive: Vec<_> =
        misses.iter().filter(|m| m.kind.is_unusable() && m.is_required).map(NearMiss::to_string).collect();
    assert_eq!(decisive, ["the required n left out", "n set to \"x\"", "the required s left out"]);
    assert!(misses.iter().any(|miss| miss.kind == Miss::OutOfRange && miss.value["n"] == 6));
    assert!(misses.iter().any(|miss| miss.kind == Miss::ExtraProperty));
}

#[test]
fn no_real_host_is_named() {
    let schema = json!({"type": "object", "required": ["a", "b", "baseUrl", "host"], "properties": {
        "a": {"type": "string", "format": "uri", "examples": ["https://example.com/"]},
        "b": {"type": "string", "pattern": "^https://.+"},
        "baseUrl": {"type": "string"},
        "host": {"type": "string", "default": "localhost"},
    }});
    let values = Values::new(&schema).unwrap();
    for value in values.boundaries().into_iter().chain(samples(0, 64, |choices| values.draw(choices))) {
        let has_host = |text: &str| text.contains(".invalid") || text.starts_with("https://");
        assert!(text::is_harmless(&value, ""), "{value}");
        assert!(value.as_object().unwrap().values().all(|text| has_host(text.as_str().unwrap())), "{value}");
    }
}

#[test]
fn hostile_schemas_are_turned_down() {
    let nested = |schema| json!({"type": "array", "minItems": 200, "items": schema});
    for (schema, expected) in [
        (json!({"$ref": "#"}), Unusable::TooCostly),
        (doubling(60, |next| next), Unusable::TooCostly),
        (json!({"type": "object", "required": ["x"], "properties": {"x": {"$ref": "#"}}}), Unusable::NoValue),
        (with_argument(json!({"type": "array", "minItems": 4_000_000_000_u64})), Unusable::NoValue),
        (with_argument(nested(nested(nested(json!({}))))), Unusable::NoValue),
        (with_argument(json!({"type": "string", "minLength": 1e15})), Unusable::NoValue),
        (with_argument(json!({"$ref": "https://caliper.invalid/schema"})), Unusable::ExternalRef),
        (with_argument(json!({"$ref": "file:///etc/hostname"})), Unusable::ExternalRef),
        (json!({"$schema": "https://caliper.invalid/dialect"}), Unusable::UnknownDialect),
    ] {
        assert_eq!(Values::new(&schema).err(), Some(expected), "{schema}");
    }
    assert!(
        Values::new(&with_argument(json!({"type": "string", "pattern": "^((a{999}){999}){999}$"}))).is_err()
    );
    assert!(matches!(
        Values::new(&with_argument(json!({"$ref": "#/$defs/no"}))),
        Err(Unusable::DanglingRef(_))
    ));
}

#[test]
fn validation_that_would_explode_is_undecided() {
    let schema = Schema::new(&doubling(50, |next| json!({"items": next}))).unwrap();
    assert_eq!(schema.check(&(0..50).fold(json!(1), |inner, _| json!([inner]))), Fit::Undecided);

    let schema = Schema::new(&json!({"pattern": "^(a|a?)+\\1(?=b)$"})).unwrap();
    assert_eq!(schema.check(&json!("a".repeat(60))), Fit::Undecided);
}

#[test]
fn only_what_we_read_exactly_is_a_mismatch() {
    let check = |schema: Value, text: &str| {
        let value = Document::parse(text).unwrap().root().to_value();
        Schema::new(&schema).unwrap().check(&value)
    };
    let (draft_7, foreign) = ("http://json-schema.org/draft-07/schema#", json!({"pattern": "^[[:alpha:]]$"}));
    let encoded =
        json!({"$schema": draft_7, "contentEncoding": "base64", "contentMediaType": "application/json"});
    assert_eq!(check(encoded, r#""?""#), Fit::Fits);
    for (schema, text) in [
        (json!({"maxLength": 1}), r#""\ud83d""#),
        (json!({"uniqueItems": true}), r#"["\ud83d", "\ud83e"]"#),
        (json!({"uniqueItems": true}), "[100000000000000000000, 100000000000000000001]"),
        (json!({"multipleOf": 3}), "300000000000000000000000000003"),
        (json!({"exclusiveMaximum": 1e20}), "99999999999999999999"),
        (foreign.clone(), r#""a""#),
        (json!({"not": foreign}), r#""1""#),
        (json!({"patternProperties": {r"\ba": {}}, "additionalProperties": false}), r#"{"éa": 1}"#),
    ] {
        assert_eq!(check(schema, text), Fit::Undecided, "{text}");
    }
    for (schema, text) in [
        (json!({"items": {"type": "string", "maxLength": 1}}), r#"["\ud83d", 1]"#),
        (json!({"type": "number"}), r#""\ud83d""#),
        (json!({"maximum": 100}), "1e999"),
        (json!({"properties": {"a": foreign}, "required": ["b"]}), r#"{"a": "a"}"#),
    ] {
        assert!(matches!(check(schema, text), Fit::Breaks(_)), "{text}");
    }
}

#[test]
fn a_mismatch_is_located_and_quotes_no_text() {
    let schema = Schema::new(&with_argument(json!({"type": "number"}))).unwrap();
    assert_eq!(
        schema.check(&json!({"x": "secret"})),
        Fit::Breaks("at /x, a string is not of type \"number\"".into())
    );
}

#[test]
fn a_dialect_is_the_declared_one_or_the_default() {
    let tuple = json!({"items": [{"type": "string"}]});
    assert!(matches!(dialect_of(&tuple, Undeclared::Draft2020), Err(Unusable::Invalid(_))));
    assert!(dialect_of(&tuple, Undeclared::AnyDraft).is_ok());
    let declared =
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{}], "pattern": "(?P<a>"});
    assert!(dialect_of(&declared, Undeclared::Draft2020).is_ok());
}

#[test]
fn templates_expand_to_no_real_host() {
    let plain = |text| Template::new(text, &BTreeMap::new()).and_then(|template| template.plain());
    assert_eq!(plain("notes://{user}/all{?page}").as_deref(), Some("notes://1/all?page=1"));
    assert_eq!(plain("https://{site}/{id}").as_deref(), Some("https://caliper.invalid/1"));
    assert_eq!(plain("https://{site}.example.com/"), None);
    assert_eq!(plain("notes://{unclosed"), None);

    let template = Template::new("notes://id/{id}", &[("id".into(), "a b".into())].into()).unwrap();
    assert_eq!(template.plain().as_deref(), Some("notes://id/a%20b"));
    assert!(
        samples(0, 64, |choices| template.draw(choices).unwrap())
            .all(|uri| uri.starts_with("notes://id/") && uri.is_ascii())
    );
}

#[test]
fn a_prompt_gets_its_required_arguments() {
    let prompt = json!({"arguments": [{"name": "topic", "required": true}, {"name": "tone"}]});
    let arguments = PromptArguments::new(Document::from(&prompt).root(), &BTreeMap::new()).unwrap();
    assert_eq!(arguments.values().plain(), &json!({"topic": "1"}));
    assert_eq!(arguments.missing_required()[0].value, json!({}));
}
