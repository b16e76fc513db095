use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};

use super::alternative::Alternative;
use super::source::Source;
use super::*;

fn lacks(inner: Value, outer: Value) -> Vec<(String, Lack)> {
    gaps(&inner, &outer).into_iter().map(|gap| (gap.path, gap.lack)).collect()
}

fn stricter(name: &'static str, inner: Option<i64>, outer: impl Into<Value>) -> Lack {
    Lack::Keyword { name, inner: inner.map(Value::from), outer: outer.into() }
}

fn tagged(tags: &[&str]) -> Value {
    let variant =
        |tag| json!({"type": "object", "properties": {"kind": {"const": tag}}, "required": ["kind"]});
    json!({"oneOf": tags.iter().map(variant).collect::<Value>()})
}

#[test]
fn other_words_for_the_same_values_leave_no_gap() {
    let point = json!({"type": "object", "properties": {"x": {"type": "number"}}});
    for (one, other) in [
        (json!({"type": ["string", "null"]}), json!({"anyOf": [{"type": "null"}, {"type": "string"}]})),
        (json!({"type": "integer", "exclusiveMinimum": 0}), json!({"type": "integer", "minimum": 1})),
        (json!({"type": "integer", "minimum": 1, "maximum": 3}), json!({"enum": [1, 2, 3.0]})),
        (json!({"enum": ["a", "b"]}), json!({"oneOf": [{"const": "b"}, {"const": "a"}]})),
        (json!({"items": point}), json!({"items": {"$ref": "#/$defs/a%20b"}, "$defs": {"a b": point}})),
        (json!({"propertyNames": {"type": "string"}}), json!({"title": "Map"})),
        (
            json!({"not": {"required": ["a"]}, "title": "A"}),
            json!({"not": {"required": ["a"], "title": "B"}}),
        ),
        (
            json!({"$schema": "http://json-schema.org/draft-07/schema#", "items": [point], "additionalItems": false}),
            json!({"prefixItems": [point], "maxItems": 1}),
        ),
        (tagged(&["a", "b"]), tagged(&["b", "a"])),
    ] {
        assert_eq!(lacks(one.clone(), other.clone()), [], "{one} in {other}");
        assert_eq!(lacks(other.clone(), one.clone()), [], "{other} in {one}");
    }
}

#[test]
fn a_gap_is_found_at_any_depth_of_a_recursive_schema() {
    let tree = |name: &str, most: i64| {
        let (label, own) =
            (json!({"type": "string", "maxLength": most}), json!({"$ref": format!("#/$defs/{name}")}));
        let node =
            json!({"properties": {"labels": {"items": label}, "next": {"anyOf": [own, {"type": "null"}]}}});
        json!({"properties": {"root": own}, "$defs": {name: node}})
    };
    assert_eq!(
        lacks(tree("A", 9), tree("B", 5)),
        [("root.labels[]".into(), stricter("maxLength", Some(9), 5))]
    );
    assert_eq!(lacks(tree("A", 5), tree("B", 9)), []);
}

#[test]
fn each_way_to_accept_less_has_its_own_words() {
    let lack = |inner, outer| lacks(inner, outer).into_iter().map(|(_, lack)| lack).collect::<Vec<_>>();
    assert_eq!(
        lack(json!({"type": "number"}), json!({"type": "integer"})),
        [Lack::Kinds { lost: vec![Kind::Fraction], kept: vec![Kind::Integer] }]
    );
    assert_eq!(
        lack(json!({"enum": ["a", "b"]}), json!({"enum": ["a", "c"]})),
        [Lack::Values(vec!["b".into()])]
    );
    assert_eq!(lack(json!({}), json!({"required": ["a"]})), [Lack::Required { is_declared: false }]);
    assert_eq!(lack(json!({"properties": {"a": {}}}), json!({})), [Lack::Undeclared { is_forbidden: false }]);
    assert_eq!(lack(json!({}), json!({"pattern": "^a"})), [stricter("pattern", None, "^a")]);
    assert_eq!(lack(json!({}), json!({"format": "uuid"})), [stricter("format", None, "uuid")]);
    assert_eq!(
        lack(json!({"additionalProperties": true}), json!({"additionalProperties": false})),
        [stricter("additionalProperties", None, false)]
    );
    assert_eq!(
        lack(tagged(&["a", "b", "c"]), tagged(&["a", "c"])),
        [Lack::Alternative(Some(("kind".into(), "b".into())))]
    );
}

