//! Which findings a subject has from its SDK. `sdks/` holds what a bare server or client on each release does.
//!
//! The subject's habits decide which SDKs it can be built on, and its verdicts which of their releases are nearest.
//! A finding is inherited if one of those has the same symptoms. What the subject calls itself plays no part.

mod profile;
mod symptom;

use std::sync::LazyLock;

use protocol::report::{Check, Report, Run, Status};
use serde::Deserialize;

pub use profile::Profile;
use symptom::{PARTLY, Symptom, can_be_inherited};

use crate::text::{distinct, listed};

/// With fewer, a program without an SDK could match by chance.
const LEAST_HABITS: usize = 2;
/// The scenario whose findings a bare server shows only in some runs, so that any release with its habits counts.
pub const RACE: &str = "cancel-as-calls-end";

/// The profiles of each family of SDKs, the oldest release first.
static FAMILIES: LazyLock<[Vec<Profile>; 6]> = LazyLock::new(|| {
    [
        include_str!("../../sdks/typescript.json"),
        include_str!("../../sdks/python.json"),
        include_str!("../../sdks/fastmcp.json"),
        include_str!("../../sdks/rmcp.json"),
        include_str!("../../sdks/go-sdk.json"),
        include_str!("../../sdks/mcp-go.json"),
    ]
    .map(|text| serde_json::from_str(text).expect("the profiles are ours"))
});

#[derive(Deserialize)]
struct Setting {
    sdk: String,
    id: String,
    text: String,
}

static SETTINGS: LazyLock<Vec<Setting>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        setting: Vec<Setting>,
    }
    toml::from_str::<File>(include_str!("../../sdks/settings.toml")).expect("the settings are ours").setting
});

/// Marks the findings that are inherited. The report has to have its layers.
pub fn mark(report: &mut Report) {
    for run in
        report.runs.iter_mut().filter(|run| !run.habits.is_empty() && run.checks.iter().any(can_be_inherited))
    {
        let symptoms: Vec<_> = run.checks.iter().map(|check| Symptom::all_of(check, run)).collect();
        let candidates = candidates(run, &symptoms);
        let least = candidates.iter().map(|(distance, _)| *distance).min();
        for (check, symptoms) in run.checks.iter_mut().zip(&symptoms) {
            let is_near = |distance| Some(distance) == least || is_a_race(check);
            let near: Vec<_> = candidates.iter().filter(|(it, _)| is_near(*it)).map(|(_, it)| *it).collect();
            mark_check(check, symptoms, &near);
        }
    }
}

fn mark_check(check: &mut Check, symptoms: &[Symptom], near: &[&Profile]) {
    let sharing: Vec<_> = near.iter().filter(|profile| profile.explains(check, symptoms)).collect();
    check.inherited = distinct(sharing.iter().map(|profile| profile.sdk.clone()));
    let fixes = distinct(sharing.iter().filter_map(|profile| first_free_of(check, profile)));
    check.fixed_in = (!fixes.is_empty()).then(|| fixes.join(" or "));
    let mends = |it: &&Setting| it.id == check.id && check.inherited.contains(&it.sdk);
    check.sdk_setting = SETTINGS.iter().find(mends).map(|setting| setting.text.clone());

    // The message tells of the first breach. If that is the SDK's, it has to say which is not.
    let is_known = |nth: usize| near.iter().any(|it| it.explains(check, &symptoms[nth..=nth]));
    if sharing.is_empty() && !symptoms.is_empty() && is_known(0) {
        let own =
            listed(check.others.iter().zip(1..).filter(|(_, nth)| !is_known(*nth)).map(|(it, _)| &it.key));
        check.message.extend((!own.is_empty()).then(|| format!("{PARTLY}{own}")));
    }
}

/// Keeps what is inherited from failing the run.
pub fn allow(report: &mut Report) {
    report.checks_mut().for_each(|check| check.allowed = !check.inherited.is_empty());
}

fn is_a_race(check: &Check) -> bool {
    check.scenario.as_deref() == Some(RACE)
}

/// The profiles of each SDK whose habits the subject has, each after its distance.
fn candidates(run: &Run, symptoms: &[Vec<Symptom>]) -> Vec<(usize, &'static Profile)> {
    let alike: Vec<_> = FAMILIES.iter().flatten().filter(|profile| profile.is_for(run)).collect();
    // A release between two that were measured can have some habits of each.
    let has_the_habits_of = |sdk: &str| {
        let agreements = run.habits.iter().filter_map(|(habit, seen)| {
            let mut known =
                alike.iter().filter(|it| it.sdk == sdk).filter_map(|it| it.habits.get(habit)).peekable();
            known.peek().is_some().then(|| known.any(|known| known == seen))
        });
        let agreements: Vec<_> = agreements.collect();
        agreements.len() >= LEAST_HABITS && !agreements.contains(&false)
    };
    let candidates = alike.iter().filter(|profile| has_the_habits_of(&profile.sdk));
    candidates.filter_map(|it| Some((distance(run, symptoms, it)?, *it))).collect()
}

/// In how many habits and verdicts they differ. `None` if the subject is free of most that the profile shows.
fn distance(run: &Run, symptoms: &[Vec<Symptom>], profile: &Profile) -> Option<usize> {
    // A search passes whatever it does not happen to hit.
    let is_mended = |it: &&Check| {
        it.status == Status::Pass && run.fuzzed_seconds.is_none() && profile.always_breaks(&it.id)
    };
    let mended = run.checks.iter().filter(is_mended).count();
    let (shared, further): (Vec<_>, Vec<_>) = (run.checks.iter().zip(symptoms))
        .filter(|(check, _)| can_be_inherited(check))
        .partition(|(check, symptoms)| profile.explains(check, symptoms));
    let habits =
        profile.habits.iter().filter(|(habit, known)| run.habits.get(habit).is_some_and(|it| it != *known));
    (mended <= shared.len()).then(|| habits.count() + mended + further.len())
}

/// The first later release that passes `check`, as all after it do.
fn first_free_of(check: &Check, profile: &Profile) -> Option<String> {
    let family = FAMILIES.iter().find(|family| family.iter().any(|it| std::ptr::eq(it, profile)))?;
    let later = family.iter().rev().take_while(|it| !std::ptr::eq(*it, profile));
    // With the same habits, the code is most likely the same, and passed a race by luck.
    let is_free =
        |it: &&Profile| it.is_free_of(&check.id) && !(is_a_race(check) && it.habits == profile.habits);
    Some(later.filter(|it| it.setting == profile.setting).take_while(is_free).last()?.release())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_setting_is_for_a_finding_that_its_sdk_has() {
        for Setting { sdk, id, .. } in SETTINGS.iter() {
            let mut findings =
                FAMILIES.iter().flatten().filter(|it| it.sdk == *sdk).flat_map(|it| &it.findings);
            assert!(findings.any(|symptom| symptom.id == *id), "{sdk} has no {id}");
        }
    }

    #[test]
    fn each_profile_with_a_finding_can_be_matched() {
        for profile in FAMILIES.iter().flatten().filter(|profile| !profile.findings.is_empty()) {
            assert!(profile.habits.len() >= LEAST_HABITS, "{profile:?}");
        }
    }
}
