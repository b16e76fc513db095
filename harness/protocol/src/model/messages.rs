//! The params and the result of each method.

use super::Method;
use super::shape::Shape::{self, Any, Boolean, ByKey, ByTag, ByType, Capped, Choice, List, Map, Object};
use super::shape::{Fields, Number, Tagged, Text, case, may, need};
use super::types::*;
use crate::Revision::{self, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};

pub fn params(method: Method, revision: Revision) -> Shape {
    use Method::*;
    match method {
        Initialize => INITIALIZE,
        Ping | Discover => Object(&[REQUEST]),
        Initialized | ToolsChanged | ResourcesChanged | PromptsChanged | RootsChanged => {
            Object(&[NOTIFICATION])
        }
        Cancelled => CANCELLED,
        Progress => PROGRESS,
        ListTools | ListResources | ListResourceTemplates | ListPrompts | ListTasks | ListSkills => {
            PAGE_REQUEST
        }
        ReadDirectory => Object(&[REQUEST, RESOURCE_URI, CURSOR]),
        CallTool => CALL_TOOL,
        ReadResource => Object(&[REQUEST, RETRY, RESOURCE_URI]),
        Subscribe | Unsubscribe | GetSkill => Object(&[REQUEST, RESOURCE_URI]),
        ResourceUpdated => Object(&[NOTIFICATION, RESOURCE_URI]),
        GetPrompt => GET_PROMPT,
        Complete => COMPLETE,
        SetLevel => Object(&[REQUEST, LEVEL]),
        Log => LOG,
        Listen => Object(&[REQUEST, FILTER]),
        ListenAcknowledged => Object(&[NOTIFICATION, FILTER]),
        CreateMessage => CREATE_MESSAGE,
        ListRoots => LIST_ROOTS,
        Elicit if revision < V2025_11_25 => ELICIT_FORM,
        Elicit => ELICIT,
        ElicitationComplete => Object(&[ELICITATION_ID]),
        GetTask | CancelTask | TaskResult => Object(&[REQUEST, TASK_ID]),
        UpdateTask => UPDATE_TASK,
        TaskStatus => Object(&[NOTIFICATION, TASK, TASK_STATUS]),
        TaskChanged => TASK_CHANGED,
    }
}

/// The result that completes a request.
pub fn result(method: Method, revision: Revision) -> Shape {
    use Method::*;
    match method {
        Initialize => INITIALIZE_RESULT,
        Discover => DISCOVER_RESULT,
        ListTools => TOOLS_PAGE,
        CallTool => Object(&[RESULT, TOOL_OUTPUT]),
        ListResources => RESOURCES_PAGE,
        ListResourceTemplates => TEMPLATES_PAGE,
        ReadResource => READ_RESULT,
        ListPrompts => PROMPTS_PAGE,
        GetPrompt => PROMPT_RESULT,
        Complete => COMPLETE_RESULT,
        Listen => LISTEN_RESULT,
        CreateMessage => SAMPLED,
        ListRoots => ROOTS,
        Elicit => ELICITED,
        GetTask if revision.is_stateless() => DETAILED_TASK_RESULT,
        GetTask | CancelTask if !revision.is_stateless() => Object(&[RESULT, TASK, TASK_STATUS]),
        ListTasks => TASKS_PAGE,
        ListSkills => SKILLS_PAGE,
        GetSkill => SKILL_RESULT,
        ReadDirectory => DIRECTORY_PAGE,
        _ => Object(&[RESULT]),
    }
}

/// The `data` that an error with `code` carries, where the revision defines it.
pub fn error_data(code: i64, revision: Revision) -> Option<Shape> {
    const ELICITATIONS: Shape = Object(&[&[need("elicitations", List(&ELICIT_URL_ONLY))]]);
    const CAPABILITIES: Shape = Object(&[&[need("requiredCapabilities", CLIENT_CAPABILITIES)]]);
    const VERSIONS: Shape = Object(&[&[need("supported", List(&VERSION)), need("requested", TEXT)]]);
    match code {
        -32042 if revision == V2025_11_25 => Some(ELICITATIONS),
        -32021 if revision.is_stateless() => Some(CAPABILITIES),
        -32022 if revision.is_stateless() => Some(VERSIONS),
        _ => None,
    }
}

// What many messages share

const PROGRESS_TOKEN: Fields = &[may("progressToken", ID)];
const SERVER_INFO: Fields = &[may("io.modelcontextprotocol/serverInfo", IMPLEMENTATION).since(V2026_07_28)];
const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

