//! Ways to change what a peer says of its tasks, in either design, for faults and for lawful variants.

use super::prelude::*;

pub const CALL: Method = Method::CallTool;
pub const CANCEL: Method = Method::CancelTask;
pub const GET: Method = Method::GetTask;
pub const RESULT: Method = Method::TaskResult;
pub const UPDATE: Method = Method::UpdateTask;

/// Sees each task that `message` reports on.
pub fn each_task(message: &mut Value, mut edit: impl FnMut(&mut Value)) {
    for place in ["/result/task", "/result", "/params"] {
        let is_task = |task: &&mut Value| task.get("taskId").is_some() && task.get("status").is_some();
        message.pointer_mut(place).filter(is_task).into_iter().for_each(&mut edit);
    }
    message.pointer_mut("/result/tasks").and_then(Value::as_array_mut).into_iter().flatten().for_each(edit);
}

pub fn on_task(mut edit: impl FnMut(&mut Value, &Wire) + 'static) -> impl Interceptor {
    on_outgoing(move |message, wire| each_task(message, |task| edit(task, wire)))
}

/// Sees each request of `method` about a task that the server has handed out.
pub fn on_request_about_a_task<R: Into<Flow>>(
    method: Method,
    mut hook: impl FnMut(&mut Value, &Wire) -> R + 'static,
) -> impl Interceptor {
    let known = Rc::new(RefCell::new(std::collections::HashSet::new()));
    let seen = known.clone();
    on_task(move |task, _| _ = seen.borrow_mut().insert(task["taskId"].clone())).and(on_request(
        method,
        move |request, wire| {
            let is_known =
                request.get("id").is_some() && known.borrow().contains(&request["params"]["taskId"]);
            is_known.then(|| hook(request, wire).into())
        },
    ))
}

/// Gives a peer's own tasks other ids, as the other side sees them.
#[derive(Clone)]
pub struct Aliases {
    /// Makes the alias of the task with this number and real id.
    name: fn(usize, &str) -> String,
    /// Each real id with its alias.
    given: Rc<RefCell<Vec<[Value; 2]>>>,
}

impl Aliases {
    pub fn counted() -> Self {
        Self::new(|number, _| format!("task-{number}"))
    }

    pub fn new(name: fn(usize, &str) -> String) -> Self {
        Self { name, given: Rc::default() }
    }

    /// For a message that the peer sends.
    pub fn hide(&self, message: &mut Value) {
        let mut given = self.given.borrow_mut();
        let is_handle = message["result"]["resultType"] == "task";
        let new = message.pointer(if is_handle { "/result/taskId" } else { "/result/task/taskId" });
        let alias = new.and_then(Value::as_str).map(|id| [id.into(), (self.name)(given.len(), id).into()]);
        given.extend(alias);
        swap_ids(message, &|id| given.iter().find(|[real, _]| real == id).map(|[_, alias]| alias.clone()));
    }

    /// For a message that the peer receives.
    pub fn resolve(&self, message: &mut Value) {
        let given = self.given.borrow();
        swap_ids(message, &|id| given.iter().rfind(|[_, alias]| alias == id).map(|[real, _]| real.clone()));
    }

    pub fn on_a_server(self) -> impl Interceptor {
        let twin = self.clone();
        on_incoming(move |message, _| self.resolve(message))
            .and(on_outgoing(move |message, _| twin.hide(message)))
    }
}

fn swap_ids(value: &mut Value, other: &dyn Fn(&Value) -> Option<Value>) {
    let swap = |id: &mut Value| other(id).into_iter().for_each(|other| *id = other);
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| swap_ids(item, other)),
        Value::Object(members) => members.iter_mut().for_each(|(name, member)| match name.as_str() {
            "taskId" => swap(member),
            "taskIds" => member.as_array_mut().into_iter().flatten().for_each(swap),
            _ => swap_ids(member, other),
        }),
        _ => {}
    }
}

/// A task that has been seen in `status` is working again on every later poll.
pub fn resumes_after(status: &'static str) -> impl Interceptor {
    let mut ended = Vec::new();
    on_task(move |task, wire| {
        if wire.is_for(GET) && ended.contains(&task["taskId"]) {
            task["status"] = "working".into();
        } else if task["status"] == status {
            ended.push(task["taskId"].clone());
        }
    })
}
