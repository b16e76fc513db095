//! Which rules a message is shown to. It is worked out once for each revision and transport.

use super::{Form, Reads, RuleEntry, Seen};
use crate::{Method, Revision, Role, Setting, Transport};

/// Each list holds places among the suite's rules.
pub struct Routes {
    pub frames: Vec<u16>,
    pub http: Vec<u16>,
    /// By method, with no known one last; then by sender; by form; and last by whether the use is plain.
    messages: Vec<[[[Vec<u16>; 2]; 4]; 2]>,
}

impl Routes {
    pub fn new(rules: &[RuleEntry], revision: Revision, transport: Transport) -> Self {
        let mut routes =
            Self { frames: vec![], http: vec![], messages: vec![Default::default(); Method::ALL.len() + 1] };
        for (index, rule) in (0..).zip(rules) {
            let binds = |role| rule.judges.iter().any(|it| it.applies(Setting { role, revision, transport }));
            let methods = match rule.reads {
                _ if !binds(Role::Server) && !binds(Role::Client) => continue,
                Reads::Frames => {
                    routes.frames.push(index);
                    continue;
                }
                Reads::Http => {
                    routes.http.push(index);
                    continue;
                }
                Reads::Messages => Vec::from_iter(0..=Method::ALL.len()),
                Reads::Methods(methods) | Reads::BeyondPlain(methods) => {
                    methods.iter().map(|method| *method as usize).collect()
                }
            };
            // A verdict is about the sender, so the other side's messages matter only to a rule that remembers.
            let senders =
                [Role::Server, Role::Client].into_iter().filter(|role| rule.remembers || binds(*role));
            for (method, sender) in senders.flat_map(|role| methods.iter().map(move |method| (*method, role)))
            {
                let by_form = Form::OR_NONE.iter().zip(&mut routes.messages[method][sender as usize]);
                let wanted = by_form.filter(|(form, _)| form.is_none_or(|form| rule.forms.contains(&form)));
                for (_, [other, plain]) in wanted {
                    other.push(index);
                    plain.extend((!matches!(rule.reads, Reads::BeyondPlain(_))).then_some(index));
                }
            }
        }
        routes
    }

    /// `method` is that of the message, or of the request that it answers.
    pub fn of(&self, seen: &Seen, method: Option<Method>) -> &[u16] {
        let (by_sender, form) =
            (&self.messages[method.map_or(Method::ALL.len(), |it| it as usize)], Form::of(seen));
        &by_sender[seen.sender() as usize][form.map_or(3, |form| form as usize)][usize::from(seen.is_plain)]
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::rc::Rc;
    use std::time::Duration;

    use serde_json::{Value, json};

    use super::*;
    use crate::judge::{Checks, Rules};
    use crate::recorder::Recorder;
    use crate::wire::Stamp;
    use crate::{Binds, Level, Requirement, Revisions};

    static ANY: Requirement = Requirement {
        id: "own.any",
        level: Level::Must,
        binds: Binds::Both,
        transport: None,
        revisions: Revisions::ALL,
        page: "",
        earlier: &[],
        text: "",
        unchecked: None,
    };

    /// The forms in which a rule is shown a call and its answer.
    fn shown(
        reads: Reads,
        forms: &'static [Form],
        params: &Value,
        answer: (&str, Value),
    ) -> Vec<Option<Form>> {
        let (shown, mut rules) = (Rc::new(RefCell::new(Vec::new())), Rules::default());
        let list = shown.clone();
        rules
            .add(&ANY, reads, move |seen: &Seen, _: &mut Checks| list.borrow_mut().push(Form::of(seen)))
            .only(forms);
        let mut recorder = Recorder::new(&rules, Revision::ALL[0], Transport::Stdio);
        for (sender, message) in [
            (Role::Client, json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})),
            (Role::Server, json!({"jsonrpc": "2.0", "id": 1, answer.0: answer.1})),
        ] {
            recorder.frame(message.to_string().as_bytes(), &Stamp::new(sender, Duration::ZERO), |_| ());
        }
        shown.take()
    }

    #[test]
    fn only_a_plain_use_is_kept_from_a_rule_that_reads_beyond_it() {
        use Form::*;
        let shown = |params, answer| {
            shown(Reads::BeyondPlain(&[Method::CallTool]), &[Call, Result, Error], params, answer)
        };
        let (plain, as_task) = (json!({"name": "a"}), json!({"name": "a", "task": {}}));
        assert_eq!(shown(&plain, ("result", json!({"resultType": "complete"}))), []);
        assert_eq!(shown(&plain, ("result", json!({"resultType": "input_required"}))), [Some(Result)]);
        assert_eq!(shown(&plain, ("error", json!({}))), [Some(Error)]);
        assert_eq!(shown(&as_task, ("result", json!({}))), [Some(Call), Some(Result)]);
    }

    #[test]
    fn a_malformed_message_is_shown_whatever_forms_a_rule_reads() {
        let shown = |answer| shown(Reads::Messages, &[Form::Error], &json!({}), answer);
        assert_eq!(shown(("result", json!({}))), []);
        assert_eq!(shown(("error", json!({}))), [Some(Form::Error)]);
        assert_eq!(shown(("result", json!(7))), [None]);
    }
}
