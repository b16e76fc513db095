//! Whether hosts, model APIs and client libraries would take a server that is lawful.
//!
//! A host is a file in `hosts/`, whose rules each give a check its limits. `traffic` gathers what the server lists and
//! returns, `launch` and `probes` add what only a trial shows, and `verdicts` holds that against every rule.

mod conditions;
mod file;
mod findings;
mod hosts;
mod launch;
#[cfg(feature = "http")]
mod login;
mod observations;
mod observed;
mod probes;
mod requirements;
mod spot;
mod subschemas;
mod traffic;
mod verdicts;

use std::rc::Rc;

use engine::runner::Suite;

pub use file::{Basis, Host, HostRule};
pub use hosts::Hosts;
pub use requirements::*;

/// Adds the checks of `hosts`, for one server.
pub fn register(suite: &mut Suite, hosts: &Hosts) {
    let observations = Rc::new(observations::Observations::new(hosts.clone()));
    traffic::register(suite, &observations);
    probes::register(suite, &observations);
    launch::register(suite, &observations);
    suite.conclusions.push(Rc::new(move |run, report| verdicts::conclude(&observations, run, report)));
}
