//! The faults of clients.

mod answers;
mod caching;
mod eras;
mod failures;
mod features;
mod framing;
mod http;
mod messages;
mod mirroring;
mod opening;
mod pagination;
mod process;
mod reported;
mod requests;
mod results;
mod schemas;
mod sessions;
pub mod tasks;
mod timeouts;

use crate::mutant::Mutants;

pub mod prelude {

    pub use checks::prelude::*;

    pub use reference::Flow;
    pub use reference::client::Agent;
    pub use reference::client::intercept::*;
    pub use reference::intercept::remove;

    pub use crate::faults::prelude::LEGACY;
    pub use crate::mutant::Mutants;

    /// As a time-out, longer than any run.
    pub const NEVER: Duration = Duration::from_secs(86_400);

    /// Sends `message` ahead of the list of tools.
    pub fn injecting(message: Value) -> ClientInterceptor {
        sending_of(Method::ListTools, move |_, agent| agent.send(message.clone()))
    }

    /// Sends a request under a new id ahead of the list of tools.
    pub fn requesting_also(method: Method, params: Value) -> ClientInterceptor {
        sending_of(Method::ListTools, move |_, agent| agent.send(agent.request(method, params.clone())))
    }

    pub fn notification(method: impl Into<Value>, params: Value) -> Value {
        json!({"jsonrpc": "2.0", "method": method.into(), "params": params})
    }

    pub fn error(id: impl Into<Value>, code: i64) -> Value {
        json!({"jsonrpc": "2.0", "id": id.into(), "error": {"code": code, "message": "No"}})
    }

    pub fn holds(bytes: &[u8], text: &str) -> bool {
        String::from_utf8_lossy(bytes).contains(text)
    }

    /// Crashes on the first read that holds `text`.
    pub fn choking_on(text: &'static str) -> ClientInterceptor {
        reading(move |bytes, agent| holds(bytes, text).then(|| agent.exit()))
    }

    /// Crashes on the first line for which `fatal` holds.
    pub fn choking_on_line(fatal: fn(&[u8]) -> bool) -> ClientInterceptor {
        on_line(move |line, agent| _ = fatal(line).then(|| agent.exit()))
    }

    /// Sees each line that the client reads, without its line feed.
    pub fn on_line(hook: impl Fn(&[u8], &Rc<Agent>) + 'static) -> ClientInterceptor {
        let mut unread = Vec::new();
        reading(move |bytes, agent| {
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                unread.extend_from_slice(piece);
                if unread.pop_if(|last| *last == b'\n').is_some() {
                    hook(&std::mem::take(&mut unread), agent);
                }
            }
        })
    }

    pub fn parsed(line: &[u8]) -> Option<Value> {
        serde_json::from_slice(line).ok()
    }

    /// Whether `message` names a method that no revision has.
    pub fn is_unknown(message: &Value) -> bool {
        message["method"].as_str().is_some_and(|name| Method::parse(name).is_none())
    }

    /// Fails each request whose result `is_refused`, as a strict parser would.
    pub fn rejecting(is_refused: impl Fn(Method, &Value) -> bool + 'static) -> ClientInterceptor {
        receiving(move |message, agent| {
            let method = agent.method_answered_by(message).filter(|_| message["result"].is_object());
            if method.is_some_and(|method| is_refused(method, &message["result"])) {
                *message = error(message["id"].take(), code::INTERNAL_ERROR);
            }
        })
    }

    pub fn declaring(capabilities: Value) -> ClientInterceptor {
        habits(|habits| habits.capabilities = capabilities)
    }

    pub fn declining() -> ClientInterceptor {
        habits(|habits| habits.refuses = true)
    }

    /// Takes `delay` over each request of `method`. `instead` sees one that was cancelled meanwhile.
    pub fn pondering(method: Method, delay: Duration, instead: fn(Value, &Rc<Agent>)) -> ClientInterceptor {
        let cancelled = Rc::new(RefCell::new(Vec::new()));
        let noted = cancelled.clone();
        let note = receiving_of(Method::Cancelled, move |notice, _| {
            noted.borrow_mut().push(notice["params"]["requestId"].clone());
        });
        note.and(receiving_of(method, move |request, agent| {
            let (request, cancelled, later) = (request.take(), cancelled.clone(), agent.clone());
            agent.spawn(async move {
                sleep(delay).await;
                if cancelled.borrow().contains(&request["id"]) {
                    instead(request, &later)
                } else {
                    later.hear(request)
                }
            });
            Flow::Drop
        }))
    }

    /// Sees the `error` of each of the client's refusals.
    pub fn refusing(change: impl Fn(&mut Value) + 'static) -> ClientInterceptor {
        sending(move |message, _| message.get_mut("error").into_iter().for_each(&change))
    }

    /// Sees the `params` of each request of `method` that the client sends.
    pub fn with_params(method: Method, change: impl Fn(&mut Value) + 'static) -> ClientInterceptor {
        sending_of(method, move |request, _| change(&mut request["params"]))
    }

    /// Sees the `result` with which the client answers each request of `method`.
    pub fn with_answer(method: Method, change: impl Fn(&mut Value) + 'static) -> ClientInterceptor {
        answering(method, move |response, _| response.get_mut("result").into_iter().for_each(&change))
    }

    /// Sees each tool that the client is shown.
    pub fn each_tool(change: impl Fn(&mut Value, &Rc<Agent>) + 'static) -> ClientInterceptor {
        receiving_result(Method::ListTools, move |list, agent| {
            list["tools"].as_array_mut().into_iter().flatten().for_each(|tool| change(tool, agent));
        })
    }

    /// Has the client take each error with this code for `result`.
    pub fn mistaking(code: i64, result: Value) -> ClientInterceptor {
        receiving(move |message, _| {
            if message["error"]["code"] == code {
                *message = json!({"jsonrpc": "2.0", "id": message["id"], "result": result});
            }
        })
    }
}

pub fn register(faults: &mut Mutants) {
    checks::register! { faults =>
        answers, caching, eras, failures, features, framing, http, messages, mirroring, opening, pagination,
        process, reported, requests, results, schemas, sessions, tasks, timeouts,
    }
}
