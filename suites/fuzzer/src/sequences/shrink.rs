//! Making a sequence as short and as plain as it can be while it still does the same.

use std::collections::BTreeSet;

use checks::app::{Application, BUILT_IN};
use protocol::sequence::{Step, Target, map_text};

/// Takes a candidate in place of the steps, if it does the same.
trait Keep: AsyncFnMut(&mut Vec<Step>, Vec<Step>, isize) -> bool {}

impl<F: AsyncFnMut(&mut Vec<Step>, Vec<Step>, isize) -> bool> Keep for F {}

/// Shrinks `steps` in place, so that they are as good as they got whenever the future is dropped. `shows` plays a
/// candidate on a fresh server, with the members of lists shifted by so many places, and gives the steps that were
/// sent up to the symptom.
pub async fn shrink(
    steps: &mut Vec<Step>,
    app: &Application,
    mut shows: impl AsyncFnMut(&[Step], isize) -> Option<Vec<Step>>,
) {
    let mut keep = async |steps: &mut Vec<Step>, candidate: Vec<Step>, shift| {
        shows(&candidate, shift).await.map(|shown| *steps = shown).is_some()
    };
    drop_steps(steps, &[0], &mut keep).await;
    simplify(steps, app, &mut keep).await;
    // A step that is gone may have added a record to a list, or removed one.
    drop_steps(steps, &[0, -1, 1], &mut keep).await;
}

/// Numbers the saved values from 1, and only those that share a name.
pub fn rename(steps: &mut [Step]) {
    let old: Vec<_> = steps.iter().flat_map(|step| step.save.keys().cloned()).collect();
    let stem =
        |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_').to_owned();
    let new = |name: &str| {
        let alike: Vec<_> = old.iter().filter(|other| stem(other) == stem(name)).collect();
        match alike.iter().position(|other| *other == name) {
            Some(0) if alike.len() == 1 && !BUILT_IN.contains(&&*stem(name)) => stem(name),
            Some(nth) => format!("{}_{}", stem(name), nth + 1),
            None => name.into(),
        }
    };
    let renamed = |text: &str| {
        let mut parts = text.split("${");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |text, part| match part.split_once('}').filter(|_| !text.ends_with('$')) {
            Some((name, rest)) => format!("{text}${{{}}}{rest}", new(name)),
            None => format!("{text}${{{part}"),
        })
    };
    for step in steps {
        step.arguments = map_text(&step.arguments, &renamed);
        step.save =
            std::mem::take(&mut step.save).into_iter().map(|(name, save)| (new(&name), save)).collect();
        if let Target::Resource(uri) = &mut step.target {
            *uri = renamed(uri);
        }
    }
}

/// Removes runs of steps, long ones first, each with the steps that need its values.
async fn drop_steps(steps: &mut Vec<Step>, shifts: &[isize], keep: &mut impl Keep) {
    let mut run = if shifts.len() > 1 { 2 } else { steps.len() };
    while run > 1 {
        run = run.min(steps.len()).div_ceil(2);
        // From the end, as that is where the steps are that nothing else needs. The last one shows the symptom.
        let mut end = steps.len().saturating_sub(1);
        while end > 0 {
            let start = end.saturating_sub(run);
            if let Some(rest) = without(steps, start..end) {
                let is_listed_later = rest.iter().skip(start).any(|step| !step.save.is_empty());
                for shift in shifts.iter().filter(|shift| **shift == 0 || is_listed_later) {
                    if keep(steps, rest.clone(), *shift).await {
                        break;
                    }
                }
            }
            end = start.min(steps.len().saturating_sub(1));
        }
    }
}

/// `None` if the last step would go too.
fn without(steps: &[Step], dropped: std::ops::Range<usize>) -> Option<Vec<Step>> {
    let (mut lost, mut rest, mut is_kept, mut has_company) = (BTreeSet::new(), Vec::new(), false, false);
    for (index, step) in steps.iter().enumerate() {
        is_kept = !dropped.contains(&index) && !step.uses().iter().any(|name| lost.contains(name));
        has_company &= step.overlap;
        match is_kept {
            true => rest.push(Step { overlap: has_company, ..step.clone() }),
            false => lost.extend(step.save.keys().cloned()),
        }
        has_company |= is_kept;
    }
    is_kept.then_some(rest)
}

async fn simplify(steps: &mut Vec<Step>, app: &Application, keep: &mut impl Keep) {
    let mut done = Vec::new();
    for index in (0..steps.len()).rev() {
        let mut refused = 0;
        while let Some(step) = steps.get(index).filter(|step| !done.contains(&step.again()))
            && let Some(simpler) = simpler_steps(step, app).into_iter().nth(refused)
        {
            // An oracle that compares needs its requests to stay equal.
            let changed = |(at, other): (usize, &Step)| match other.again() == step.again() {
                _ if at == index => simpler.clone(),
                true => Step { arguments: simpler.arguments.clone(), ..other.clone() },
                false => other.clone(),
            };
            let candidate = steps.iter().enumerate().map(changed).collect();
            refused += usize::from(!keep(steps, candidate, 0).await);
        }
        done.extend(steps.get(index).filter(|step| !step.overlap).map(Step::again));
    }
}

fn simpler_steps(step: &Step, app: &Application) -> Vec<Step> {
    let in_turn = step.overlap.then(|| Step { overlap: false, pause: 0, ..step.clone() });
    let once = (step.repeat > 1).then(|| Step { repeat: 1, ..step.clone() });
    let plainer = app.plainer_arguments(step).into_iter().map(|arguments| Step { arguments, ..step.clone() });
    in_turn.into_iter().chain(once).chain(plainer).collect()
}
