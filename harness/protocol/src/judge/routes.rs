//! Which rules a message is shown to. It is worked out once for each revision and transport.

use super::{Reads, RuleEntry, Seen};
use crate::json::Type;
use crate::wire::{Kind, Message};
use crate::{Method, Revision, Role, Setting, Transport};

/// What a well-formed message is. One that is none of these, or two, is shown to the rules of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A request or a notification.
    Call,
    Result,
    Error,
}

impl Form {
    const OR_NONE: [Option<Self>; 4] = [Some(Self::Call), Some(Self::Result), Some(Self::Error), None];

    pub(super) fn of(message: &Message) -> Option<Self> {
        match (message.kind(), message.envelope.result, message.envelope.error) {
            (Kind::Request | Kind::Notification, ..) => Some(Self::Call),
            (Kind::Response, Type::Object, Type::Missing) => Some(Self::Result),
            (Kind::Response, Type::Missing, Type::Object) => Some(Self::Error),
            _ => None,
        }
    }
}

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