#[test]
fn what_cannot_be_told_is_neither_a_break_nor_a_proof() {
    for (inner, outer) in [
        (json!({"pattern": "^[0-9]+$"}), json!({"pattern": "^\\d+$"})),
        (json!({"pattern": "^ab$"}), json!({"pattern": "^ab$", "minLength": 2})),
        (json!({}), json!({"if": {"required": ["a"]}, "then": {"required": ["b"]}})),
        (json!({"type": "number"}), json!({"anyOf": [{"maximum": 0}, {"minimum": 0}]})),
        (json!({}), json!({"$ref": "https://example.invalid/schema"})),
        (json!({}), json!({"type": "text"})),
        (json!({}), json!({"$ref": "#"})),
    ] {
        let lacks = lacks(inner, outer.clone());
        assert!(matches!(lacks[..], [(_, Lack::Unknown(_))]), "{outer}: {lacks:?}");
    }
}

#[test]
fn definitions_that_are_used_many_times_are_compared_once() {
    let chain = |last: Value| {
        let next = |level: usize| json!({"$ref": format!("#/$defs/d{}", level + 1)});
        let mut definitions: Value =
            (0..50).map(|n| (format!("d{n}"), json!({"properties": {"a": next(n), "b": next(n)}}))).collect();
        definitions["d50"] = last;
        json!({"$ref": "#/$defs/d0", "$defs": definitions})
    };
    let lacks = lacks(chain(json!({})), chain(json!({"minimum": 1})));
    assert_eq!(lacks, [(["a"; 50].join("."), stricter("minimum", None, 1))]);
}

#[test]
fn long_lists_of_values_are_compared() {
    let listing =
        |range: std::ops::Range<u32>| json!({"enum": range.map(|it| it.to_string()).collect::<Value>()});
    assert_eq!(
        lacks(listing(0..20_000), listing(1..20_001)),
        [(String::new(), Lack::Values(vec!["0".into()]))]
    );
}

const NAMES: [&str; 3] = ["a", "b", "c"];

fn scalars() -> Vec<Value> {
    let mut values =
        json!([null, true, false, -1, 0, 0.5, 1, 1.5, 2, 3, 4, 6, "", "a", "b", "ab", "aaa", "1"]);
    std::mem::take(values.as_array_mut().expect("a list"))
}

/// One keyword with its value. `below` makes subschemas.
fn keywords(below: BoxedStrategy<Value>) -> impl Strategy<Value = (&'static str, Value)> {
    let of = |names: &'static [&'static str], values: BoxedStrategy<Value>| (select(names), values);
    let one_of = |values: Value| select(values.as_array().cloned().unwrap_or_default()).boxed();
    let list = |items: BoxedStrategy<Value>| prop::collection::vec(items, 1..4).prop_map(Value::from).boxed();
    let by_name =
        prop::collection::btree_map(select(&NAMES[..]), below.clone(), 0..3).prop_map(|it| json!(it));
    let types =
        json!(["string", "integer", "number", "object", "object", "array", ["string", "null"], "boolean"]);
    let counts = &["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];
    prop_oneof![
        5 => of(&["type"], one_of(types)),
        2 => of(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], one_of(json!([0, 0.5, 1, 2, 3]))),
        2 => of(counts, one_of(json!([0, 1, 2]))),
        1 => of(&["multipleOf"], one_of(json!([0.5, 1, 2, 3]))),
        1 => of(&["pattern"], one_of(json!(["^a", "^a+$", "b", "^[ab]*$"]))),
        1 => of(&["enum"], prop::sample::subsequence(scalars(), 1..5).prop_map(Value::from).boxed()),
        1 => of(&["const"], one_of(json!(["a", 1, null, [], {"a": 1}]))),
        1 => of(&["uniqueItems"], one_of(json!([true, false]))),
        2 => of(&["required"], prop::sample::subsequence(&NAMES[..], 1..3).prop_map(Value::from).boxed()),
        5 => of(&["properties"], by_name.boxed()),
        3 => of(&["items", "additionalProperties"], below.clone()),
        3 => of(&["anyOf", "oneOf", "allOf", "prefixItems"], list(below.clone())),
        1 => of(&["not", "if", "then", "contains", "propertyNames", "unevaluatedProperties"], below),
        1 => of(&["$ref"], one_of(json!(["#/$defs/d"]))),
    ]
}

fn schemas() -> BoxedStrategy<Value> {
    let leaves = select(vec![json!({}), json!(false), json!({"type": "string"}), json!({"type": "integer"})]);
    let object = |below| prop::collection::vec(keywords(below), 1..4).prop_map(Value::from_iter);
    leaves.prop_recursive(3, 12, 3, object).boxed()
}

/// The places of the subschemas, at which a change is made.
fn subschemas(schema: &Value, at: String, found: &mut Vec<String>) {
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("enum" | "const", _) => {}
            ("properties" | "$defs", Value::Object(by_name)) => {
                by_name.iter().for_each(|(name, it)| subschemas(it, format!("{at}/{keyword}/{name}"), found));
            }
            (_, Value::Array(list)) => {
                list.iter()
                    .enumerate()
                    .for_each(|(nth, it)| subschemas(it, format!("{at}/{keyword}/{nth}"), found));
            }
            _ => subschemas(value, format!("{at}/{keyword}"), found),
        }
    }
    found.extend(schema.is_object().then_some(at));
}

