//! Holding each tool's results to its `outputSchema`.

use values::{Fit, Schema};

use super::messages::{about, completed, listed};
use crate::common::prose::Prose;
use crate::prelude::*;

const MAX_SCHEMA_BYTES: usize = 16 << 20;
const MAX_COMPILED: usize = 64;

pub fn register(suite: &mut Suite) {
    let reads = Reads::Methods(&[Method::ListTools, Method::ToolsChanged, Method::CallTool]);
    suite
        .rule(tools::OUTPUT_CONFORMS, reads, OutputSchemas::default())
        .needs("a result from a tool with an outputSchema");
}

#[derive(Clone, Default)]
struct OutputSchemas {
    listed: FxHashMap<String, Listed>,
    bytes: usize,
    changes: u64,
    compiled: FxHashMap<String, Option<Rc<Schema>>>,
}

/// A tool's schema.
#[derive(Clone)]
struct Listed {
    text: String,
    digest: u64,
    /// The number of announced changes when it was last listed.
    changes: u64,
}

impl Rule for OutputSchemas {
    fn see(&mut self, m: &Seen, out: &mut Checks) {
        self.changes += u64::from(m.is(Method::ToolsChanged));
        listed(m).for_each(|(name, tool)| self.learn(name, tool.get("outputSchema")));
        let Some(tool) = completed(m).filter(|_| !m.result().get("isError").is_true()) else { return };
        let Some(is_current) = self.listed.get(tool).map(|it| it.changes == self.changes) else {
            return;
        };
        let structured = m.result().get("structuredContent");
        if !structured.exists() && Prose::of_result(m.result()).is_refusal() {
            let unflagged =
                about(tool, "returned what reads as an error, with no isError or structuredContent");
            let remedy = "set isError: true, or clients hold the result to the outputSchema and reject it";
            return out.fail(tools::OUTPUT_CONFORMS, unflagged.warn_only().remedy(remedy));
        }
        let flaw = match self.schema(tool) {
            _ if !structured.exists() => "has an outputSchema, but returned no structuredContent".into(),
            // The shape rule reports that.
            _ if !structured.is_object() && !m.revision.is_stateless() => return,
            Some(schema) if !structured.has_unread() => match schema.check(&structured.to_value()) {
                Fit::Fits => return out.pass(tools::OUTPUT_CONFORMS),
                Fit::Breaks(how) => format!("returned structuredContent that breaks its outputSchema: {how}"),
                Fit::Undecided => return,
            },
            _ => return,
        };
        // Since the list was said to have changed, the schema may have too.
        out.fail(
            tools::OUTPUT_CONFORMS,
            if is_current { about(tool, flaw) } else { about(tool, flaw).warn_only() },
        );
    }
}

impl OutputSchemas {
    fn learn(&mut self, tool: &str, schema: Json) {
        let digest = schema.digest();
        if let Some(known) = self.listed.get_mut(tool).filter(|known| known.digest == digest) {
            return known.changes = self.changes;
        }
        self.bytes -= self.listed.remove(tool).map_or(0, |old| tool.len() + old.text.len());
        self.compiled.remove(tool);
        let text = Some(schema)
            .filter(|schema| schema.is_object() && !schema.has_unread())
            .and_then(|schema| serde_json::to_string(&schema).ok());
        if let Some(text) = text.filter(|text| self.bytes + tool.len() + text.len() <= MAX_SCHEMA_BYTES) {
            self.bytes += tool.len() + text.len();
            self.listed.insert(tool.into(), Listed { text, digest, changes: self.changes });
        }
    }

    fn schema(&mut self, tool: &str) -> Option<Rc<Schema>> {
        if !self.compiled.contains_key(tool) {
            if self.compiled.len() == MAX_COMPILED {
                self.compiled.clear();
            }
            let schema = serde_json::from_str(&self.listed.get(tool)?.text).ok();
            self.compiled
                .insert(tool.into(), schema.and_then(|schema| Schema::new(&schema).ok()).map(Rc::new));
        }
        self.compiled.get(tool)?.clone()
    }
}
