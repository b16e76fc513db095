//! What the reference client does with a server: list everything, and use each item once.

use protocol::Method;
use protocol::wire::code;

use super::rpc::{Answer, Link};
use super::{Agent, Failure, Reach};
use crate::prelude::*;

const MAX_PAGES: usize = 100;

impl Agent {
    /// A step that fails does not end the tour, but its failure is the outcome.
    pub(super) async fn tour(self: &Rc<Self>) -> Answer<()> {
        let mut outcomes = vec![self.open().await];
        let is_curious = self.habits.reach != Reach::Opens;
        let offers = |name| is_curious && self.is_offered(name);
        if offers("tools") {
            outcomes.push(self.use_tools().await);
        }
        if offers("resources") {
            outcomes.push(self.use_resources().await);
        }
        if is_curious && self.is_offered_skills() {
            outcomes.push(self.use_skills().await);
        }
        if offers("prompts") {
            outcomes.push(self.use_prompts(offers("completions")).await);
        }
        if is_curious && outcomes[0].is_ok() && !self.is_stateless() {
            outcomes.push(self.operate(Method::Ping, Value::Null).await.map(drop));
        }
        match &self.link {
            Link::Stdio(stdio) => stdio.close(self.habits.shutdown).await,
            Link::Http(http) => http.close(self).await,
        }
        outcomes.into_iter().collect()
    }

    fn to_use(&self, listed: Vec<Value>) -> Vec<Value> {
        if self.habits.reach == Reach::Uses { listed } else { Vec::new() }
    }

    async fn use_tools(self: &Rc<Self>) -> Answer<()> {
        let mut outcome = Ok(());
        for tool in self.to_use(self.list_tools().await?) {
            let params = json!({"name": tool["name"], "arguments": example(&tool["inputSchema"])});
            let result = self.operate(Method::CallTool, params).await;
            outcome = outcome.and(result.and_then(|result| check_output(&tool, &result)));
            if outcome.is_err() && self.habits.stops_at_failure {
                break;
            }
        }
        outcome
    }

    pub(super) async fn list_tools(self: &Rc<Self>) -> Answer<Vec<Value>> {
        let mut tools = self.list(Method::ListTools, "tools").await?;
        let mirrors = self.is_stateless() && matches!(self.link, Link::Http(_));
        tools.retain(|tool| !mirrors || has_valid_headers(&tool["inputSchema"]));
        let named = tools.iter().filter_map(|tool| Some((tool["name"].as_str()?.into(), tool.clone())));
        self.tools.replace(named.collect());
        Ok(tools)
    }

    async fn use_resources(self: &Rc<Self>) -> Answer<()> {
        let mut outcome = self.list(Method::ListResourceTemplates, "resourceTemplates").await.map(drop);
        let resources = self.list(Method::ListResources, "resources").await?;
        if self.is_stateless() && self.offered.borrow()["resources"]["subscribe"] == true {
            let uris: Vec<_> = resources.iter().map(|resource| &resource["uri"]).collect();
            self.listen_to(json!({"resourceSubscriptions": uris}));
        }
        for resource in self.to_use(resources) {
            let read = self.operate(Method::ReadResource, json!({"uri": resource["uri"]})).await;
            outcome = outcome.and(read.map(drop));
        }
        outcome
    }

    async fn use_skills(self: &Rc<Self>) -> Answer<()> {
        let mut outcome = Ok(());
        for skill in self.to_use(self.list(Method::ListSkills, "skills").await?) {
            outcome = outcome.and(self.load_skill(&skill).await);
        }
        outcome
    }

    async fn use_prompts(self: &Rc<Self>, completes: bool) -> Answer<()> {
        let mut outcome = Ok(());
        for prompt in self.to_use(self.list(Method::ListPrompts, "prompts").await?) {
            let mut chosen = json!({});
            let names =
                prompt["arguments"].as_array().into_iter().flatten().filter_map(|a| a["name"].as_str());
            for name in names {
                if completes {
                    let (of, argument) = (
                        json!({"type": "ref/prompt", "name": prompt["name"]}),
                        json!({"name": name, "value": ""}),
                    );
                    let params = json!({"ref": of, "argument": argument, "context": {"arguments": chosen}});
                    outcome = outcome.and(self.operate(Method::Complete, params).await.map(drop));
                }
                chosen[name] = "7".into();
            }
            let got =
                self.operate(Method::GetPrompt, json!({"name": prompt["name"], "arguments": chosen})).await;
            outcome = outcome.and(got.map(drop));
        }
        outcome
    }

    /// Starts again, once, if a cursor stops working.
    async fn list(self: &Rc<Self>, method: Method, key: &str) -> Answer<Vec<Value>> {
        match self.walk(method, key).await {
            Err(failure) if failure.code() == Some(code::INVALID_PARAMS) => {
                self.cache.forget(method);
                self.walk(method, key).await
            }
            walked => walked,
        }
    }

    async fn walk(self: &Rc<Self>, method: Method, key: &str) -> Answer<Vec<Value>> {
        let (mut items, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_PAGES {
            let page = self.operate(method, params).await?;
            items.extend(page[key].as_array().ok_or(Failure::Invalid)?.iter().cloned());
            match &page["nextCursor"] {
                Value::Null => break,
                cursor => params = json!({"cursor": cursor}),
            }
        }
        Ok(items)
    }
}

/// A value for a simple schema.
pub(super) fn example(schema: &Value) -> Value {
    if let Some(only) = schema.get("const") {
        return only.clone();
    }
    let fixed = [&schema["enum"][0], &schema["oneOf"][0]["const"], &schema["default"]];
    if let Some(value) = fixed.into_iter().find(|value| !value.is_null()) {
        return value.clone();
    }
    let properties = schema["properties"].as_object().into_iter().flatten();
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => properties.map(|(name, property)| (name.clone(), example(property))).collect(),
        Some("array") => json!([]),
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(1.into()),
        Some("boolean") => true.into(),
        Some("null") => Value::Null,
        _ => "x".into(),
    }
}

fn check_output(tool: &Value, result: &Value) -> Answer<()> {
    let Some(schema) = tool.get("outputSchema").filter(|_| result["isError"] != true) else { return Ok(()) };
    let validator = jsonschema::options().offline().build(schema).map_err(|_| Failure::Invalid)?;
    if validator.is_valid(&result["structuredContent"]) { Ok(()) } else { Err(Failure::Invalid) }
}

fn has_valid_headers(schema: &Value) -> bool {
    let mut names = Vec::new();
    let is_valid = collect_headers(schema, true, &mut names);
    is_valid && names.iter().collect::<std::collections::HashSet<_>>().len() == names.len()
}

/// `reachable` says whether only `properties` lead from the root to `schema`.
fn collect_headers(schema: &Value, reachable: bool, names: &mut Vec<String>) -> bool {
    if let Some(name) = schema.get("x-mcp-header") {
        let name = name.as_str().filter(|name| ::http::HeaderName::from_bytes(name.as_bytes()).is_ok());
        let kind = schema["type"].as_str().or(schema["type"][0].as_str());
        let Some(name) =
            name.filter(|_| reachable && kind.is_none_or(|k| ["string", "integer", "boolean"].contains(&k)))
        else {
            return false;
        };
        names.push(name.to_ascii_lowercase());
    }
    let mut properties = schema["properties"].as_object().into_iter().flatten();
    let listed = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    properties.all(|(_, property)| collect_headers(property, reachable, names))
        && listed.chain(schema.get("items")).all(|other| collect_headers(other, false, names))
}
