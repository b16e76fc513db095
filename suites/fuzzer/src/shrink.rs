//! Making a case as small as it can be while it still does the same.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::Value;

use crate::case::Case;
use crate::history::LINGER;
use crate::step::{Body, Fill, Send, Step};
use crate::trigger::{Class, Trigger};

/// Fills up to these sizes are ordinary values, and are not described as large or deep.
const ORDINARY_LETTERS: usize = 1024;
const ORDINARY_DEPTH: usize = 8;

/// Shrinks `case` in place, so that it is as good as it got whenever the future is dropped.
/// `reproduces` plays a candidate on a fresh subject.
pub async fn shrink(case: &mut Case, mut reproduces: impl AsyncFnMut(&Case) -> bool) {
    if case.repeat > 1 {
        let mut once = case.clone();
        once.repeat = 1;
        if reproduces(&once).await && reproduces(&once).await {
            *case = once;
        }
    }
    if case.steps.last() == Some(&LINGER) {
        // Any long stream gives a late fault time to show, so the pause can only be judged by a short one.
        reduce(case, &mut async |candidate: &Case| {
            candidate.steps.last() == Some(&LINGER) && reproduces(candidate).await
        })
        .await;
    }
    reduce(case, &mut reproduces).await;
}

async fn reduce(case: &mut Case, reproduces: &mut impl AsyncFnMut(&Case) -> bool) {
    let mut keep = async |case: &mut Case, steps: Vec<Step>| {
        let mut candidate = case.with(steps);
        if case.repeat > 1 {
            // A race keeps its number of chances.
            let chances = usize::from(case.repeat) * case.steps.len() / candidate.steps.len().max(1);
            candidate.repeat = u16::try_from(chances).unwrap_or(u16::MAX);
        }
        let kept = reproduces(&candidate).await;
        if kept {
            *case = candidate;
        }
        kept
    };
    drop_classes(case, &mut keep).await;
    let mut before = usize::MAX;
    while case.steps.len() < std::mem::replace(&mut before, case.steps.len()) {
        drop_steps(case, &mut keep).await;
    }
    simplify_steps(case, &mut keep).await;
}

fn class_of(step: &Step, case: &Case) -> Class {
    Trigger::of(step, case.subject.other(), case.revision).class
}

/// Most of a long stream is of classes that have nothing to do with the fault.
async fn drop_classes(case: &mut Case, keep: &mut impl AsyncFnMut(&mut Case, Vec<Step>) -> bool) {
    let mut counts = BTreeMap::<Class, usize>::new();
    case.steps.iter().for_each(|step| *counts.entry(class_of(step, case)).or_default() += 1);
    if counts.len() * 2 > case.steps.len() {
        return;
    }
    let mut classes = Vec::from_iter(counts);
    classes.sort_by_key(|(_, count)| Reverse(*count));
    let mut groups = Vec::from(halves(&classes));
    while let Some(group) = groups.pop() {
        let stays = |step: &&Step| {
            let class = class_of(step, case);
            **step == LINGER || group.iter().all(|(dropped, _)| *dropped != class)
        };
        let rest: Vec<_> = case.steps.iter().filter(stays).cloned().collect();
        if rest.len() < case.steps.len() && (rest.is_empty() || !keep(case, rest).await) && group.len() > 1 {
            groups.extend(halves(group));
        }
    }
}

fn halves<T>(items: &[T]) -> [&[T]; 2] {
    let (first, second) = items.split_at(items.len() / 2);
    [second, first]
}

/// Removes runs of steps, long ones first.
async fn drop_steps(case: &mut Case, keep: &mut impl AsyncFnMut(&mut Case, Vec<Step>) -> bool) {
    let mut run = case.steps.len();
    while run > 1 {
        run = run.min(case.steps.len()).div_ceil(2);
        let mut start = 0;
        while start < case.steps.len() && run < case.steps.len() {
            let mut rest = case.steps.clone();
            // A closing pause goes by itself, or not at all.
            let end = rest.len() - usize::from(run > 1 && rest.last() == Some(&LINGER));
            rest.drain(start.min(end)..(start + run).min(end));
            if rest.len() == case.steps.len() || !keep(case, rest).await {
                start += run;
            }
        }
    }
    if case.steps.len() == 1 {
        keep(case, Vec::new()).await;
    }
}

async fn simplify_steps(case: &mut Case, keep: &mut impl AsyncFnMut(&mut Case, Vec<Step>) -> bool) {
    for index in 0..case.steps.len() {
        let mut refused = 0;
        // A step keeps its class, or else we might slide from one fault to another.
        while let Some(simpler) = simpler_steps(&case.steps[index], case).into_iter().nth(refused) {
            let mut steps = case.steps.clone();
            steps[index] = simpler;
            refused += usize::from(!keep(case, steps).await);
        }
    }
}

fn simpler_steps(step: &Step, case: &Case) -> Vec<Step> {
    let Some(send) = step.message() else { return Vec::new() };
    let replaced =
        |send| if matches!(step, Step::Compare(_)) { Step::Compare(send) } else { Step::Send(send) };
    // A case is described by its classes, so each that the fault does not need has to go.
    let whole = Send { cuts: Vec::new(), ..send.clone() };
    let plainer =
        [Some(whole), Some(with_plain_http(send)), spelled_out(send), unbatched(send)].into_iter().flatten();
    let uncompared = matches!(step, Step::Compare(_)).then(|| Step::Send(send.clone()));
    let plainer = uncompared.into_iter().chain(plainer.map(replaced).filter(|plainer| plainer != step));
    let classes =
        |send: &Send| [send.clone(), with_plain_http(send)].map(|send| class_of(&Step::Send(send), case));
    let before = classes(send);
    plainer
        .chain(simpler_sends(send).into_iter().filter(|send| classes(send) == before).map(replaced))
        .collect()
}

