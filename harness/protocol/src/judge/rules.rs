//! The rules of a suite.

use std::cell::OnceCell;
use std::panic::Location;
use std::rc::Rc;

use super::routes::Routes;
use super::{Form, Reads, Reqs, Rule, RuleEntry};
use crate::{Req, Revision, Transport};

/// All the rules, and which messages each is shown.
#[derive(Clone, Default)]
pub struct Rules {
    entries: Rc<Vec<RuleEntry>>,
    routes: Rc<RouteCache>,
}

/// By revision, and then by transport.
type RouteCache = [[OnceCell<Routes>; 3]; Revision::ALL.len()];

impl Rules {
    #[track_caller]
    pub fn add<R: Rule + Clone + 'static>(
        &mut self,
        judges: impl Reqs,
        reads: Reads,
        rule: R,
    ) -> &mut RuleEntry {
        let make = Rc::new(move || Box::new(rule.clone()) as Box<dyn Rule>);
        self.routes = Rc::default();
        let entries = Rc::make_mut(&mut self.entries);
        entries.push(RuleEntry {
            judges: judges.as_slice().into(),
            reads,
            forms: &[Form::Call, Form::Result, Form::Error],
            remembers: size_of::<R>() > 0,
            needs: None,
            source: Location::caller(),
            make,
        });
        let last = entries.len() - 1;
        &mut entries[last]
    }

    pub fn all(&self) -> &[RuleEntry] {
        &self.entries
    }

    pub(crate) fn routes(&self, revision: Revision, transport: Transport) -> &Routes {
        self.routes[revision as usize][transport as usize]
            .get_or_init(|| Routes::new(&self.entries, revision, transport))
    }

    pub fn judging(&self, requirement: Req) -> impl Iterator<Item = &RuleEntry> {
        self.entries.iter().filter(move |rule| rule.judges.contains(&requirement))
    }
}