const STATELESS_REQUEST_META: Fields = &[
    need("io.modelcontextprotocol/protocolVersion", VERSION),
    need("io.modelcontextprotocol/clientCapabilities", CLIENT_CAPABILITIES),
    may("io.modelcontextprotocol/clientInfo", IMPLEMENTATION),
    may("io.modelcontextprotocol/logLevel", LOG_LEVEL),
];

const HANDSHAKE_REQUEST: Fields = &[may("_meta", Object(&[PROGRESS_TOKEN])).until(V2025_11_25)];
const REQUEST: Fields = &[
    HANDSHAKE_REQUEST[0],
    need("_meta", Object(&[STATELESS_REQUEST_META, PROGRESS_TOKEN])).since(V2026_07_28),
];
const NOTIFICATION: Fields = &[may("_meta", Object(&[&[may(SUBSCRIPTION_ID, ID).since(V2026_07_28)]]))];
const RESULT_TYPE: Fields = &[need("resultType", Choice(&["complete"])).since(V2026_07_28)];
const RESULT_META: Fields = &[may("_meta", Object(&[SERVER_INFO]))];
const RESULT: Fields = &[RESULT_TYPE[0], RESULT_META[0]];

const CACHEABLE: Fields = &[
    need("ttlMs", Shape::Number(Number::Count)).since(V2026_07_28),
    need("cacheScope", Choice(&["public", "private"])).since(V2026_07_28),
];

const CURSOR: Fields = &[may("cursor", TEXT)];
const PAGE_REQUEST: Shape = Object(&[REQUEST, CURSOR]);
const PAGE: Fields = &[may("nextCursor", TEXT)];
const AS_TASK: Fields = &[may("task", Object(&[&[may("ttl", AMOUNT)]])).only(V2025_11_25)];

// Lifecycle and utilities

const INITIALIZE: Shape = Object(&[
    REQUEST,
    &[
        need("protocolVersion", VERSION),
        need("capabilities", CLIENT_CAPABILITIES),
        need("clientInfo", IMPLEMENTATION),
    ],
]);

const OFFER: Fields = &[need("capabilities", SERVER_CAPABILITIES), may("instructions", TEXT)];
const INITIALIZE_RESULT: Shape =
    Object(&[RESULT, OFFER, &[need("protocolVersion", VERSION), need("serverInfo", IMPLEMENTATION)]]);
const DISCOVER_RESULT: Shape =
    Object(&[RESULT, CACHEABLE, OFFER, &[need("supportedVersions", List(&VERSION))]]);

const CANCELLED: Shape = Object(&[
    NOTIFICATION,
    &[
        need("requestId", ID).until(V2025_06_18),
        may("requestId", ID).only(V2025_11_25),
        need("requestId", ID).since(V2026_07_28),
        may("reason", TEXT),
    ],
]);

const PROGRESS: Shape = Object(&[
    NOTIFICATION,
    &[
        need("progressToken", ID),
        need("progress", NUMBER),
        may("total", NUMBER),
        may("message", TEXT).since(V2025_03_26),
    ],
]);

const LEVEL: Fields = &[need("level", LOG_LEVEL)];
const LOG: Shape = Object(&[NOTIFICATION, LEVEL, &[need("data", Any), may("logger", TEXT)]]);

const FILTER: Fields = &[need(
    "notifications",
    Object(&[&[
        may("toolsListChanged", Boolean),
        may("promptsListChanged", Boolean),
        may("resourcesListChanged", Boolean),
        may("resourceSubscriptions", List(&URI)),
        may("taskIds", List(&NAME)),
    ]]),
)];

const LISTEN_RESULT: Shape =
    Object(&[RESULT_TYPE, &[need("_meta", Object(&[SERVER_INFO, &[need(SUBSCRIPTION_ID, ID)]]))]]);

// What servers offer

const TOOLS_PAGE: Shape = Object(&[RESULT, PAGE, CACHEABLE, &[need("tools", List(&TOOL))]]);
const CALL_TOOL: Shape =
    Object(&[REQUEST, RETRY, AS_TASK, &[need("name", NAME), may("arguments", ARGUMENTS)]]);

const RESOURCE_URI: Fields = &[need("uri", URI)];
const RESOURCES_PAGE: Shape = Object(&[RESULT, PAGE, CACHEABLE, &[need("resources", List(&RESOURCE))]]);
const TEMPLATES_PAGE: Shape =
    Object(&[RESULT, PAGE, CACHEABLE, &[need("resourceTemplates", List(&RESOURCE_TEMPLATE))]]);
