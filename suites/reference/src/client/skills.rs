//! How the reference client loads each skill, and the files that it links to.

use protocol::Method;
use protocol::model::SKILLS_EXTENSION;

use super::rpc::Answer;
use super::{Agent, Failure};
use crate::prelude::*;
use crate::skills::digest_of;

/// The care that it takes with skills.
#[derive(Clone, Copy, Debug)]
pub struct SkillHabits {
    pub verifies_digest: bool,
    pub verifies_size: bool,
    pub verifies_frontmatter: bool,
    pub reads_listed_only: bool,
    pub prefetches: bool,
}

impl Default for SkillHabits {
    fn default() -> Self {
        Self {
            verifies_digest: true,
            verifies_size: true,
            verifies_frontmatter: true,
            reads_listed_only: true,
            prefetches: false,
        }
    }
}

impl Agent {
    pub(super) fn is_offered_skills(&self) -> bool {
        self.offered.borrow()["extensions"][SKILLS_EXTENSION].is_object()
    }

    pub(super) async fn load_skill(self: &Rc<Self>, skill: &Value) -> Answer<()> {
        let habits = self.habits.skills;
        for file in files(skill).filter(|_| habits.prefetches) {
            self.operate(Method::ReadResource, json!({"uri": file["uri"]})).await?;
        }
        let uri = skill["uri"].as_str().ok_or(Failure::Invalid)?;
        let text = self.read_file(skill, uri).await?;
        // A scripted server's frontmatter has one line for each field.
        let is_written = |(name, value): (&String, &Value)| {
            text.contains(&format!("\n{name}: {}\n", value.as_str().unwrap_or_default()))
        };
        if habits.verifies_frontmatter
            && !skill["frontmatter"].as_object().into_iter().flatten().all(is_written)
        {
            return Err(Failure::Invalid);
        }
        for path in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let linked = uri.replace("SKILL.md", path);
            if !habits.reads_listed_only || files(skill).any(|file| file["uri"] == linked) {
                self.read_file(skill, &linked).await?;
            }
        }
        Ok(())
    }

    async fn read_file(self: &Rc<Self>, skill: &Value, uri: &str) -> Answer<String> {
        let (habits, result) =
            (self.habits.skills, self.operate(Method::ReadResource, json!({"uri": uri})).await?);
        let text = result["contents"][0]["text"].as_str().ok_or(Failure::Invalid)?;
        let differs = |file: &Value| {
            (habits.verifies_size && file["size"] != text.len())
                || (habits.verifies_digest && file["digest"] != digest_of(text.as_bytes()))
        };
        if files(skill).any(|file| file["uri"] == uri && differs(file)) {
            Err(Failure::Invalid)
        } else {
            Ok(text.into())
        }
    }
}

fn files(skill: &Value) -> impl Iterator<Item = &Value> {
    skill["resources"].as_array().into_iter().flatten()
}
