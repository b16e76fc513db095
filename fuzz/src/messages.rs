//! From text to messages to findings: the JSON reader, envelope dispatch, and the rules.

use std::collections::BTreeSet;
use std::time::Duration;

use protocol::json::Document;
use protocol::judge::Rules;
use protocol::recorder::Recorder;
use protocol::wire::{Decoder, Item, Stamp};
use protocol::{Json, Revision, Role, Transport};
use serde_json::Value;
use serde_json::value::RawValue;

use super::piece_sizes;

/// Our reader takes exactly the grammar of JSON, and reads the same values as serde_json.
pub fn json(input: &[u8]) {
    let Ok(text) = std::str::from_utf8(input) else { return };
    let ours = Document::parse(text);
    // A raw value is held to the grammar alone, as ours is: any depth, any number, lone surrogates.
    assert_eq!(ours.is_ok(), serde_json::from_str::<&RawValue>(text).is_ok());
    if let (Ok(ours), Ok(theirs)) = (ours, serde_json::from_str(text)) {
        assert_same(ours.root(), &theirs);
    }
}

fn assert_same(ours: Json<'_>, theirs: &Value) {
    match theirs {
        _ if ours.has_unread() => {}
        Value::Null => assert!(ours.is_null()),
        Value::Bool(flag) => assert_eq!(ours.as_bool(), Some(*flag)),
        Value::String(text) => assert_eq!(ours.as_str(), Some(text.as_str())),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => assert_eq!(ours.as_i64(), Some(integer)),
            None => assert_eq!(ours.as_f64(), number.as_f64()),
        },
        Value::Array(items) => {
            assert!(ours.is_array() && ours.items().count() == items.len());
            ours.items().zip(items).for_each(|(ours, theirs)| assert_same(ours, theirs));
        }
        Value::Object(members) => {
            assert!(ours.is_object() && ours.entries().all(|(key, _)| members.contains_key(key)));
            members.iter().for_each(|(key, theirs)| assert_same(ours.get(key), theirs));
        }
    }
}

/// A frame always yields something, and one that is a message yields just that message.
pub fn envelope(input: &[u8]) {
    let mut items = Vec::new();
    Decoder::default().frame(input, &Stamp::new(Role::Server, Duration::ZERO), &mut |item| items.push(item));
    assert!(!items.is_empty());
    for item in &items {
        match item {
            Item::Message(message) => drop((message.quote(), message.brief())),
            Item::Flawed(flawed) => drop(flawed.quote()),
            Item::Batch { .. } => {}
        }
    }
    let Ok(theirs) = serde_json::from_slice::<Value>(input) else { return };
    if theirs["jsonrpc"] == "2.0" {
        let [Item::Message(ours)] = &items[..] else { panic!("{items:?}") };
        assert_eq!(ours.method_name().as_deref(), theirs["method"].as_str());
        assert_eq!(ours.raw_id().and_then(|id| serde_json::from_str(id).ok()).as_ref(), theirs.get("id"));
        assert_eq!(ours.params().exists(), theirs.get("params").is_some());
        assert_eq!(ours.result().exists(), theirs.get("result").is_some());
    }
}

/// The input is a dialogue, in which the server's lines begin with `<`. No rule minds how it is chunked.
pub fn rules(input: &[u8]) {
    thread_local!(static RULES: Rules = checks::suite().rules.clone());
    let revision = Revision::ALL[input.len() % Revision::ALL.len()];
    let breaches =
        |size| RULES.with(|rules| breaches(Recorder::new(rules, revision, Transport::Stdio), input, size));
    assert_eq!(breaches(usize::MAX), breaches(piece_sizes(input)[1]));
}

fn breaches(mut recorder: Recorder, dialogue: &[u8], piece_size: usize) -> BTreeSet<(&'static str, String)> {
    for (line, at) in dialogue.split_inclusive(|byte| *byte == b'\n').zip(0..) {
        let (from, line) = line.strip_prefix(b"<").map_or((Role::Client, line), |line| (Role::Server, line));
        for piece in line.chunks(piece_size) {
            let read = recorder.stream(piece, &Stamp::new(from, Duration::from_millis(at)), |_| ());
            read.expect("no input is over the limit");
        }
    }
    let mut breaches = BTreeSet::new();
    for role in [Role::Client, Role::Server] {
        recorder.end_stream(&Stamp::new(role, Duration::from_secs(3600)), false);
        for &revision in Revision::ALL {
            let findings = recorder.take_findings(role, revision);
            breaches.extend(findings.violations().map(|(of, violation)| (of.id, violation.message.clone())));
        }
    }
    breaches
}
