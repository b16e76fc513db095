//! Who can act on a check.

use serde::{Deserialize, Serialize};

use crate::Role;

/// Who can act on a check, in the order of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    /// The user's own code: tools, resources, prompts and start-up.
    Application,
    /// Whether hosts take the server.
    Host,
    /// What an SDK usually takes care of.
    #[default]
    Protocol,
}

/// Clauses of the specification about what a server's author writes, and an SDK only passes on.
pub const OWN_CLAUSES: &[&str] = &[
    "elicitation.form-no-links",
    "elicitation.no-secrets-in-form",
    "elicitation.no-secrets-in-form-legacy",
    "elicitation.schema-flat",
    "elicitation.url-https",
    "elicitation.url-no-user-secrets",
    "elicitation.url-valid",
    "http.bind-loopback",
    "logging.no-sensitive-data",
    "meta.schema-valid",
    "progress.increases",
    "prompts.audio-encoding",
    "prompts.embedded-resource-fields",
    "prompts.image-encoding",
    "prompts.listed-gettable",
    "prompts.name-unique",
    "prompts.shape",
    "resources.binary-encoded",
    "resources.last-modified-format",
    "resources.listed-readable",
    "resources.no-path-traversal",
    "resources.shape",
    "resources.template-syntax",
    "resources.uri-syntax",
    "resources.uri-syntax-legacy",
    "robustness.boundary-arguments",
    "robustness.no-orphans",
    "roots.server-stays-inside",
    "stdio.stdout-clean",
    "tools.content-base64",
    "tools.content-mime-type",
    "tools.content-uri",
    "tools.embedded-needs-resources",
    "tools.execution-error-in-result",
    "tools.header-name-token",
    "tools.header-name-unique",
    "tools.header-not-sensitive",
    "tools.header-primitive-type",
    "tools.header-reachable",
    "tools.input-schema-valid",
    "tools.input-schema-valid-legacy",
    "tools.name-charset",
    "tools.name-length",
    "tools.name-unique",
    "tools.name-unique-legacy",
    "tools.output-conforms",
    "tools.output-schema-valid",
    "tools.output-schema-valid-legacy",
    "tools.shape",
    "tools.structured-text-fallback",
    "tools.validate-inputs",
];

/// Views and skills are the author's work, but for these clauses about the methods that serve them.
pub const SDK_CLAUSES: &[&str] = &[
    "skills.declaration",
    "skills.directory-answered",
    "skills.directory-children",
    "skills.directory-unknown-code",
    "skills.get-unknown-code",
    "skills.list-answered",
    "skills.resource-metadata",
];

impl Layer {
    /// The layer of a built-in check. The id is enough, so that a report from before there were layers has them too.
    #[doc(hidden)]
    pub fn of(id: &str, role: Role) -> Self {
        match id.split_once('.').map_or(id, |(area, _)| area) {
            "host" => Self::Host,
            "app" | "advice" | "bench" | "in-process" => Self::Application,
            "apps" | "skills" if role == Role::Server && !SDK_CLAUSES.contains(&id) => Self::Application,
            _ if role == Role::Server && OWN_CLAUSES.contains(&id) => Self::Application,
            _ => Self::Protocol,
        }
    }
}