const READ_RESULT: Shape = Object(&[RESULT, CACHEABLE, &[need("contents", List(&RESOURCE_CONTENTS))]]);

const PROMPTS_PAGE: Shape = Object(&[RESULT, PAGE, CACHEABLE, &[need("prompts", List(&PROMPT))]]);
const GET_PROMPT: Shape = Object(&[REQUEST, RETRY, &[need("name", NAME), may("arguments", TEXT_ARGUMENTS)]]);
const PROMPT_MESSAGE: Shape = Object(&[&[need("role", ROLE), need("content", CONTENT)]]);
const PROMPT_RESULT: Shape =
    Object(&[RESULT, &[need("messages", List(&PROMPT_MESSAGE)), may("description", TEXT)]]);

const REFERENCE: Shape = ByTag(&Tagged {
    tag: "type",
    default: None,
    cases: &[
        case("ref/prompt", Object(&[NAMED])),
        case("ref/resource", Object(&[&[need("uri", URI_TEMPLATE)]])),
    ],
});

const COMPLETE: Shape = Object(&[
    REQUEST,
    &[
        need("ref", REFERENCE),
        need("argument", Object(&[&[need("name", NAME), need("value", TEXT)]])),
        may("context", Object(&[&[may("arguments", TEXT_ARGUMENTS)]])).since(V2025_06_18),
    ],
]);

/// The cap is in the prose of every revision.
const COMPLETION: Shape =
    Object(&[&[need("values", Capped(&TEXT, 100)), may("total", AMOUNT), may("hasMore", Boolean)]]);
const COMPLETE_RESULT: Shape = Object(&[RESULT, &[need("completion", COMPLETION)]]);

// What clients offer. Without sessions these are nested in other messages, and have no `resultType`.

const OWN_META: Fields = &[may("_meta", OBJECT)];
const MESSAGE_IN_REQUEST: Shape = Object(&[SAMPLING_MESSAGE, &[may("_meta", OBJECT).since(V2025_11_25)]]);
const TOOL_CHOICE: Shape = Object(&[&[may("mode", Choice(&["auto", "required", "none"]))]]);

const CREATE_MESSAGE: Shape = Object(&[
    HANDSHAKE_REQUEST,
    AS_TASK,
    &[
        need("messages", List(&MESSAGE_IN_REQUEST)),
        need("maxTokens", AMOUNT),
        may("modelPreferences", MODEL_PREFERENCES),
        may("systemPrompt", TEXT),
        may("includeContext", Choice(&["none", "thisServer", "allServers"])),
        may("temperature", NUMBER),
        may("stopSequences", TEXTS),
        may("metadata", OBJECT),
        may("tools", List(&TOOL)).since(V2025_11_25),
        may("toolChoice", TOOL_CHOICE).since(V2025_11_25),
    ],
]);

const SAMPLED: Shape = Object(&[OWN_META, SAMPLING_MESSAGE, &[need("model", TEXT), may("stopReason", TEXT)]]);

const LIST_ROOTS: Shape = Object(&[HANDSHAKE_REQUEST, &[may("_meta", OBJECT).since(V2026_07_28)]]);
const HANDSHAKE_RESULT: Fields = &[may("_meta", OBJECT).until(V2025_11_25)];
const ROOTS: Shape = Object(&[HANDSHAKE_RESULT, &[need("roots", List(&ROOT))]]);

const ELICITATION_ID: Fields = &[need("elicitationId", NAME).only(V2025_11_25)];
const URL_PROMPT: Fields = &[need("message", TEXT), need("url", WEB_URL)];
const ELICIT_URL_ONLY: Shape = Object(&[ELICITATION_ID, URL_PROMPT, &[need("mode", Choice(&["url"]))]]);
const ELICIT_FORM: Shape =
    Object(&[HANDSHAKE_REQUEST, AS_TASK, &[need("message", TEXT), need("requestedSchema", FORM)]]);

const ELICIT: Shape = ByTag(&Tagged {
    tag: "mode",
    default: Some("form"),
    cases: &[
        case("form", ELICIT_FORM),
        case("url", Object(&[HANDSHAKE_REQUEST, AS_TASK, ELICITATION_ID, URL_PROMPT])),
    ],
});

const ELICITED: Shape =
    Object(&[HANDSHAKE_RESULT, FORM_ANSWERS, &[need("action", Choice(&["accept", "decline", "cancel"]))]]);

// Asking for input without a session

