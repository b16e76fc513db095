//! The parts of a trace to try on a fresh server, to see a symptom again.

use protocol::sequence::Step;
use values::learned::{Field, Found};

use crate::prelude::*;

pub struct Suspects {
    /// Those that may show a symptom, the shortest first.
    pub sequences: Vec<Vec<Step>>,
    pub retarget: Retarget,
}

impl Suspects {
    pub fn only(steps: Vec<Step>) -> Self {
        Self { sequences: vec![steps], retarget: Retarget::default() }
    }
}

/// Has a trial take other members of lists than its steps say, since a fresh server may list other records.
#[derive(Clone, Debug, Default)]
pub struct Retarget {
    pub(super) fields: FxHashMap<String, Field>,
    /// By how many places. A member that is not there at all is counted from the last.
    pub(super) shift: isize,
}

impl Retarget {
    pub fn shifted(&self, shift: isize) -> Self {
        Self { shift, ..self.clone() }
    }

    /// The place among `found` of the value to save in place of `taken`.
    pub(super) fn choose(
        &self,
        name: &str,
        taken: Option<&Value>,
        found: &[Found],
        earlier: usize,
    ) -> Option<usize> {
        let field = self.fields.get(name)?;
        let members: Vec<_> = (0..found.len()).filter(|nth| found[*nth].field == *field).collect();
        let place = members
            .iter()
            .position(|nth| Some(&found[*nth].value) == taken)
            .map_or(-1 - earlier as isize, |it| it as isize);
        Some(members[(place + self.shift).checked_rem_euclid(members.len() as isize)? as usize])
    }
}
