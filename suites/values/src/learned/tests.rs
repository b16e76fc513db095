use protocol::json::Document;
use serde_json::{Value, json};

use super::*;
use crate::Values;

fn said(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// Each has to be found again by its `save`, which may not hold the word "private".
fn found_in(answer: &Value, refused: bool) -> Vec<Found> {
    let (answer, vocabulary) = (Document::from(answer), Vocabulary::new(["order sku"]));
    let found = if refused { Found::in_refusal } else { Found::in_result }(answer.root(), &vocabulary);
    for found in &found {
        let save = found.save(answer.root(), &vocabulary);
        assert_eq!(take(&save, answer.root()).as_ref(), Some(&found.value), "{save:?}");
        assert!(!format!("{save:?}").to_lowercase().contains("private"), "{save:?}");
    }
    found
}

fn name_of(found: &[Found], value: impl Into<Value>) -> Option<&str> {
    let value = value.into();
    found.iter().find(|found| found.value == value).map(|found| &*found.field.name)
}

#[test]
fn values_are_found_in_json_in_text_and_in_the_keys_of_a_map() {
    let json =
        json!({"orders": [{"id": 7, "private": {"sku": "A-1"}}], "data": {"private-1": {"name": "Tea"}}});
    for answer in [said(&json.to_string()), json!({"structuredContent": json})] {
        let found = found_in(&answer, false);
        let names = [json!(7), json!("A-1"), json!("private-1"), json!("Tea")].map(|it| name_of(&found, it));
        assert_eq!(names, ["id", "sku", "key", "name"].map(Some));
    }
}

#[test]
fn an_id_without_a_digit_is_of_one_field_with_the_others() {
    let rows = json!([{"id": "in_qWzk", "state": "in_progress"}, {"id": "in_7Hx2", "state": "paid"}]);
    let found = found_in(&said(&rows.to_string()), false);
    let field = |value: &str| &found.iter().find(|found| found.value == value).unwrap().field;
    assert_eq!(field("in_qWzk"), field("in_7Hx2"));
    assert_eq!(field("in_progress"), field("paid"));
}

#[test]
fn values_are_found_in_prose() {
    let text = "Private list:\r\n[FILE] /a/private plan.md\n- **Green tea** (id: t_91), é private=x1\n\n\
        | Sku | Name |\n|---|---|\n| leaf | Sencha |\n| bag | Earl |\nCreated order #12 in a.txt.\n\
        3 more. To go on, pass cursor: eyJh_-x\n[{'name': 'users'}, {'name': 'private'}]";
    let found = found_in(&said(text), false);
    for (value, name) in [
        ("/a/private plan.md", "FILE"),
        ("Green tea", ""),
        ("t_91", "id"),
        ("bag", "Sku"),
        ("12", "order"),
        ("a.txt", "in"),
        ("eyJh_-x", "pass cursor"),
        ("users", "name"),
    ] {
        assert_eq!(name_of(&found, value), Some(name), "{value}");
    }
}

#[test]
fn any_text_is_found_again_where_it_was() {
    let pieces = [
        "id", "order", ":", ": ", " ", "\n", "\t", "|", "'", "**", "- ", "é", "a.b", "7", "=", "\u{a0}", "\r",
    ];
    let mut choices = protocol::model::Choices::seeded(1);
    for _ in 0..300 {
        let text: String = (0..12).map(|_| choices.of(&pieces)).collect();
        found_in(&said(&text), false);
        found_in(&said(&format!("one of {text}")), true);
    }
}

#[test]
fn a_refusal_offers_its_choices() {
    for message in [
        "view must be one of: sea view, private or yard.",
        "Input should be 'sea view', 'private' or 'yard'",
        "Unknown view. Valid values are [\"sea view\", \"private\", \"yard\"]",
    ] {
        let found = found_in(&json!({"message": message}), true);
        assert_eq!(
            Value::from_iter(found.into_iter().map(|it| it.value)),
            json!(["sea view", "private", "yard"])
        );
    }
    assert!(found_in(&said("Invalid id: no such order"), true).is_empty());
}

#[test]
fn an_argument_prefers_the_id_of_its_own_kind_of_record() {
    let schema = json!({"type": "object", "properties": {"booking": {"properties": {"roomIds": {
        "type": "array", "items": {"type": "integer"},
    }}}}});
    let slots = Values::new(&schema).unwrap().slots();
    let purpose = Purpose::of(&slots[0], &nouns("book"));
    let suits = |name: &str, parent: &str, form, tool| {
        affinity(
            &slots[0],
            &purpose,
            &Field { name: name.into(), parent: parent.into(), form, prefix: String::new() },
            &nouns(tool),
        )
    };
    assert!(
        suits("id", "", Form::Number, "listRooms") >= GOOD
            && suits("id", "rooms", Form::Number, "find") >= GOOD
    );
    assert!(suits("id", "guests", Form::Number, "listRooms") < GOOD);
    assert_eq!(suits("id", "rooms", Form::Uuid, "listRooms"), 0);
    let mut arguments = json!({});
    slots[0].set(&mut arguments, slots[0].convert("7".into()));
    assert_eq!(
        (arguments, slots[0].list()),
        (json!({"booking": {"roomIds": [7]}}), Some("/booking/roomIds"))
    );
}

#[test]
fn a_guess_follows_the_description_but_names_no_real_host() {
    let schema = json!({"type": "object", "properties": {
        "area": {"type": "string", "description": "A zone such as Asia/Tokyo, not `ftp://example.com/a`"},
        "query": {"type": "string", "description": "A SQL statement"},
    }});
    let slots = Values::new(&schema).unwrap().slots();
    let [zone, sql] = [0, 1].map(|nth| guesses(&slots[nth], &Purpose::of(&slots[nth], &[]), false));
    assert_eq!(zone, ["Asia/Tokyo"]);
    assert!(sql.contains(&"SELECT 1".into()) && !Value::from(sql).to_string().contains("INSERT"));
}
