//! Comparing what two alternatives ask of objects and arrays.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::alternative::Alternative;
use super::comparison::Comparison;
use super::gap::{Gap, Lack, Place};
use super::scalars::End;

static ANY_NAME: LazyLock<Value> = LazyLock::new(|| json!({"type": "string"}));

fn forbids(schemas: &[&Value]) -> bool {
    schemas.iter().any(|schema| *schema == false)
}

impl<'s> Comparison<'s> {
    pub(super) fn compare_objects(
        &mut self,
        ours: &Alternative<'s>,
        theirs: &Alternative<'s>,
        at: &Place,
    ) -> Vec<Gap> {
        let (mut declared, required, known) = (ours.declared(), ours.required(), theirs.declared());
        declared.retain(|name| !forbids(&ours.member(name)));
        let missing = theirs.required().into_iter().filter(|name| !required.contains(name));
        let mut gaps: Vec<_> = missing
            .map(|name| at.member(name).gap(Lack::Required { is_declared: declared.contains(name) }))
            .collect();
        for name in &declared {
            let (outer, at) = (theirs.member(name), at.member(name));
            if forbids(&outer) || !known.contains(name) {
                gaps.push(at.gap(Lack::Undeclared { is_forbidden: forbids(&outer) }));
            }
            if !forbids(&outer) && !outer.is_empty() {
                gaps.extend(self.compare(&ours.member(name), &outer, &at));
            }
        }

        // An object is a map if it says that it takes other names, or if it is nested and names none.
        let others: Vec<_> = ours.each("additionalProperties").collect();
        let names_none = at.depth > 0 && ours.each("properties").next().is_none() && declared.is_empty();
        let is_map = !forbids(&others) && (names_none || !others.is_empty());
        let their_others: Vec<_> = theirs.each("additionalProperties").collect();
        if is_map && forbids(&their_others) {
            gaps.push(at.gap(Lack::Keyword {
                name: "additionalProperties",
                inner: None,
                outer: false.into(),
            }));
        } else if is_map && !their_others.is_empty() {
            gaps.extend(self.compare(&others, &their_others, &at.member("*")));
        }
        let their_names: Vec<_> = theirs.each("propertyNames").collect();
        if !their_names.is_empty() {
            let names: Vec<_> = ours.each("propertyNames").chain([&*ANY_NAME]).collect();
            gaps.extend(self.compare(&names, &their_names, &at.member("(the names)")));
        }
        let fewest = End::Lower.stricter_count((ours, theirs), "minProperties", Some(required.len()));
        let most =
            End::Upper.stricter_count((ours, theirs), "maxProperties", (!is_map).then_some(declared.len()));
        gaps.extend(fewest.into_iter().chain(most).map(|lack| at.gap(lack)));
        gaps
    }

    pub(super) fn compare_arrays(
        &mut self,
        ours: &Alternative<'s>,
        theirs: &Alternative<'s>,
        at: &Place,
    ) -> Vec<Gap> {
        let closed_at = (0..=ours.tuple_length()).find(|index| forbids(&ours.item(*index)));
        let stated = End::Upper.count(ours, "maxItems").map(|most| most as usize);
        let longest = closed_at.into_iter().chain(stated).min();
        let fewest = End::Lower.stricter_count((ours, theirs), "minItems", Some(0));
        let most = End::Upper.stricter_count((ours, theirs), "maxItems", longest);
        let is_unique = |of: &Alternative| of.each("uniqueItems").any(|it| it == true);
        let unique = (is_unique(theirs) && !is_unique(ours) && longest.is_none_or(|most| most > 1))
            .then(|| Lack::Keyword { name: "uniqueItems", inner: None, outer: true.into() });
        let mut gaps: Vec<_> =
            [fewest, most, unique].into_iter().flatten().map(|lack| at.gap(lack)).collect();

        let fixed = ours.tuple_length().max(theirs.tuple_length());
        for index in (0..=fixed).take(longest.unwrap_or(usize::MAX)) {
            let (outer, step) =
                (theirs.item(index), if index < fixed { format!("[{index}]") } else { "[]".into() });
            if !outer.is_empty() {
                gaps.extend(self.compare(&ours.item(index), &outer, &at.below(&step)));
            }
        }
        gaps
    }
}
