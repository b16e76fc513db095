//! `Mcp-Param-*`: the arguments that a tool asks to have mirrored in headers.

use protocol::http::mirror::{self, Param};
use protocol::json::Document;
use values::Values;

use super::mirrored::{expect_invalid, expect_mismatch, expect_no_mismatch, raw_forms};
use crate::common::http::*;
use crate::common::survey::Survey;

pub fn register(suite: &mut Suite) {
    let encodings = [http::HEADER_VALUE_DECODED, http::HEADER_INVALID_CHARS];
    suite.server(http::PARAM_VALIDATED, param_header_wrong_or_missing).also(encodings);
    suite.server(http::PARAM_NOT_EXPECTED, param_absent_or_null);
    suite.server(http::PARAM_NUMERIC_COMPARE, param_as_another_numeral);
}

/// A mirrored parameter, with a value that its schema allows.
struct Mirrored<'a> {
    tool: &'a Tool,
    param: Param,
    value: Value,
}

impl<'a> Mirrored<'a> {
    fn all(survey: &'a Survey) -> Verdict<Vec<Self>> {
        let of_tool = |tool: &'a Tool| {
            let schema = &tool.listing["inputSchema"];
            Param::all_in(Document::from(schema).root()).into_iter().filter_map(move |param| {
                let own = param.path.iter().fold(schema, |schema, key| &schema["properties"][key]);
                let given = Some(param.path.iter().fold(&tool.arguments, |value, key| &value[key]).clone());
                let value = given
                    .filter(|v| !v.is_null())
                    .or_else(|| Some(Values::new(own).ok()?.plain().clone()))?;
                (value.is_string() || value.is_i64() || value.is_boolean()).then_some(Self {
                    tool,
                    param,
                    value,
                })
            })
        };
        let all: Vec<_> = survey.quick().flat_map(of_tool).take(8).collect();
        if all.is_empty() { Err(survey.lacks("marks a parameter with x-mcp-header")) } else { Ok(all) }
    }

    /// A call with this value for the parameter, or without it.
    fn call<'p>(&self, s: &'p Peer, value: Option<Value>) -> Request<'p> {
        let mut arguments = self.tool.arguments.clone();
        let holder = self.param.path.split_last().and_then(|(last, parents)| {
            let holder = parents.iter().try_fold(&mut arguments, |value, key| {
                Some(value.as_object_mut()?.entry(key).or_insert(json!({})))
            });
            Some((holder?.as_object_mut()?, last))
        });
        if let Some((holder, key)) = holder {
            holder.remove(key);
            holder.extend(value.map(|value| (key.clone(), value)));
        }
        self.tool.call_with(s, arguments).unlawful()
    }

    async fn under(&self, s: &Peer, value: Value, header: impl Into<Vec<u8>>) -> Verdict<Reply> {
        self.call(s, Some(value)).header(&self.param.header, header.into()).send().await
    }
}

async fn param_header_wrong_or_missing(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    for mirrored in Mirrored::all(&survey)? {
        let (name, value) = (&mirrored.param.header, || mirrored.value.clone());
        let other = match value() {
            Value::Bool(flag) => (!flag).to_string(),
            Value::Number(number) => (number.as_i64().unwrap_or_default() ^ 1).to_string(),
            _ => "caliper-other".into(),
        };
        expect_mismatch(
            &mirrored.under(s, value(), other).await?,
            &format!("a call with another value in {name}"),
        )?;
        let reply = mirrored.call(s, Some(value())).without_header(name).send().await?;
        expect_mismatch(&reply, &format!("a call with the argument but without {name}"))?;
        if value().is_string() {
            encodings(s, &mirrored).await?;
        }
    }
    Ok(())
}

async fn encodings(s: &Server, mirrored: &Mirrored<'_>) -> Verdict {
    let name = &mirrored.param.header;
    for text in ["é", " padded ", "=?base64?literal?=", "=?base64?SGk=", "SGk="] {
        let reply = mirrored.under(s, text.into(), mirror::encode(text)).await?;
        s.record(
            http::HEADER_VALUE_DECODED,
            expect_no_mismatch(&reply, &format!("{text:?} as `{name}: {}`", mirror::encode(text))),
        )?;
    }
    for (encoding, bytes) in raw_forms("é") {
        let reply = mirrored.under(s, "é".into(), bytes).await?;
        // Our value may break the schema too, and no order is given for the two checks.
        let is_refused = reply.is_refusal() || reply.result().get("isError").is_true();
        let verdict = expect_invalid(&reply, &format!("{name} with raw {encoding} bytes"));
        s.record(http::HEADER_INVALID_CHARS, warn_only_if(is_refused, verdict))?;
    }
    Ok(())
}

async fn param_absent_or_null(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    for mirrored in Mirrored::all(&survey)? {
        for (what, value) in [("absent", None), ("null", Some(Value::Null))] {
            let reply = mirrored.call(s, value).send().await?;
            expect_no_mismatch(
                &reply,
                &format!("a call without {}, whose argument is {what},", mirrored.param.header),
            )?;
        }
    }
    Ok(())
}

async fn param_as_another_numeral(s: &Server) -> Verdict {
    let survey = survey::of(s).await?;
    let all = Mirrored::all(&survey)?;
    let Some((mirrored, number)) = all.iter().find_map(|mirrored| Some((mirrored, mirrored.value.as_i64()?)))
    else {
        return Err(survey.lacks("marks an integer with x-mcp-header"));
    };
    for (in_body, in_header) in
        [(json!(number as f64), number.to_string()), (json!(number), format!("{number}.0"))]
    {
        let what = format!("{in_body} in the body with {in_header} in {}", mirrored.param.header);
        expect_no_mismatch(&mirrored.under(s, in_body, in_header).await?, &what)?;
    }
    Ok(())
}