const INPUT_REQUESTS: Shape = Map(
    Text::Name,
    &ByTag(&Tagged {
        tag: "method",
        default: None,
        cases: &[
            case(Method::Elicit.as_str(), Object(&[&[need("params", ELICIT)]])),
            case(Method::CreateMessage.as_str(), Object(&[&[need("params", CREATE_MESSAGE)]])),
            case(Method::ListRoots.as_str(), Object(&[&[may("params", LIST_ROOTS)]])),
        ],
    }),
);

const INPUT_RESPONSES: Shape =
    Map(Text::Name, &ByKey(&[case("action", ELICITED), case("role", SAMPLED), case("roots", ROOTS)]));

const RETRY: Fields = &[
    may("inputResponses", INPUT_RESPONSES).since(V2026_07_28),
    may("requestState", TEXT).since(V2026_07_28),
];

pub const INPUT_REQUIRED: Shape = Object(&[
    RESULT_META,
    &[
        need("resultType", Choice(&["input_required"])),
        may("inputRequests", INPUT_REQUESTS),
        may("requestState", TEXT),
    ],
]);

/// A result whose `resultType` belongs to an extension that we do not know.
pub const EXTENSION_RESULT: Shape = Object(&[RESULT_META]);

// Tasks

const TASK_ID: Fields = &[need("taskId", NAME)];
const TASKS_PAGE: Shape = Object(&[RESULT, PAGE, &[need("tasks", List(&Object(&[TASK, TASK_STATUS])))]]);
const UPDATE_TASK: Shape = Object(&[REQUEST, TASK_ID, &[need("inputResponses", INPUT_RESPONSES)]]);

pub const CORE_TASK_CREATED: Shape = Object(&[RESULT, &[need("task", Object(&[TASK, TASK_STATUS]))]]);
pub const EXTENSION_TASK_CREATED: Shape =
    Object(&[RESULT_META, TASK, TASK_STATUS, &[need("resultType", Choice(&["task"]))]]);

/// A task of the extension with the payload of its status, besides the members in `$carrier`.
macro_rules! detailed_task {
    ($carrier:expr) => {
        ByTag(&Tagged {
            tag: "status",
            default: None,
            cases: &[
                case("working", Object(&[$carrier, TASK])),
                case("input_required", Object(&[$carrier, TASK, &[need("inputRequests", INPUT_REQUESTS)]])),
                case("completed", Object(&[$carrier, TASK, &[need("result", OBJECT)]])),
                case("failed", Object(&[$carrier, TASK, &[need("error", ERROR)]])),
                case("cancelled", Object(&[$carrier, TASK])),
            ],
        })
    };
}

const DETAILED_TASK_RESULT: Shape = detailed_task!(RESULT);
const TASK_CHANGED: Shape = detailed_task!(NOTIFICATION);

// The skills extension

const SKILL_FILE: Shape =
    Object(&[RESOURCE_URI, &[need("digest", TEXT), need("size", Shape::Number(Number::Count))]]);
const SKILL: Shape = Object(&[
    RESOURCE_URI,
    &[
        need("frontmatter", Object(&[&[need("name", NAME), need("description", TEXT)]])),
        need("resources", ByType(&[List(&SKILL_FILE), Choice(&["dynamic"])])),
    ],
]);
const SKILLS_PAGE: Shape = Object(&[RESULT, PAGE, CACHEABLE, &[need("skills", List(&SKILL))]]);
const SKILL_RESULT: Shape = Object(&[RESULT, CACHEABLE, &[need("skill", SKILL)]]);
const DIRECTORY_PAGE: Shape = Object(&[RESULT, PAGE, &[need("resources", List(&RESOURCE))]]);

// MCP Apps, whose settings are in `_meta.ui`

pub const TOOL_UI: Shape =
    Object(&[&[may("resourceUri", URI), may("visibility", List(&Choice(&["model", "app"])))]]);

const ORIGINS: Shape = List(&TEXT);
const VIEW_CSP: Shape = Object(&[&[
    may("connectDomains", ORIGINS),
    may("resourceDomains", ORIGINS),
    may("frameDomains", ORIGINS),
    may("baseUriDomains", ORIGINS),
]]);
const VIEW_PERMISSIONS: Shape = Object(&[&[
    may("camera", OBJECT),
    may("microphone", OBJECT),
    may("geolocation", OBJECT),
    may("clipboardWrite", OBJECT),
]]);
pub const VIEW_UI: Shape = Object(&[&[
    may("csp", VIEW_CSP),
    may("permissions", VIEW_PERMISSIONS),
    may("domain", TEXT),
    may("prefersBorder", Boolean),
]]);
