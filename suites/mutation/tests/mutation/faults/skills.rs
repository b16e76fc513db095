use protocol::model::SKILLS_EXTENSION;
use reference::client::intercept::habits;
use reference::skills::{STEPS, TEA, WASHING_UP, file_entry};

use super::apps::{extended, on_item};
use super::prelude::*;

pub const FRONTMATTER: &str = "---\nname: washing-up\ndescription: Washes the pot.\nlicense: MIT\n---\n";

/// Edits the entry of the skill at `uri`, wherever it is returned.
pub fn on_entry(uri: &'static str, edit: impl Fn(&mut Value) + Clone + 'static) -> impl Interceptor {
    on_item(Method::ListSkills, "skills", ("uri", uri), edit.clone()).and(on_result(
        Method::GetSkill,
        move |result| {
            if result["skill"]["uri"] == uri {
                edit(&mut result["skill"]);
            }
        },
    ))
}

pub fn on_file(uri: &'static str, edit: impl FnMut(&mut Value) + 'static) -> impl Interceptor {
    on_item(Method::ReadResource, "contents", ("uri", uri), edit)
}

/// Gives a skill another SKILL.md, with the right size and digest.
pub fn with_text(text: impl Into<String>) -> impl Interceptor {
    let text = text.into();
    let file = file_entry(WASHING_UP, text.as_bytes());
    on_entry(WASHING_UP, move |entry| entry["resources"][0] = file.clone())
        .and(on_file(WASHING_UP, move |contents| contents["text"] = text.as_str().into()))
}

/// Sets a field in the entry, and in SKILL.md too.
pub fn with_field(name: &'static str, value: Value) -> impl Interceptor {
    let kept = FRONTMATTER.lines().filter(|line| *line != "---" && !line.starts_with(name));
    with_text(format!("---\n{name}: {value}\n{}\n---\n", kept.collect::<Vec<_>>().join("\n")))
        .and(on_entry(WASHING_UP, move |entry| entry["frontmatter"][name] = value.clone()))
}

/// Serves the files and directories at `from` under `to`.
pub fn moved(from: &'static str, to: &'static str) -> impl Interceptor {
    let swap = |message: &mut Value, from, to| {
        *message = serde_json::from_str(&message.to_string().replace(from, to)).expect("it is still JSON");
    };
    on_incoming(move |message, _| {
        message.pointer_mut("/params/uri").into_iter().for_each(|uri| swap(uri, to, from))
    })
    .and(on_outgoing(move |message, _| {
        message.get_mut("result").into_iter().for_each(|result| swap(result, from, to))
    }))
}

pub fn on_children(mut edit: impl FnMut(&mut Vec<Value>) + 'static) -> impl Interceptor {
    on_result(Method::ReadDirectory, move |page| {
        page["resources"].as_array_mut().into_iter().for_each(&mut edit)
    })
}

fn refusing(method: Method) -> impl Interceptor {
    on_request(method, |_, wire| wire.reply_error(code::METHOD_NOT_FOUND, "Method not found"))
}

pub fn register(faults: &mut Mutants) {
    methods(faults);
    entries(faults);
    files(faults);
    directories(faults);
    clients(faults);
}

fn methods(faults: &mut Mutants) {
    use skills::*;
    extended(faults, SHAPE, || on_entry(WASHING_UP, |entry| remove(entry, "resources")));
    extended(faults, SHAPE, || on_result(Method::GetSkill, |result| remove(result, "ttlMs")))
        .named("no-caching-hints");
    extended(faults, DECLARATION, || {
        on_capabilities(|it| it["extensions"][SKILLS_EXTENSION]["directoryRead"] = "yes".into())
    });
    extended(faults, LIST_ANSWERED, || refusing(Method::ListSkills));
    extended(faults, LIST_ANSWERED, || refusing(Method::ListSkills))
        .config(Config { revisions: Revisions::HANDSHAKE, ..Config::with_extensions() })
        .on(LEGACY)
        .named("before-its-revision");
    extended(faults, GET_ANSWERED, || refusing(Method::GetSkill));
    extended(faults, GET_ANSWERED, || {
        on_result(Method::GetSkill, |result| result["skill"]["frontmatter"]["license"] = "ISC".into())
    })
    .named("unlike-the-list")
    .only_warns();
    extended(faults, GET_UNKNOWN_CODE, || {
        on_error(Method::GetSkill, |error, _| error["code"] = code::INTERNAL_ERROR.into())
    });
    extended(faults, pagination::CURSOR_ADVANCES, || {
        on_result(Method::ListSkills, |page| page["nextCursor"] = "c2tpbGxzQDA".into())
    })
    .named("skills");
}