/// A schema, and the same with a few keywords set or removed.
fn changes() -> impl Strategy<Value = (Value, Value)> {
    let edits =
        prop::collection::vec((any::<prop::sample::Index>(), any::<bool>(), keywords(schemas())), 1..3);
    (prop::collection::vec(keywords(schemas()), 1..4), schemas(), edits).prop_map(
        |(own, definition, edits)| {
            let old = Value::from_iter(own.into_iter().chain([("$defs", json!({"d": definition}))]));
            let mut new = old.clone();
            for (place, removes, (keyword, value)) in edits {
                let mut places = Vec::new();
                subschemas(&new, String::new(), &mut places);
                let schema = new
                    .pointer_mut(place.get(&places).as_str())
                    .and_then(Value::as_object_mut)
                    .expect("an object");
                match schema.keys().rfind(|it| removes && *it != "$defs").cloned() {
                    Some(last) => schema.remove(&last),
                    None => schema.insert(keyword.into(), value),
                };
            }
            (old, new)
        },
    )
}

/// Values with only the properties that `schema` declares where they stand. Not all of them fit it.
fn candidates(source: Source, schemas: &[&Value], depth: usize, random: &mut TestRng) -> Vec<Value> {
    let mut values = scalars();
    let alternatives = Alternative::all(source, schemas).ok().filter(|_| depth > 0).unwrap_or_default();
    for alternative in alternatives.iter().take(4) {
        let members: Vec<_> = (alternative.declared().into_iter())
            .map(|name| (name, candidates(source, &alternative.member(name), depth - 1, random)))
            .collect();
        let items: Vec<_> =
            (0..3).map(|nth| candidates(source, &alternative.item(nth), depth - 1, random)).collect();
        let mut below = |bound: usize| random.next_u32() as usize % bound;
        let (mut objects, mut arrays) = (Vec::new(), Vec::new());
        for _ in 0..30 {
            let chosen = members
                .iter()
                .filter_map(|(name, of)| Some((*name, of.get(below(of.len() * 4 / 3))?.clone())));
            objects.push(Value::from_iter(chosen));
            arrays.push(items.iter().take(below(4)).map(|of| of[below(of.len())].clone()).collect());
        }
        // A value that fits only another alternative has properties which that one does not declare.
        let is_plain = |value: &Value| alternatives.len() == 1 || fits(alternative, value);
        values.extend(objects.into_iter().chain(arrays).filter(is_plain));
    }
    values
}

fn fits(alternative: &Alternative, value: &Value) -> bool {
    let without = |part: &&Value| {
        let mut part = (*part).clone();
        part.as_object_mut().map(|part| part.remove("$defs"));
        part
    };
    let parts: Value = alternative.parts.iter().map(without).chain([json!(true)]).collect();
    let definition = alternative.source.target(&json!({"$ref": "#/$defs"})).ok().flatten();
    jsonschema::is_valid(&json!({"allOf": parts, "$defs": definition}), value)
}

/// Old arguments in a new input schema, and new results in an old output schema, are the two directions of this.
#[test]
fn where_no_gap_rejects_a_validator_accepts_every_value() {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut runner = TestRunner::new_with_rng(Config::default(), random.clone());
    let (mut compatible, mut tried, mut breaking, mut shown) = (0, 0, 0, 0);
    let strategy = changes();
    for _ in 0..std::env::var("PROPTEST_CASES").map_or(1500, |it| it.parse().expect("a number")) {
        let (old, new) = strategy.new_tree(&mut runner).expect("a pair").current();
        for (inner, outer) in [(&old, &new), (&new, &old)] {
            let (Ok(source), gaps) = (Source::new(inner), gaps(inner, outer)) else { continue };
            if gaps.iter().any(|gap| matches!(gap.lack, Lack::Unknown(_))) || inner == outer {
                continue;
            }
            let [ours, theirs] =
                [inner, outer].map(|it| jsonschema::validator_for(it).expect("a valid schema"));
            let mut values = candidates(source, &[inner], 2, &mut random);
            values.retain(|value| ours.is_valid(value));
            let lost = values.iter().find(|value| !theirs.is_valid(value));
            if gaps.iter().any(|gap| gap.lack.rejects()) {
                (breaking, shown) = (breaking + 1, shown + usize::from(lost.is_some()));
            } else {
                assert_eq!(lost, None, "it fits {inner} and not {outer}");
                (compatible, tried) = (compatible + 1, tried + values.len());
            }
        }
    }
    println!("{compatible} compatible, with {tried} values; {shown} of {breaking} breaks shown by a value");
    // Calling everything a break, or unknown, would also agree with the validator.
    assert!(compatible > breaking && tried > compatible * 10 && shown * 4 > breaking * 3);
}
