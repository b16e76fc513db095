//! The types that params and results are made of, after each revision's schema.ts.

use super::shape::Shape::{self, Any, Boolean, ByKey, ByTag, ByType, Choice, List, Map, Null, Object};
use super::shape::{Fields, Number, Tagged, Text, case, may, need};
use crate::Revision::{V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};

pub const TEXT: Shape = Shape::Text(Text::Free);
pub const TEXTS: Shape = List(&TEXT);
pub const NAME: Shape = Shape::Text(Text::Name);
pub const URI: Shape = Shape::Text(Text::Uri);
pub const WEB_URL: Shape = Shape::Text(Text::WebUrl);
pub const URI_TEMPLATE: Shape = Shape::Text(Text::UriTemplate);
pub const VERSION: Shape = Shape::Text(Text::Version);
const BASE64: Shape = Shape::Text(Text::Base64);
const MIME_TYPE: Shape = Shape::Text(Text::MimeType);
const TIMESTAMP: Shape = Shape::Text(Text::Timestamp);
const DIALECT: Shape = Shape::Text(Text::Dialect);
pub const NUMBER: Shape = Shape::Number(Number::Any);
pub const AMOUNT: Shape = Shape::Number(Number::Amount);
const INTEGER: Shape = Shape::Number(Number::Integer);
const FRACTION: Shape = Shape::Number(Number::Fraction);
pub const OBJECT: Shape = Object(&[]);
pub const ARGUMENTS: Shape = Map(Text::Free, &Any);
pub const TEXT_ARGUMENTS: Shape = Map(Text::Free, &TEXT);