fn entries(faults: &mut Mutants) {
    use skills::*;
    extended(faults, URI_NAMES_SKILL, || with_field("name", json!("washing")));
    extended(faults, URI_SYNTAX, || moved("skill://kitchen", "skill://cook@kitchen"));
    extended(faults, NAME_FORMAT, || {
        with_field("name", json!("Washing_Up")).and(moved("kitchen/washing-up", "kitchen/Washing_Up"))
    });
    extended(faults, NAME_UNIQUE, || {
        with_field("name", json!("iced")).and(moved("kitchen/washing-up", "kitchen/iced"))
    });
    extended(faults, FRONTMATTER_FIELDS, || with_field("description", "word ".repeat(300).into()));
    extended(faults, FRONTMATTER_FIELDS, || with_field("metadata", json!({"version": 2})))
        .named("metadata")
        .only_warns();
    let adding = |uri: &'static str| {
        move || {
            on_entry(WASHING_UP, move |entry| {
                entry["resources"] = json!([entry["resources"][0], file_entry(uri, b"")])
            })
        }
    };
    let leaving_out = |uri: &'static str| {
        move || {
            on_entry(TEA, move |entry| {
                entry["resources"]
                    .as_array_mut()
                    .into_iter()
                    .for_each(|all| all.retain(|it| it["uri"] != uri))
            })
        }
    };
    extended(faults, MANIFEST_COMPLETE, leaving_out(TEA));
    extended(faults, MANIFEST_COMPLETE, leaving_out("skill://tea/leaf.bin")).named("seen-in-its-directory");
    extended(faults, MANIFEST_COMPLETE, leaving_out("skill://tea/iced/SKILL.md")).named("nested");
    extended(faults, MANIFEST_COMPLETE, adding(STEPS)).named("outside");
    extended(faults, MANIFEST_COMPLETE, adding(WASHING_UP)).named("twice");
    extended(faults, DIGEST_FORMAT, || {
        on_entry(WASHING_UP, |entry| {
            let digest = &mut entry["resources"][0]["digest"];
            *digest = digest.as_str().unwrap_or_default().trim_start_matches("sha256:").into();
        })
    });
    extended(faults, WITHIN_LIMITS, || {
        on_entry(TEA, |entry| entry["resources"][2]["size"] = (17 << 20).into())
    });
}

fn files(faults: &mut Mutants) {
    use skills::*;
    extended(faults, FILES_READABLE, || {
        on_request(Method::ReadResource, |request, wire| {
            (request["params"]["uri"] == STEPS).then(|| wire.reply_error(code::INVALID_PARAMS, "Not found"))
        })
    });
    extended(faults, CONTENT_MATCHES, || on_file(STEPS, |file| file["text"] = "Boil the Water.\n".into()));
    extended(faults, CONTENT_MATCHES, || {
        on_entry(TEA, |entry| {
            entry["resources"][0]["size"] = entry["resources"][0]["size"].as_u64().map(|it| it - 2).into()
        })
    })
    .named("size-in-characters");
    extended(faults, FRONTMATTER_PRESENT, || with_text("# Washing up\n"));
    extended(faults, FRONTMATTER_PRESENT, || with_text(FRONTMATTER.replace("Washes", "Use when: washing")))
        .named("not-yaml");
    extended(faults, FRONTMATTER_MATCHES, || {
        on_entry(WASHING_UP, |entry| remove(&mut entry["frontmatter"], "license"))
    });
    extended(faults, RESOURCE_METADATA, || {
        on_file(WASHING_UP, |file| file["mimeType"] = "text/plain".into())
    });
    extended(faults, RESOURCE_METADATA, || {
        on_item(Method::ListResources, "resources", ("uri", TEA), |it| it["name"] = "SKILL.md".into())
    })
    .named("listed");
    extended(faults, LINKS_RESOLVE, || with_text(format!("{FRONTMATTER}See [soap](references/soap.md).\n")));
}

fn directories(faults: &mut Mutants) {
    use skills::*;
    extended(faults, DIRECTORY_ANSWERED, || refusing(Method::ReadDirectory));
    extended(faults, DIRECTORY_CHILDREN, || {
        on_children(|all| all.retain(|it| it["mimeType"] != "inode/directory"))
    });
    extended(faults, DIRECTORY_CHILDREN, || {
        on_children(|all| all.iter_mut().for_each(|it| remove(it, "mimeType")))
    })
    .named("untyped");
    extended(faults, DIRECTORY_CHILDREN, || {
        on_children(|all| all.push(json!({"uri": STEPS, "name": "steps.md"})))
    })
    .named("recursive");
    extended(faults, DIRECTORY_UNKNOWN_CODE, || {
        on_response(Method::ReadDirectory, |response, wire| {
            response.get("error").map(|_| wire.reply(json!({"resources": []})))
        })
    });
}

fn clients(faults: &mut Mutants) {
    use skills::*;
    faults.client(CLIENT_VERIFIES_DIGEST, || habits(|it| it.skills.verifies_digest = false));
    faults.client(CLIENT_VERIFIES_SIZE, || habits(|it| it.skills.verifies_size = false));
    faults.client(CLIENT_VERIFIES_FRONTMATTER, || habits(|it| it.skills.verifies_frontmatter = false));
    faults.client(CLIENT_LISTED_ONLY, || habits(|it| it.skills.reads_listed_only = false));
    faults.client(CLIENT_NO_PREFETCH, || habits(|it| it.skills.prefetches = true)).only_warns();
    faults
        .client(SHAPE, || {
            reference::client::intercept::sending_of(Method::ListSkills, |request, agent| {
                let mut get = agent.request(Method::GetSkill, json!({"name": "brewing"}));
                get["params"]["_meta"] = request["params"]["_meta"].clone();
                agent.send(get);
            })
        })
        .via("load-a-skill");
}
