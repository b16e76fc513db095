//! Request ids and progress tokens, compared as JSON compares them: `7` is not `"7"`.

use std::fmt;

use serde_json::Value;

use crate::Json;

/// Above this, not every integer is an `f64`.
const MAX_EXACT_FLOAT: f64 = (1u64 << 53) as f64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Integer(i64),
    Text(Box<str>),
    Null,
    /// Any other value, as it was written: a fraction, a huge integer, a boolean, an array or an object.
    Other(Box<str>),
}

impl Id {
    /// Reads one JSON value.
    pub fn parse(json: &str) -> Self {
        if let Ok(integer) = json.parse() {
            return Self::Integer(integer);
        }
        match serde_json::from_str(json) {
            Ok(Value::String(text)) => Self::Text(text.into()),
            Ok(Value::Null) => Self::Null,
            Ok(Value::Number(number)) => match number.as_f64() {
                Some(float) if float.fract() == 0.0 && float.abs() < MAX_EXACT_FLOAT => {
                    Self::Integer(float as i64)
                }
                _ => Self::Other(json.into()),
            },
            _ => Self::Other(json.into()),
        }
    }

    /// The id or token that a member such as `requestId` holds.
    pub fn of(value: Json) -> Option<Self> {
        match (value.as_i64(), value.as_str()) {
            (Some(integer), _) => Some(Self::Integer(integer)),
            (_, Some(text)) => Some(Self::Text(text.into())),
            _ => value.exists().then(|| Self::parse(&value.to_value().to_string())),
        }
    }

    /// Whether it is a string or an integer, as MCP demands.
    pub fn is_lawful(&self) -> bool {
        match self {
            Self::Integer(_) | Self::Text(_) => true,
            Self::Null => false,
            Self::Other(json) => json.starts_with('"') || json.parse().is_ok_and(|n: f64| n.fract() == 0.0),
        }
    }

    /// Whether a careless peer could have made this out of `sent`: by changing its type, rounding it,
    /// cutting it to 32 bits or garbling its characters.
    pub fn is_mangled(&self, sent: &Self) -> bool {
        let ascii = |text: &str| text.trim().replace(|c: char| !c.is_ascii() || c == '?', "");
        match (self, sent) {
            (Self::Integer(got), Self::Integer(sent)) if *got as i32 == *sent as i32 => true,
            // A wrong encoding leaves plain ASCII alone.
            (Self::Text(got), Self::Text(sent)) if sent.is_ascii() && !got.is_ascii() => false,
            (Self::Text(got), Self::Text(sent)) => ascii(got).eq_ignore_ascii_case(&ascii(sent)),
            _ => self.as_number().is_some() && self.as_number() == sent.as_number(),
        }
    }

    /// Whether a peer that insists on an integer or a string could have made this out of an odd id such as
    /// `1.5`, `true` or `{}`: by rounding, saturating or printing it, or by falling back to a default.
    /// An integer that no double holds may be rounded too.
    pub fn may_be_coerced_from(&self, sent: &Self) -> bool {
        let json = match sent {
            Self::Other(json) => json,
            Self::Integer(integer) if (*integer as f64).abs() >= MAX_EXACT_FLOAT => {
                return self.as_number() == sent.as_number();
            }
            _ => return false,
        };
        let Some(got) = self.as_number() else {
            return !matches!(self, Self::Text(text) if !text.is_empty() && !text.eq_ignore_ascii_case(json));
        };
        let is_huge = |number: f64| number.abs() >= f64::from(i32::MAX);
        let is_near = |number: f64| (got - number).abs() < 1.0 || (is_huge(got) && is_huge(number));
        got.abs() <= 1.0 || json.trim_matches(['[', ']']).parse().is_ok_and(is_near)
    }

    fn as_number(&self) -> Option<f64> {
        match self {
            Self::Integer(integer) => Some(*integer as f64),
            Self::Text(text) | Self::Other(text) => text.parse().ok(),
            Self::Null => None,
        }
    }
}

impl From<i64> for Id {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<&str> for Id {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<&Id> for Value {
    fn from(id: &Id) -> Self {
        match id {
            Id::Integer(integer) => (*integer).into(),
            Id::Text(text) => (**text).into(),
            Id::Null => Value::Null,
            Id::Other(json) => serde_json::from_str(json).unwrap_or_default(),
        }
    }
}

impl serde::Serialize for Id {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Value::from(self).serialize(serializer)
    }
}

/// As JSON, cut short where it is long.
impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Other(json) => f.write_str(&crate::text::clip(json, 60)),
            _ => f.write_str(&crate::text::clip(&Value::from(self).to_string(), 60)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_json_values_are_equal_ids_however_they_are_spelled() {
        assert_eq!(Id::parse(r#""\u00e9""#), Id::from("é"));
        assert_eq!(Id::parse("7.0"), Id::from(7));
        assert_ne!(Id::parse(r#""7""#), Id::from(7));
        assert_ne!(Id::parse("9007199254740993"), Id::parse("9007199254740992"));
    }

    #[test]
    fn only_strings_and_integers_are_lawful() {
        for (json, lawful) in [("0", true), (r#""""#, true), ("1e30", true), ("1.5", false), ("null", false)]
        {
            assert_eq!(Id::parse(json).is_lawful(), lawful, "{json}");
        }
    }

    #[test]
    fn an_odd_id_explains_only_what_could_be_made_of_it() {
        for (odd, got, explained) in [
            ("2.5", "3", true),
            ("[7]", r#""7""#, true),
            ("true", r#""True""#, true),
            ("{}", "0", true),
            ("1e30", "9223372036854775807", true),
            ("2.5", "4", false),
            ("{}", r#""abc""#, false),
        ] {
            assert_eq!(Id::parse(got).may_be_coerced_from(&Id::parse(odd)), explained, "{got} from {odd}");
        }
    }

    #[test]
    fn a_mangled_id_is_traced_to_its_source() {
        assert!(Id::from(7).is_mangled(&Id::from("7")));
        assert!(Id::from(9007199254740992).is_mangled(&Id::from(9007199254740993)));
        assert!(Id::from(-1).is_mangled(&Id::from(9007199254740991)));
        assert!(Id::from("id-??").is_mangled(&Id::from("id-é")));
        assert!(Id::from("Ã©").is_mangled(&Id::from("é")));
        assert!(!Id::from("😀").is_mangled(&Id::from("")));
        assert!(!Id::from(8).is_mangled(&Id::from(7)));
    }
}