/// A request id or progress token. schema.ts says `number`; the prose says integer.
pub const ID: Shape = ByType(&[INTEGER, TEXT]);
pub const ROLE: Shape = Choice(&["user", "assistant"]);
pub const LOG_LEVEL: Shape =
    Choice(&["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]);
pub const ERROR: Shape = Object(&[&[need("code", INTEGER), need("message", TEXT), may("data", Any)]]);

const META: Fields = &[may("_meta", OBJECT).since(V2025_06_18)];
pub const NAMED: Fields = &[need("name", NAME), may("title", TEXT).since(V2025_06_18)];
const DESCRIBED: Fields = &[may("description", TEXT), may("icons", List(&ICON)).since(V2025_11_25)];
const ANNOTATED: Fields = &[may("annotations", ANNOTATIONS)];

const ICON: Shape = Object(&[&[
    need("src", WEB_URL),
    may("mimeType", MIME_TYPE),
    may("sizes", TEXTS),
    may("theme", Choice(&["light", "dark"])),
]]);

const ANNOTATIONS: Shape = Object(&[&[
    may("audience", List(&ROLE)),
    may("priority", FRACTION),
    may("lastModified", TIMESTAMP).since(V2025_06_18),
]]);

// Who a peer is, and what it can do

pub const IMPLEMENTATION: Shape = Object(&[
    NAMED,
    &[
        need("version", TEXT),
        may("description", TEXT).since(V2025_11_25),
        may("websiteUrl", WEB_URL).since(V2025_11_25),
        may("icons", List(&ICON)).since(V2025_11_25),
    ],
]);

const LIST_CHANGED: Fields = &[may("listChanged", Boolean)];
const MANAGES_TASKS: Fields = &[may("list", OBJECT), may("cancel", OBJECT)];
const OPEN_CAPABILITIES: Fields = &[
    may("experimental", Map(Text::Name, &OBJECT)),
    may("extensions", Map(Text::PrefixedKey, &OBJECT)).since(V2026_07_28),
];

pub const CLIENT_CAPABILITIES: Shape = Object(&[
    OPEN_CAPABILITIES,
    &[
        may("roots", Object(&[&[may("listChanged", Boolean).until(V2025_11_25)]])),
        may("sampling", Object(&[&[newer_object("context"), newer_object("tools")]])),
        may("elicitation", Object(&[&[newer_object("form"), newer_object("url")]])).since(V2025_06_18),
        may("tasks", Object(&[MANAGES_TASKS, &[may("requests", CLIENT_TASK_REQUESTS)]])).only(V2025_11_25),
    ],
]);

const fn newer_object(name: &'static str) -> crate::model::shape::Field {
    may(name, OBJECT).since(V2025_11_25)
}

const CLIENT_TASK_REQUESTS: Shape = Object(&[&[
    may("sampling", Object(&[&[may("createMessage", OBJECT)]])),
    may("elicitation", Object(&[&[may("create", OBJECT)]])),
]]);

pub const SERVER_CAPABILITIES: Shape = Object(&[
    OPEN_CAPABILITIES,
    &[
        may("logging", OBJECT),
        may("completions", OBJECT).since(V2025_03_26),
        may("prompts", Object(&[LIST_CHANGED])),
        may("resources", Object(&[LIST_CHANGED, &[may("subscribe", Boolean)]])),
        may("tools", Object(&[LIST_CHANGED])),
        may("tasks", Object(&[MANAGES_TASKS, &[may("requests", SERVER_TASK_REQUESTS)]])).only(V2025_11_25),
    ],
]);

const SERVER_TASK_REQUESTS: Shape = Object(&[&[may("tools", Object(&[&[may("call", OBJECT)]]))]]);

// What a server lists

pub const TOOL: Shape = Object(&[
    NAMED,
    DESCRIBED,
    META,
    &[
        need("inputSchema", OBJECT_SCHEMA),
        may("outputSchema", OBJECT_SCHEMA).since(V2025_06_18).until(V2025_11_25),
        may("outputSchema", Object(&[&[may("$schema", DIALECT)]])).since(V2026_07_28),
        may("annotations", TOOL_ANNOTATIONS).since(V2025_03_26),
        may("execution", TOOL_EXECUTION).only(V2025_11_25),
    ],
]);

const OBJECT_SCHEMA: Shape = Object(&[&[
    need("type", Choice(&["object"])),
    may("$schema", DIALECT).since(V2025_11_25),
    may("properties", Map(Text::Name, &Shape::Subschema)).until(V2025_11_25),
    may("required", List(&NAME)).until(V2025_11_25),
]]);

const TOOL_ANNOTATIONS: Shape = Object(&[&[
    may("title", TEXT),
    may("readOnlyHint", Boolean),
    may("destructiveHint", Boolean),
    may("idempotentHint", Boolean),
    may("openWorldHint", Boolean),
]]);

const TOOL_EXECUTION: Shape =
    Object(&[&[may("taskSupport", Choice(&["forbidden", "optional", "required"]))]]);

const LOCATED: Fields = &[need("uri", URI), may("mimeType", MIME_TYPE)];

pub const RESOURCE: Shape = Object(&[LOCATED, NAMED, DESCRIBED, ANNOTATED, META, &[may("size", AMOUNT)]]);

pub const RESOURCE_TEMPLATE: Shape = Object(&[
    NAMED,
    DESCRIBED,
    ANNOTATED,
    META,
    &[need("uriTemplate", URI_TEMPLATE), may("mimeType", MIME_TYPE)],
]);

pub const PROMPT: Shape = Object(&[NAMED, DESCRIBED, META, &[may("arguments", List(&PROMPT_ARGUMENT))]]);
const PROMPT_ARGUMENT: Shape = Object(&[NAMED, &[may("description", TEXT), may("required", Boolean)]]);

pub const ROOT: Shape = Object(&[META, &[need("uri", Shape::Text(Text::FileUri)), may("name", TEXT)]]);

// Content

pub const RESOURCE_CONTENTS: Shape = ByKey(&[
    case("text", Object(&[LOCATED, META, &[need("text", TEXT)]])),
    case("blob", Object(&[LOCATED, META, &[need("blob", BASE64)]])),
]);

const TEXT_CONTENT: Shape = Object(&[&[need("text", TEXT)], ANNOTATED, META]);
const MEDIA_CONTENT: Shape = Object(&[&[need("data", BASE64), need("mimeType", MIME_TYPE)], ANNOTATED, META]);

pub const CONTENT: Shape = ByTag(&Tagged {
    tag: "type",
    default: None,
    cases: &[
        case("text", TEXT_CONTENT),
        case("image", MEDIA_CONTENT),
        case("audio", MEDIA_CONTENT).since(V2025_03_26),
        case("resource", Object(&[&[need("resource", RESOURCE_CONTENTS)], ANNOTATED, META])),
        case("resource_link", RESOURCE).since(V2025_06_18),
    ],
});

pub const TOOL_OUTPUT: Fields = &[
    need("content", List(&CONTENT)),
    may("structuredContent", OBJECT).since(V2025_06_18).until(V2025_11_25),
    may("structuredContent", Any).since(V2026_07_28),
    may("isError", Boolean),
];

// Sampling

const SAMPLED_CONTENT: Shape = ByTag(&Tagged {
    tag: "type",
    default: None,
    cases: &[
        case("text", TEXT_CONTENT),
        case("image", MEDIA_CONTENT),
        case("audio", MEDIA_CONTENT).since(V2025_03_26),
        case("tool_use", Object(&[META, &[need("id", NAME), need("name", NAME), need("input", ARGUMENTS)]]))
            .since(V2025_11_25),
        case("tool_result", Object(&[META, TOOL_OUTPUT, &[need("toolUseId", NAME)]])).since(V2025_11_25),
    ],
});

pub const SAMPLING_MESSAGE: Fields = &[
    need("role", ROLE),
    need("content", SAMPLED_CONTENT).until(V2025_06_18),
    need("content", ByType(&[SAMPLED_CONTENT, List(&SAMPLED_CONTENT)])).since(V2025_11_25),
];

pub const MODEL_PREFERENCES: Shape = Object(&[&[
    may("hints", List(&Object(&[&[may("name", TEXT)]]))),
    may("costPriority", FRACTION),
    may("speedPriority", FRACTION),
    may("intelligencePriority", FRACTION),
]]);

// Elicitation

pub const FORM: Shape = Object(&[&[
    need("type", Choice(&["object"])),
    need("properties", Map(Text::Name, &FORM_FIELD)),
    may("required", List(&NAME)),
    may("$schema", DIALECT).since(V2025_11_25),
]]);

const FORM_FIELD: Shape = ByTag(&Tagged {
    tag: "type",
    default: None,
    cases: &[
        case("string", TEXT_FIELD),
        case("number", NUMBER_FIELD),
        case("integer", NUMBER_FIELD),
        case("boolean", Object(&[LABELLED, &[may("default", Boolean)]])),
        case("array", MULTIPLE_CHOICE_FIELD).since(V2025_11_25),
    ],
});

const LABELLED: Fields = &[may("title", TEXT), may("description", TEXT)];
const TITLED_OPTIONS: Shape = List(&Object(&[&[need("const", TEXT), need("title", TEXT)]]));

const TEXT_FIELD: Shape = Object(&[
    LABELLED,
    &[
        may("minLength", AMOUNT),
        may("maxLength", AMOUNT),
        may("format", Choice(&["email", "uri", "date", "date-time"])),
        may("enum", TEXTS),
        may("enumNames", TEXTS),
        may("oneOf", TITLED_OPTIONS).since(V2025_11_25),
        may("default", TEXT).since(V2025_11_25),
    ],
]);

const NUMBER_FIELD: Shape = Object(&[
    LABELLED,
    &[may("minimum", NUMBER), may("maximum", NUMBER), may("default", NUMBER).since(V2025_11_25)],
]);

const MULTIPLE_CHOICE_FIELD: Shape = Object(&[
    LABELLED,
    &[need("items", OPTIONS), may("minItems", AMOUNT), may("maxItems", AMOUNT), may("default", TEXTS)],
]);

const OPTIONS: Shape = ByKey(&[
    case("enum", Object(&[&[need("type", Choice(&["string"])), need("enum", TEXTS)]])),
    case("anyOf", Object(&[&[need("anyOf", TITLED_OPTIONS)]])),
]);

pub const FORM_ANSWERS: Fields = &[
    may("content", Map(Text::Name, &ByType(&[TEXT, NUMBER, Boolean]))).only(V2025_06_18),
    may("content", Map(Text::Name, &ByType(&[TEXT, NUMBER, Boolean, TEXTS]))).since(V2025_11_25),
];

// Tasks: in the core of 2025-11-25, and an extension since

pub const TASK_STATUS: Fields =
    &[need("status", Choice(&["working", "input_required", "completed", "failed", "cancelled"]))];

pub const TASK: Fields = &[
    need("taskId", NAME),
    may("statusMessage", TEXT),
    need("createdAt", TIMESTAMP),
    need("lastUpdatedAt", TIMESTAMP),
    need("ttl", ByType(&[AMOUNT, Null])).only(V2025_11_25),
    may("pollInterval", AMOUNT).only(V2025_11_25),
    need("ttlMs", ByType(&[AMOUNT, Null])).since(V2026_07_28),
    may("pollIntervalMs", AMOUNT).since(V2026_07_28),
];
