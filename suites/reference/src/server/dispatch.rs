//! From a request to the feature that answers it.

use protocol::Method;

use super::stop::{METHOD_NOT_FOUND, Outcome, Stop};
use super::{completion, lifecycle, logging, prompts, resources, skills, subscriptions, tasks, tools};
use crate::prelude::*;
use crate::{Features, Wire};

pub async fn answer(wire: &Wire) -> Outcome {
    lifecycle::admit(wire)?;
    if let Some(scripted) = wire.server().0.script.get().and_then(|script| script(wire)) {
        return scripted.await;
    }
    let Features { tools, resources, prompts, completions, logging, .. } = wire.server().config().features;
    let (tasks, skills) = (tasks::are_offered(wire), wire.server().config().has_extensions);
    match wire.request().method.filter(|method| method.revisions().contains(wire.revision())) {
        Some(Method::Initialize) => lifecycle::initialize(wire),
        Some(Method::Discover) => Ok(lifecycle::discover(wire)),
        Some(Method::Ping) => Ok(json!({})),
        Some(Method::ListTools) if tools => tools::list(wire),
        Some(Method::CallTool) if tools => tools::call(wire).await,
        Some(Method::ListResources) if resources => resources::list(wire),
        Some(Method::ListResourceTemplates) if resources => resources::list_templates(wire),
        Some(Method::ReadResource) if resources => resources::read(wire),
        Some(Method::Subscribe) if resources => subscriptions::subscribe(wire),
        Some(Method::Unsubscribe) if resources => subscriptions::unsubscribe(wire),
        Some(Method::Listen) => subscriptions::listen(wire).await,
        Some(Method::ListPrompts) if prompts => prompts::list(wire),
        Some(Method::GetPrompt) if prompts => prompts::get(wire),
        Some(Method::Complete) if completions => completion::complete(wire),
        Some(Method::SetLevel) if logging => logging::set_level(wire),
        Some(Method::GetTask) if tasks => tasks::get(wire),
        Some(Method::TaskResult) if tasks => tasks::result(wire).await,
        Some(Method::ListTasks) if tasks => tasks::list(wire),
        Some(Method::UpdateTask) if tasks => tasks::update(wire),
        Some(Method::CancelTask) if tasks => tasks::cancel(wire),
        Some(Method::ListSkills) if skills => skills::list(wire),
        Some(Method::GetSkill) if skills => skills::get(wire),
        Some(Method::ReadDirectory) if skills => skills::read_directory(wire),
        _ => Err(Stop::error(METHOD_NOT_FOUND, "Method not found")),
    }
}
