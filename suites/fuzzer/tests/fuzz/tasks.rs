//! The task steps of the search.

use std::collections::HashSet;

use mcp_caliper_fuzzer::step::Step;
use serde_json::Value;

use crate::support::replay;
use crate::*;

const DESIGNS: [Revision; 2] = [HANDSHAKE, Revision::V2026_07_28];

fn created_by(message: &Value) -> Option<String> {
    let result = &message["result"];
    let task = if result["resultType"] == "task" { result } else { &result["task"] };
    task["taskId"].as_str().map(String::from)
}

/// Crashes when a task that exists is cancelled twice in a row.
fn dies_on_a_second_cancellation() -> impl Interceptor {
    let mut last = Value::Null;
    on_outgoing(move |message, wire| {
        let exists =
            message.get("result").is_some() || message["error"]["message"] == "The task has already ended";
        let named = if wire.is_for(Method::CancelTask) && exists {
            wire.params()["taskId"].clone()
        } else {
            Value::Null
        };
        let is_response = message.get("method").is_none();
        (is_response && std::mem::replace(&mut last, named.clone()) == named && !named.is_null())
            .then(|| wire.exit())
    })
}

#[test]
fn a_case_names_the_task_that_it_creates_and_so_replays() {
    for revision in DESIGNS {
        let folder = tempfile::tempdir().unwrap();
        let faulty = || subject(Transport::Stdio, dies_on_a_second_cancellation);
        let report =
            fuzz(faulty(), reference::open_up(options(revision)), &plan(60_000, Some(folder.path())));
        let [check] = findings(&report)[..] else { panic!("{:#?}", messages(&report)) };
        let path = check.reproducer.as_ref().unwrap();
        assert_eq!(findings(&replay(faulty(), path))[0].id, "robustness.stays-up");
        let steps = Case::load(path).unwrap().steps;
        assert!(steps.iter().filter_map(Step::message).any(|send| send.text.contains("@task")), "{steps:#?}");
    }
}

#[test]
fn every_task_is_cancelled_and_no_other() {
    for revision in DESIGNS {
        let [created, cancelled] = [(); 2].map(|()| Rc::new(RefCell::new(HashSet::new())));
        let logs = (created.clone(), cancelled.clone());
        let watcher = move || {
            let (created, cancelled) = logs.clone();
            on_outgoing(move |message, wire| {
                created.borrow_mut().extend(created_by(message).filter(|_| wire.is_for(Method::CallTool)))
            })
            .and(on_request(Method::CancelTask, move |request, _| {
                cancelled.borrow_mut().extend(request["params"]["taskId"].as_str().map(String::from));
            }))
        };
        let report = fuzz(
            subject(Transport::Stdio, watcher),
            reference::open_up(options(revision)),
            &plan(3000, None),
        );
        assert_eq!(messages(&report), [""; 0]);
        let (created, mut cancelled) = (created.take(), cancelled.take());
        cancelled.retain(|id| !id.contains("caliper-no-such-task") && !id.contains("@task"));
        assert!(!created.is_empty());
        assert_eq!(created, cancelled);
    }
}
