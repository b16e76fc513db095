//! A protected server: what can be judged when it does not let us in, and what is another party's doing.

use std::rc::Rc;

use protocol::report::{self, Identity, Status};
use protocol::{Revision, Role};

use super::attempt::Attempt;
use super::lane::Lane;
use super::round::together;
use super::{Profile, Server, ServerRun};
use crate::runner::{Options, RevisionChoice, Rulebook, Scenario};
use crate::transport::Admission;

/// The revisions to judge by, since a server says which it speaks only to those that it lets in.
pub async fn assume_profile(admission: &dyn Admission, options: &Options) -> Profile {
    let to_check = match &options.revisions {
        RevisionChoice::These(chosen) => {
            Revision::ALL.iter().copied().filter(|r| chosen.contains(r)).collect()
        }
        // Of the revisions that have resource metadata, this one asks the least.
        _ if admission.has_resource_metadata().await => vec![Revision::V2025_11_25],
        _ => vec![Revision::V2025_03_26],
    };
    Profile { to_check, is_locked: true, ..Profile::default() }
}

/// Runs the scenarios that need no credentials, and skips all else for `reason`.
pub async fn execute(run: &Rc<ServerRun>, all: &[Scenario<Server>], reason: String) {
    let (setting, selection) = (run.setting, &run.options.selection);
    if !matches!(run.options.revisions, RevisionChoice::These(_)) {
        run.note("the revision is assumed, as the server does not let us in; --revision chooses another");
    }
    let lane = Lane::new(run);
    let attempt = Attempt::new(&lane, None, false).outside_the_jobs();
    if let Ok(unopened) = attempt.connect(setting.revision).await {
        attempt.share(&unopened);

        let wanted: Vec<_> =
            all.iter().filter(|s| s.runs_logged_out && s.is_wanted(setting, selection, false)).collect();
        for (scenario, doubt) in together(&lane, &wanted).await {
            doubt.inspect(|_| run.skip_all(scenario, &"the server did not answer".into()));
        }
    }
    lane.close().await;
    run.abandoned.replace(Some(reason.into()));
}

/// Why a run that was turned away has no verdict. It has one if it had no credentials to lose, and the user
/// chose only checks of authorization.
pub fn want_of_verdict(admission: &dyn Admission, rulebook: &Rulebook, options: &Options) -> Option<String> {
    let mut chosen =
        rulebook.requirements.iter().filter(|requirement| options.selection.includes(requirement));
    let is_just_auth =
        !options.selection.only.is_empty() && chosen.all(|requirement| requirement.area() == "auth");
    admission.shut_out().filter(|_| admission.has_credentials() || !is_just_auth)
}

/// Moves the checks of an authorization server to a run of their own.
pub fn set_apart(run: &mut report::Run, rulebook: &Rulebook) -> Option<report::Run> {
    let is_theirs = |check: &mut report::Check| rulebook.third_party.iter().any(|r| r.id == check.id);
    if !run.checks.iter_mut().any(|check| check.status != Status::Skip && is_theirs(check)) {
        return None;
    }
    let checks = run.checks.extract_if(.., is_theirs).collect();
    let name = format!("authorization server of {}", run.subject.name);
    let subject = Identity { role: Role::Server, name, version: String::new() };
    Some(report::Run {
        subject,
        checks,
        seconds: 0.0,
        sent: 0,
        notes: Vec::new(),
        tools: Vec::new(),
        calls: Vec::new(),
        hosts: Vec::new(),
        tokens: Vec::new(),
        inventory: None,
        ..run.clone()
    })
}
