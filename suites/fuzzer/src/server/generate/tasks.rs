//! The life of a task: its creation, and then its methods in any order.

use protocol::model::TASKS_EXTENSION;
use protocol::model::generate::{self, Style};
use protocol::wire::meta_key;
use protocol::{Method, Role};
use serde_json::{Value, json};

use super::Generator;
use super::sequences::cancel;
use crate::step::{LATEST_QUESTION, LATEST_TASK, Step};

/// Times to live, in milliseconds, at which a task expires among its own steps or soon after.
const TTLS: [u64; 6] = [30_000, 30_000, 30_000, 0, 1, 5];

impl Generator<'_, '_> {
    pub fn has_task_tools(&self) -> bool {
        self.inventory.tools.iter().any(|tool| tool.makes_tasks)
    }

    pub fn task_life(&mut self) -> Vec<Step> {
        let tools: Vec<_> = self.inventory.tools.iter().filter(|tool| tool.makes_tasks).collect();
        let Some(tool) = self.choices.pick(&tools) else { return Vec::new() };
        let call = self.plain_call(tool);
        let mut call = self.open_to_tasks(call);
        if !self.revision.is_stateless() {
            call["params"]["task"] = json!({"ttl": self.choices.of(&TTLS)});
        }
        let mut steps = vec![Step::send(&call), Step::Wait];
        // These may stay open, and are closed at the end.
        let mut lasting: Vec<_> = tool.slow.then(|| call.clone()).into_iter().collect();
        for _ in 0..=self.choices.below(5) {
            match self.choices.below(10) {
                0 => steps.push(Step::Wait),
                1 => steps.push(Step::Pause { ms: self.choices.of(&[1, 6, 25]) }),
                2 => steps.push(cancel(&call)),
                _ => {
                    use Method::*;
                    let method = self
                        .choices
                        .of(&[GetTask, CancelTask, GetTask, UpdateTask, TaskResult, ListTasks, Listen]);
                    let method =
                        if method.sent_by(Role::Client, self.revision) { method } else { CancelTask };
                    let request = self.about_latest_task(method);
                    steps.push(Step::send(&request));
                    lasting.extend(matches!(method, TaskResult | Listen).then_some(request));
                }
            }
        }
        let [end, last_look] =
            [Method::CancelTask, Method::GetTask].map(|m| Step::send(&self.about_latest_task(m)));
        [steps, vec![end, Step::Wait, last_look], lasting.iter().map(cancel).collect()].concat()
    }

    fn about_latest_task(&mut self, method: Method) -> Value {
        let mut request = self.message_in(Style::Minimal, method);
        let params = &mut request["params"];
        match method {
            Method::ListTasks => return request,
            Method::Listen => params["notifications"] = json!({"taskIds": [LATEST_TASK]}),
            _ => params["taskId"] = LATEST_TASK.into(),
        }
        if method == Method::UpdateTask {
            let asked = self.choices.of(&[Method::Elicit, Method::CreateMessage, Method::ListRoots]);
            let answer = generate::result(asked, self.revision, Style::Hard, self.choices);
            params["inputResponses"] = json!({LATEST_QUESTION: answer});
        }
        self.open_to_tasks(request)
    }

    fn open_to_tasks(&self, mut request: Value) -> Value {
        if self.revision.is_stateless() {
            request["params"]["_meta"][meta_key::CLIENT_CAPABILITIES] =
                json!({"sampling": {}, "roots": {}, "elicitation": {}, "extensions": {TASKS_EXTENSION: {}}});
        }
        request
    }
}
