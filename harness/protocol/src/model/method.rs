//! Every method of every revision: who sends it, and what capability it needs.

use std::fmt;

use crate::Revision::{self, V2025_03_26, V2025_06_18, V2025_11_25};
use crate::{Binds, Json, Revisions, Role};

const ALL: Revisions = Revisions::ALL;
const HANDSHAKE: Revisions = Revisions::HANDSHAKE;
const STATELESS: Revisions = Revisions::STATELESS;
const CORE_TASKS: Revisions = Revisions::only(V2025_11_25);
const ANY_TASKS: Revisions = Revisions::since(V2025_11_25);

macro_rules! methods {
    ($($variant:ident $name:literal from $sender:ident in $revisions:expr;)+) => {
        /// A request or notification of any revision. `as usize` is its index in [`Method::ALL`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Method {
            $(#[doc = $name] $variant),+
        }

        impl Method {
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }

            pub fn parse(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)+
                    _ => None,
                }
            }

            /// The revisions that have it, as a message or nested in `inputRequests`.
            pub const fn revisions(self) -> Revisions {
                match self { $(Self::$variant => $revisions),+ }
            }

            const fn senders(self) -> Binds {
                match self { $(Self::$variant => Binds::$sender),+ }
            }
        }
    };
}

methods! {
    Initialize "initialize" from Client in HANDSHAKE;
    Initialized "notifications/initialized" from Client in HANDSHAKE;
    Ping "ping" from Both in HANDSHAKE;
    Discover "server/discover" from Client in STATELESS;
    Cancelled "notifications/cancelled" from Both in ALL;
    Progress "notifications/progress" from Both in ALL;
    ListTools "tools/list" from Client in ALL;
    CallTool "tools/call" from Client in ALL;
    ToolsChanged "notifications/tools/list_changed" from Server in ALL;
    ListResources "resources/list" from Client in ALL;
    ListResourceTemplates "resources/templates/list" from Client in ALL;
    ReadResource "resources/read" from Client in ALL;
    Subscribe "resources/subscribe" from Client in HANDSHAKE;
    Unsubscribe "resources/unsubscribe" from Client in HANDSHAKE;
    ResourceUpdated "notifications/resources/updated" from Server in ALL;
    ResourcesChanged "notifications/resources/list_changed" from Server in ALL;
    ListPrompts "prompts/list" from Client in ALL;
    GetPrompt "prompts/get" from Client in ALL;
    PromptsChanged "notifications/prompts/list_changed" from Server in ALL;
    Complete "completion/complete" from Client in ALL;
    SetLevel "logging/setLevel" from Client in HANDSHAKE;
    Log "notifications/message" from Server in ALL;
    Listen "subscriptions/listen" from Client in STATELESS;
    ListenAcknowledged "notifications/subscriptions/acknowledged" from Server in STATELESS;
    CreateMessage "sampling/createMessage" from Server in ALL;
    ListRoots "roots/list" from Server in ALL;
    RootsChanged "notifications/roots/list_changed" from Client in HANDSHAKE;
    Elicit "elicitation/create" from Server in Revisions::since(V2025_06_18);
    ElicitationComplete "notifications/elicitation/complete" from Server in Revisions::only(V2025_11_25);
    GetTask "tasks/get" from Both in ANY_TASKS;
    CancelTask "tasks/cancel" from Both in ANY_TASKS;
    TaskResult "tasks/result" from Both in CORE_TASKS;
    ListTasks "tasks/list" from Both in CORE_TASKS;
    TaskStatus "notifications/tasks/status" from Both in CORE_TASKS;
    UpdateTask "tasks/update" from Client in STATELESS;
    TaskChanged "notifications/tasks" from Server in STATELESS;
    ListSkills "skills/list" from Client in ALL;
    GetSkill "skills/get" from Client in ALL;
    ReadDirectory "resources/directory/read" from Client in ALL;
}

/// A capability that must have been declared before a method is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gate {
    pub declared_by: Role,
    /// Dotted, below `capabilities`. An extension's name has dots of its own, so use [`Gate::is_open`].
    pub path: &'static str,
}

impl Gate {
    /// Whether `capabilities`, those of [`Gate::declared_by`], declare it.
    pub fn is_open(self, capabilities: Json<'_>) -> bool {
        let declared = match self.path.strip_prefix("extensions.") {
            Some(rest) => match rest.rsplit_once('.').filter(|(id, _)| id.contains('/')) {
                Some((id, setting)) => capabilities.get("extensions").get(id).get(setting),
                None => capabilities.get("extensions").get(rest),
            },
            None => capabilities.path(self.path),
        };
        declared.is_object() || declared.is_true()
    }
}

impl Method {
    pub fn is_request(self) -> bool {
        !self.as_str().starts_with("notifications/")
    }

    /// Whether the skills extension defines it. That is written for 2026-07-28, but SDKs serve it in both eras.
    pub fn is_of_skills(self) -> bool {
        matches!(self, Self::ListSkills | Self::GetSkill | Self::ReadDirectory)
    }

    /// Whether `sender` may send it as a JSON-RPC message in `revision`.
    pub fn sent_by(self, sender: Role, revision: Revision) -> bool {
        // Without sessions only clients make requests, so only servers report progress.
        let excluded = revision.is_stateless()
            && match sender {
                Role::Server => self.is_request(),
                Role::Client => self == Self::Progress,
            };
        self.revisions().contains(revision) && self.senders().includes(sender) && !excluded
    }

    /// The capability that `sender` relies on when it uses this method. That of a request is declared
    /// by its receiver, and that of a notification mostly by its sender.
    pub fn gate(self, sender: Role, revision: Revision) -> Option<Gate> {
        let path = match self {
            Self::ListTools | Self::CallTool => "tools",
            Self::ToolsChanged => "tools.listChanged",
            Self::ListResources | Self::ListResourceTemplates | Self::ReadResource => "resources",
            Self::Subscribe | Self::Unsubscribe | Self::ResourceUpdated => "resources.subscribe",
            Self::ResourcesChanged => "resources.listChanged",
            Self::ListPrompts | Self::GetPrompt => "prompts",
            Self::PromptsChanged => "prompts.listChanged",
            Self::Complete if revision >= V2025_03_26 => "completions",
            Self::SetLevel | Self::Log => "logging",
            Self::CreateMessage => "sampling",
            Self::ListRoots => "roots",
            Self::RootsChanged => "roots.listChanged",
            Self::Elicit => "elicitation",
            Self::ElicitationComplete => {
                return Some(Gate { declared_by: Role::Client, path: "elicitation.url" });
            }
            Self::GetTask | Self::CancelTask | Self::UpdateTask | Self::TaskChanged
                if revision.is_stateless() =>
            {
                "extensions.io.modelcontextprotocol/tasks"
            }
            Self::ListSkills | Self::GetSkill => "extensions.io.modelcontextprotocol/skills",
            Self::ReadDirectory => "extensions.io.modelcontextprotocol/skills.directoryRead",
            Self::GetTask | Self::TaskResult | Self::TaskStatus => "tasks",
            Self::CancelTask => "tasks.cancel",
            Self::ListTasks => "tasks.list",
            _ => return None,
        };
        Some(Gate { declared_by: if self.is_request() { sender.other() } else { sender }, path })
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl From<Method> for serde_json::Value {
    fn from(method: Method) -> Self {
        method.as_str().into()
    }
}
