//! The official extensions, by their keys under `capabilities.extensions`.

pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";
pub const SKILLS_EXTENSION: &str = "io.modelcontextprotocol/skills";
pub const CREDENTIALS_EXTENSION: &str = "io.modelcontextprotocol/oauth-client-credentials";
pub const ENTERPRISE_EXTENSION: &str = "io.modelcontextprotocol/enterprise-managed-authorization";

/// The type of a view of MCP Apps.
pub const VIEW_TYPE: &str = "text/html;profile=mcp-app";
/// The type of a directory of a skill.
pub const DIRECTORY_TYPE: &str = "inode/directory";

/// Whether we know every message that the extension `id` defines.
pub fn is_known_extension(id: &str) -> bool {
    [TASKS_EXTENSION, APPS_EXTENSION, SKILLS_EXTENSION, CREDENTIALS_EXTENSION, ENTERPRISE_EXTENSION]
        .contains(&id)
}
