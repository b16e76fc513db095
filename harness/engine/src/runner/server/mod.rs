//! Running scenarios against a server.

mod affinity;
mod attempt;
mod detect;
mod habits;
mod handle;
mod lane;
mod launcher;
pub mod locked;
mod opening;
mod outage;
mod packing;
mod profile;
mod round;
mod run;
mod schedule;
mod second_look;

use std::rc::Rc;

pub use handle::Server;
pub use launcher::Launcher;
pub use profile::Profile;
pub use run::{Measured, ServerRun};
pub use schedule::execute;

use crate::Unreachable;

/// A run for each revision to check. The one that can go on with the last process of detection comes first.
pub async fn runs(launcher: &Rc<Launcher>, even_logged_out: bool) -> Result<Vec<Rc<ServerRun>>, Unreachable> {
    let admission = launcher.subject.admission();
    let profile = Rc::new(match (detect::detect(launcher).await, admission) {
        (Err(_), Some(admission)) if even_logged_out && admission.is_refused() => {
            locked::assume_profile(&*admission, &launcher.options).await
        }
        (detected, _) => detected?,
    });
    let mut revisions = profile.to_check.clone();
    revisions.sort_by_key(|revision| launcher.spare_revision() != Some(*revision));
    Ok(revisions.into_iter().map(|revision| ServerRun::new(launcher, profile.clone(), revision)).collect())
}
