//! Making a sequence as short and as plain as it can be while it still does the same.

use std::collections::BTreeSet;

use checks::app::Application;
use protocol::sequence::{Save, Step};

/// Shrinks `steps` in place, so that they are as good as they got whenever the future is dropped. `shows` plays a
/// candidate on a fresh server, and gives the steps that were sent up to the symptom.
pub async fn shrink(
    steps: &mut Vec<Step>,
    app: &Application,
    mut shows: impl AsyncFnMut(&[Step]) -> Option<Vec<Step>>,
) {
    let mut keep = async |steps: &mut Vec<Step>, candidate: Vec<Step>| {
        let shown = if candidate.is_empty() { None } else { shows(&candidate).await };
        shown.map(|shown| *steps = shown).is_some()
    };
    drop_steps(steps, &mut keep).await;
    let length = steps.len();
    simplify(steps, app, &mut keep).await;
    if length > 2 {
        drop_steps(steps, &mut keep).await;
    }
}

/// Removes runs of steps, long ones first, each with the steps that need its values.
async fn drop_steps(steps: &mut Vec<Step>, keep: &mut impl AsyncFnMut(&mut Vec<Step>, Vec<Step>) -> bool) {
    let mut run = steps.len();
    while run > 1 {
        run = run.min(steps.len()).div_ceil(2);
        // From the end, as that is where the steps are that nothing else needs. The last one shows the symptom.
        let mut end = steps.len().saturating_sub(1);
        while end > 0 {
            let start = end.saturating_sub(run);
            if let Some(rest) = without(steps, start..end)
                && !keep(steps, rest.clone()).await
                && run == 1
                && rest.len() + 1 == steps.len()
            {
                for shifted in moved_up(&rest, start) {
                    if keep(steps, shifted).await {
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
    let (mut lost, mut rest, mut was_kept) = (BTreeSet::new(), Vec::new(), false);
    for (index, step) in steps.iter().enumerate() {
        let is_kept = !dropped.contains(&index) && !step.uses().iter().any(|name| lost.contains(name));
        match is_kept {
            true => rest.push(Step { overlap: step.overlap && was_kept, ..step.clone() }),
            false => lost.extend(step.save.keys().cloned()),
        }
        was_kept = is_kept;
    }
    was_kept.then_some(rest)
}

/// A step that is gone may have added a record to a list, or removed one. These look one place beside it.
fn moved_up(steps: &[Step], from: usize) -> Vec<Vec<Step>> {
    let moved = |by: isize| {
        let mut steps = steps.to_vec();
        for save in steps.iter_mut().skip(from).flat_map(|step| step.save.values_mut()) {
            let Save::At(pointer) = save else { continue };
            let mut tokens: Vec<_> = pointer.split('/').map(String::from).collect();
            // The first two choose a block of content.
            let skipped = if pointer.starts_with("/content") { 3 } else { 0 };
            let index = tokens.iter_mut().skip(skipped).find_map(|it| Some((it.parse::<usize>().ok()?, it)));
            if let Some((index, token)) = index {
                *token = index.saturating_add_signed(by).to_string();
            }
            *pointer = tokens.join("/");
        }
        steps
    };
    [-1, 1].map(moved).into_iter().filter(|moved| moved != steps).collect()
}

async fn simplify(
    steps: &mut Vec<Step>,
    app: &Application,
    keep: &mut impl AsyncFnMut(&mut Vec<Step>, Vec<Step>) -> bool,
) {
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
            refused += usize::from(!keep(steps, candidate).await);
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
