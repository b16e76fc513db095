//! The ledger, the suite and the faults agree.

use std::collections::HashSet;

use checks::{bench, host, requirements, suite};
use libtest_mimic::Trial;
use protocol::layer::{OWN_CLAUSES, SDK_CLAUSES};
use protocol::{Era, Req, Role};

use crate::mutant::Mutant;
use crate::verdicts::complain;

const ROLES: [Role; 2] = [Role::Server, Role::Client];

pub fn trials(faults: &[Mutant], variants: &[Mutant]) -> Vec<Trial> {
    let covered: HashSet<_> = faults.iter().map(|fault| (fault.target, fault.role)).collect();
    let variant_names = variants.iter().map(|variant| format!("lawful::{}", variant.name()));
    let mutant_names: Vec<_> = faults.iter().map(Mutant::name).chain(variant_names).collect();
    vec![
        Trial::test("ledger::every-check-has-a-fault", move || complain(without_a_fault(&covered))),
        Trial::test("ledger::a-requirement-has-a-check-or-a-reason", || complain(misfiled())),
        Trial::test("ledger::an-id-leads-to-its-code", || complain(in_another_folder())),
        Trial::test("ledger::a-layer-names-only-requirements", || {
            let unknown = OWN_CLAUSES
                .iter()
                .chain(SDK_CLAUSES)
                .filter(|id| requirements::all().all(|it| it.id != **id));
            complain(unknown.map(|id| format!("no requirement has the id {id}")))
        }),
        Trial::test("ledger::names-are-unique", move || {
            let ids = requirements::all().map(|requirement| requirement.id.to_owned());
            let scenarios = suite().server_scenarios.into_iter().flat_map(|s| {
                let eras = s.era.map_or(vec![Era::Handshake, Era::Stateless], |era| vec![era]);
                eras.into_iter().map(move |era| format!("{} in {era:?}", s.name))
            });
            let of_clients = suite().client_scenarios.into_iter().map(|s| format!("client {}", s.name));
            complain(repeated(ids.chain(scenarios).chain(of_clients).chain(mutant_names)))
        }),
    ]
}

fn without_a_fault(covered: &HashSet<(Req, Role)>) -> Vec<String> {
    let bare = suite().checked().into_iter().filter(|pair| !covered.contains(pair));
    bare.map(|(requirement, role)| format!("{} has no {role} fault", requirement.id)).collect()
}

fn misfiled() -> Vec<String> {
    let mut suite = suite();
    bench::register(&mut suite, bench::Bench::default());
    host::register(&mut suite, &host::Hosts::default());
    let checked = suite.checked();
    let problem = |requirement: Req| match (
        ROLES.iter().any(|role| checked.contains(&(requirement, *role))),
        requirement.unchecked.is_some(),
    ) {
        (true, true) => Some(format!("{} is checked, yet says why it is not", requirement.id)),
        (false, false) => Some(format!("{} has neither a check nor a reason", requirement.id)),
        _ => None,
    };
    requirements::all().filter_map(problem).collect()
}

fn repeated(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|name| !seen.insert(name.clone())).map(|name| format!("{name} is used twice")).collect()
}

/// Each rule and scenario is in the folder of one of the requirements that it judges.
fn in_another_folder() -> Vec<String> {
    let suite = suite();
    let rules = suite.rules.all().iter().map(|rule| (rule.source, rule.judges.clone()));
    let servers = suite.server_scenarios.iter().map(|it| (it.source, it.requirements().collect()));
    let clients = suite.client_scenarios.iter().map(|it| (it.source, it.requirements().collect()));
    let is_at_home = |file: &str, it: &Req| file.replace('\\', "/").contains(&format!("/src/{}/", it.area()));
    let all = rules.chain(servers).chain(clients);
    let strays = all.filter(|(source, judges)| !judges.iter().any(|it| is_at_home(source.file(), it)));
    strays.map(|(source, judges)| format!("{source} belongs in the folder {}", judges[0].area())).collect()
}
