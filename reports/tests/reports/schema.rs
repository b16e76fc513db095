//! Holds `report.schema.json` to the types in `harness/protocol/src/report.rs`.

use std::collections::BTreeSet;

use protocol::change::Change;
use protocol::hosts::{HostVerdict, Impact, Place, ToolTokens};
use protocol::inventory::{Inventory, Resources};
use protocol::report::{Breach, Check, Evidence, Excuse, Identity, Load, Report, Run, StaleEntry, Unjudged};
use serde::de::value::Error;
use serde::de::{DeserializeOwned, Deserializer, Error as _, Visitor};
use serde_json::Value;

use crate::with_everything;

fn schema() -> Value {
    serde_json::from_str(mcp_caliper_reports::SCHEMA).unwrap()
}

/// A deserializer that only notes the names that a struct asks for.
struct FieldNames<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for FieldNames<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("no data"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

#[track_caller]
fn assert_describes<T: DeserializeOwned>(schema: &Value) {
    let mut fields = &[][..];
    _ = T::deserialize(FieldNames(&mut fields));
    let described: BTreeSet<_> =
        schema["properties"].as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(described, fields.iter().copied().collect(), "update reports/report.schema.json");
}

#[test]
fn the_schema_names_each_field_of_each_type() {
    let schema = schema();
    let part = |name| &schema["$defs"][name];
    assert_describes::<Report>(&schema);
    assert_describes::<Run>(part("run"));
    assert_describes::<Identity>(part("identity"));
    assert_describes::<Load>(part("load"));
    assert_describes::<HostVerdict>(part("host"));
    assert_describes::<Impact>(part("impact"));
    assert_describes::<Place>(part("place"));
    assert_describes::<ToolTokens>(part("toolTokens"));
    assert_describes::<Check>(part("check"));
    assert_describes::<Inventory>(part("inventory"));
    assert_describes::<Resources>(part("resources"));
    assert_describes::<Change>(part("change"));
    assert_describes::<Breach>(part("breach"));
    assert_describes::<Evidence>(part("exhibit"));
    assert_describes::<Excuse>(part("excuse"));
    assert_describes::<StaleEntry>(part("staleEntry"));
    assert_describes::<Unjudged>(part("unjudged"));
}

#[test]
fn what_we_write_is_valid() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    let report = Report {
        error: Some("interrupted".into()),
        strict: true,
        stale: vec![StaleEntry { id: "a.b".into(), key: Some("c".into()), place: "known.toml:3".into() }],
        unjudged: vec![Unjudged { label: "files".into(), error: "it did not start".into() }],
        notes: vec!["a note".into()],
        ..with_everything()
    };
    let mut json = serde_json::to_value(report).unwrap();
    validator.validate(&json).unwrap();
    json["runs"][0]["checks"][0]["status"] = "fine".into();
    assert!(!validator.is_valid(&json));
}