/// The message with no fill, sent as any other is.
fn with_plain_http(send: &Send) -> Send {
    let body = send.body.filter(|body| *body != Body::Unfinished);
    Send { fill: None, headers: BTreeMap::new(), without: Vec::new(), status: None, body, ..send.clone() }
}

fn spelled_out(send: &Send) -> Option<Send> {
    let Some(Fill::Letters(..=ORDINARY_LETTERS) | Fill::Depth(..=ORDINARY_DEPTH)) = send.fill else {
        return None;
    };
    Some(Send { text: String::from_utf8(send.bytes().into()).ok()?, fill: None, ..send.clone() })
}

fn unbatched(send: &Send) -> Option<Send> {
    let [only] = &send.value()?.as_array()?.clone()[..] else { return None };
    Some(send.with(only))
}

fn simpler_sends(send: &Send) -> Vec<Send> {
    let mut simpler = Vec::new();
    let mut edit = |change: &dyn Fn(&mut Send)| {
        let mut edited = send.clone();
        change(&mut edited);
        simpler.extend((edited != *send).then_some(edited));
    };
    edit(&|send| (send.crlf, send.body, send.event) = (false, None, None));
    edit(&|send| send.status = None);
    for index in 0..send.cuts.len() {
        edit(&|send| _ = send.cuts.remove(index));
    }
    for name in send.headers.keys() {
        edit(&|send| _ = send.headers.remove(name));
    }
    edit(&|send| send.without.clear());
    match send.value() {
        // Cuts are offsets into this very text.
        _ if !send.cuts.is_empty() => {}
        // Each try would be slow, and a large message says more while it is valid.
        _ if send.is_large() => {}
        Some(value) => {
            let smaller = smaller_values(&value, false).into_iter().map(|value| send.with(&value));
            let keeps_fill = |smaller: &Send| send.fill.is_none() || smaller.text.contains(crate::step::MARK);
            simpler.extend(smaller.filter(keeps_fill));
        }
        None => simpler.extend(smaller_texts(&send.text).map(|text| Send { text, ..send.clone() })),
    }
    let fill = match send.fill {
        Some(Fill::Letters(count @ 2..)) => Fill::Letters(count / 2),
        Some(Fill::Depth(depth @ 2..)) => Fill::Depth(depth / 2),
        _ => return simpler,
    };
    simpler.push(Send { fill: Some(fill), ..send.clone() });
    simpler
}

/// Each is `value` with one thing less, the larger things first.
fn smaller_values(value: &Value, is_name: bool) -> Vec<Value> {
    let edited = |change: &dyn Fn(&mut Value)| {
        let mut edited = value.clone();
        change(&mut edited);
        edited
    };
    match value {
        Value::Object(members) => {
            let removed = members.keys().map(|key| edited(&|v| _ = v.as_object_mut().map(|m| m.remove(key))));
            let inner = members.iter().flat_map(|(key, member)| {
                let smaller = smaller_values(member, matches!(key.as_str(), "method" | "name" | "uri"));
                smaller.into_iter().map(move |smaller| edited(&|v| v[key] = smaller.clone()))
            });
            removed.chain(inner).collect()
        }
        Value::Array(items) if items.len() > 4 => halves(items).map(Value::from).into(),
        Value::Array(items) => {
            let removed = (0..items.len()).map(|at| edited(&|v| _ = v.as_array_mut().map(|i| i.remove(at))));
            let inner = items.iter().enumerate().flat_map(|(at, item)| {
                let smaller = smaller_values(item, false);
                smaller.into_iter().map(move |smaller| edited(&|v| v[at] = smaller.clone()))
            });
            removed.chain(inner).collect()
        }
        // Each try costs a start of the subject, and a short text is easy enough to read.
        Value::String(text) if text.len() > if is_name { 80 } else { 24 } => {
            smaller_texts(text).map(Value::from).collect()
        }
        _ => Vec::new(),
    }
}

fn smaller_texts(text: &str) -> impl Iterator<Item = String> {
    let middle = text.char_indices().nth(text.chars().count() / 2).map_or(0, |(at, _)| at);
    let (first, second) = text.split_at(middle);
    [first, second].into_iter().filter(move |_| middle > 0).map(String::from)
}

#[cfg(test)]
mod tests {
    use protocol::{Revision, Role};

    use super::*;

    async fn shrunk(depth: usize, needs: &str) -> Send {
        let text = r#"{"id":1,"jsonrpc":"2.0","method":"prompts/get","params":{"name":"@@"}}"#;
        let step = Step::Send(Send { fill: Some(Fill::Depth(depth)), ..Send::text(text) });
        let mut case = Case::new(Role::Server, Revision::ALL[0], vec![step]);
        let has_it = |send: &Send| String::from_utf8_lossy(&send.bytes()).contains(needs);
        shrink(&mut case, async |case| case.steps.iter().filter_map(Step::message).any(has_it)).await;
        case.steps[0].message().unwrap().clone()
    }

    #[tokio::test]
    async fn depth_is_kept_only_where_it_is_the_cause() {
        assert_eq!(shrunk(128, &"[".repeat(32)).await.fill, Some(Fill::Depth(32)));
        assert_eq!(shrunk(128, "[[[[").await.fill, None);
        assert_eq!(shrunk(128, "prompts/get").await.fill, None);
        let mistyped = shrunk(16, r#""name":["#).await;
        assert_eq!((mistyped.text.contains(r#""name":[]"#), mistyped.fill), (true, None));
    }
}
