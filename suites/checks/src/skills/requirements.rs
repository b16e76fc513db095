// The extension is written for 2026-07-28. SDKs serve it under earlier revisions too, where a breach only warns.
requirements! {
    page "https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx";

    /// Skill requests and results have the extension's types, with ttlMs and cacheScope on an entry or a
    /// list.
    SHAPE = "skills.shape", Must, Both, Any, ALL, "#skill-entries" until V2025_11_25 Should "#skill-entries";

    /// The extension's settings are an object, directoryRead is a boolean, and resources are declared too.
    DECLARATION = "skills.declaration", Must, Server, Any, ALL, "#capability-negotiation"
        until V2025_11_25 Should "#capability-negotiation";

    /// A server that declares the extension answers skills/list.
    LIST_ANSWERED = "skills.list-answered", Must, Server, Any, ALL, "#listing-skills"
        until V2025_11_25 Should "#listing-skills";

    /// skills/get returns the entry of each skill that is listed.
    GET_ANSWERED = "skills.get-answered", Must, Server, Any, ALL, "#getting-a-skill"
        until V2025_11_25 Should "#getting-a-skill";

    /// skills/get for a URI that is not a skill gets error -32602.
    GET_UNKNOWN_CODE = "skills.get-unknown-code", Must, Server, Any, ALL, "#getting-a-skill"
        until V2025_11_25 Should "#getting-a-skill";

    /// A skill's URI ends in its name, and then /SKILL.md.
    URI_NAMES_SKILL = "skills.uri-names-skill", Must, Server, Any, ALL, "#resource-mapping"
        until V2025_11_25 Should "#resource-mapping";

    /// A skill:// URI has a plain name for its authority, and valid path segments.
    URI_SYNTAX = "skills.uri-syntax", Should, Server, Any, ALL, "#resource-mapping";

    /// Skills have the scheme skill://.
    URI_SCHEME = "skills.uri-scheme", Should, Server, Any, ALL, "#resource-mapping",
        because("the same section allows any scheme that is native to the server");

    /// A name has 1 to 64 lower-case letters, digits and single hyphens, with no hyphen at either end.
    NAME_FORMAT = "skills.name-format", Must, Server, Any, ALL, "#resource-mapping"
        until V2025_11_25 Should "#resource-mapping";

    /// No two listed skills have the same name.
    NAME_UNIQUE = "skills.name-unique", Should, Server, Any, ALL, "#names";

    /// A description has 1 to 1,024 characters, and compatibility 1 to 500. Metadata that is not text, or
    /// under a reserved key, only warns.
    FRONTMATTER_FIELDS = "skills.frontmatter-fields", Must, Server, Any, ALL, "#skill-format"
        until V2025_11_25 Should "#skill-format";

    /// SKILL.md begins with YAML frontmatter.
    FRONTMATTER_PRESENT = "skills.frontmatter-present", Must, Server, Any, ALL, "#skill-format"
        until V2025_11_25 Should "#skill-format";

    /// An entry's frontmatter is that of its SKILL.md, field for field.
    FRONTMATTER_MATCHES = "skills.frontmatter-matches", Must, Server, Any, ALL, "#frontmatter"
        until V2025_11_25 Should "#frontmatter";

    /// An entry lists each file of its skill once, SKILL.md among them, and none from outside its directory.
    MANIFEST_COMPLETE = "skills.manifest-complete", Must, Server, Any, ALL, "#resources"
        until V2025_11_25 Should "#resources";

    /// A digest is sha256: and 64 lower-case hexadecimal digits.
    DIGEST_FORMAT = "skills.digest-format", Must, Server, Any, ALL, "#integrity-and-verification"
        until V2025_11_25 Should "#integrity-and-verification";

    /// A skill has at most 512 files and 16 MiB.
    WITHIN_LIMITS = "skills.within-limits", Should, Server, Any, ALL, "#limits";

    /// resources/read returns each file that an entry lists.
    FILES_READABLE = "skills.files-readable", Must, Server, Any, ALL, "#resources"
        until V2025_11_25 Should "#resources";

    /// Each file has the size and the digest that its entry gives.
    CONTENT_MATCHES = "skills.content-matches", Must, Server, Any, ALL, "#resources"
        until V2025_11_25 Should "#resources";

    /// As a resource, SKILL.md is text/markdown, and has the name and the description of its frontmatter.
    RESOURCE_METADATA = "skills.resource-metadata", Should, Server, Any, ALL, "#resource-metadata";

    /// Frontmatter fields in a resource's _meta have the prefix io.modelcontextprotocol.skills/.
    META_PREFIX = "skills.meta-prefix", Should, Server, Any, ALL, "#resource-metadata",
        because("a key does not show whether it stands for a frontmatter field");

    /// The files that SKILL.md links to are in its entry, as a host reads no others.
    LINKS_RESOLVE = "skills.links-resolve", Advice, Server, Any, ALL, "#relative-references";

    /// With directoryRead declared, resources/directory/read answers for each directory of a skill.
    DIRECTORY_ANSWERED = "skills.directory-answered", Must, Server, Any, ALL, "#reading-directories"
        until V2025_11_25 Should "#reading-directories";

    /// A directory lists each of its direct children and nothing deeper, a subdirectory as inode/directory.
    DIRECTORY_CHILDREN = "skills.directory-children", Must, Server, Any, ALL, "#reading-directories"
        until V2025_11_25 Should "#reading-directories";

    /// resources/directory/read for a URI that is not a directory gets error -32602.
    DIRECTORY_UNKNOWN_CODE = "skills.directory-unknown-code", Must, Server, Any, ALL, "#error-handling"
        until V2025_11_25 Should "#error-handling";

    /// A client uses the extension's methods only as far as the server declares them.
    CLIENT_DECLARED_ONLY = "skills.client-declared-only", Must, Client, Any, ALL, "#capability-negotiation",
        same_as("capability.negotiated-only");

    /// A host does not use a file whose digest is not that of its entry.
    CLIENT_VERIFIES_DIGEST = "skills.client-verifies-digest", Must, Client, Any, ALL, "#verification-on-read"
        until V2025_11_25 Should "#verification-on-read";

    /// A host does not use a file whose size is not that of its entry.
    CLIENT_VERIFIES_SIZE = "skills.client-verifies-size", Must, Client, Any, ALL, "#verification-on-read"
        until V2025_11_25 Should "#verification-on-read";

    /// A host does not load a skill whose frontmatter is not that of its entry.
    CLIENT_VERIFIES_FRONTMATTER = "skills.client-verifies-frontmatter", Must, Client, Any, ALL,
        "#frontmatter-verification" until V2025_11_25 Should "#frontmatter-verification";

    /// While it acts on a skill, a host reads no file of it that the entry does not list.
    CLIENT_LISTED_ONLY = "skills.client-listed-only", Must, Client, Any, ALL,
        "#the-acting-window-and-the-held-entry"
        until V2025_11_25 Should "#the-acting-window-and-the-held-entry";

    /// A host fetches no file of a skill before it is needed. It only warns, as a driver may have asked for
    /// the file.
    CLIENT_NO_PREFETCH = "skills.client-no-prefetch", Must, Client, Any, ALL, "#lazy-retrieval"
        until V2025_11_25 Should "#lazy-retrieval";

    /// A host treats a skill as untrusted, keeps its origin with it, and asks before it runs code or grants
    /// tools.
    CLIENT_UNTRUSTED = "skills.client-untrusted", Must, Client, Any, ALL, "#security-considerations",
        NOT_ON_THE_WIRE;
}
