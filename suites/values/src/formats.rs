//! Whether text has the format that its place demands. A flaw completes "the value …".

use base64::engine::{DecodePaddingMode, Engine, GeneralPurposeConfig};
use iri_string::template::UriTemplateString;
use iri_string::types::{IriQueryStr, IriStr, UriReferenceStr, UriStr};
use jiff::civil::{Date, Time};

/// What browsers' `atob` takes: padding is optional, and white space is passed over.
const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
    .with_decode_padding_mode(DecodePaddingMode::Indifferent)
    .with_decode_allow_trailing_bits(true);

/// Decodes it piece by piece, with vector instructions, into a buffer that stays in the cache.
fn is_base64(text: &[u8]) -> bool {
    const PIECE: usize = 4096;
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    let engine = base64::engine::Simd::standard(LENIENT);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let engine = base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT);
    let (mut buffer, mut pieces) = ([0; PIECE], text.chunks(PIECE));
    let last = pieces.next_back().unwrap_or_default();
    // Padding would make a piece come out short.
    pieces.all(|piece| engine.decode_slice(piece, &mut buffer) == Ok(PIECE / 4 * 3))
        && engine.decode_slice(last, &mut buffer).is_ok()
}

pub fn base64_flaw(text: &str) -> Option<&'static str> {
    (!is_base64(text.as_bytes())).then_some(())?;
    let packed: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    (!is_base64(&packed)).then_some(())?;
    let is_url_safe = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_=".contains(byte);
    Some(if text.starts_with("data:") {
        "is a data: URL, not bare Base64"
    } else if packed.iter().all(is_url_safe) && text.contains(['-', '_']) {
        "is not Base64: it has the - or _ of the URL-safe alphabet"
    } else {
        "is not Base64"
    })
}

/// By RFC 3986, which repairs nothing.
pub fn uri_flaw(text: &str) -> Option<&'static str> {
    UriStr::new(text).err()?;
    Some(if has_malformed_scheme(text) {
        "has a scheme that is not a letter followed by letters, digits, +, - or ."
    } else if UriReferenceStr::new(text).is_ok() {
        "has no scheme"
    } else if text.contains(' ') {
        "has a space that is not percent-encoded"
    } else if IriStr::new(text).is_ok() {
        "has characters outside ASCII that are not percent-encoded"
    } else {
        "does not follow RFC 3986"
    })
}

/// Whether `text` begins with a scheme of RFC 3986, whatever follows.
pub fn has_scheme(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, _)| UriStr::new(&format!("{scheme}:")).is_ok())
}

/// Whether something is plainly meant as a scheme, and is none: `my_notes://1`.
pub fn has_malformed_scheme(text: &str) -> bool {
    !has_scheme(text) && text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('/'))
}

/// By RFC 6570. Its literals may hold what the query of an IRI may, and expansion percent-encodes that.
/// iri-string takes only ASCII, and can panic on the rest, so the encoding is done first.
pub fn uri_template(text: &str) -> Option<UriTemplateString> {
    let (mut ascii, mut in_expression) = (String::new(), false);
    for character in text.chars() {
        in_expression = character == '{' || (in_expression && character != '}');
        match character {
            _ if character.is_ascii() => ascii.push(character),
            _ if in_expression => return None,
            _ => ascii += &IriQueryStr::new(&character.to_string()).ok()?.encode_to_uri().to_string(),
        }
    }
    ascii.try_into().ok()
}

/// Parameters are passed over: the `mime` crate refuses white space around them that RFC 9110 allows.
pub fn is_mime_type(text: &str) -> bool {
    let essence = text.split(';').next().unwrap_or_default().trim_end();
    essence.parse::<mime::Mime>().is_ok_and(|mime| !mime.subtype().as_str().is_empty())
}

/// An ISO 8601 date, with or without a time.
pub fn is_date(text: &str) -> bool {
    is_day(text) || is_timestamp(text)
}

/// An ISO 8601 date and time, with or without an offset. RFC 3339 allows a space between them.
pub fn is_timestamp(text: &str) -> bool {
    let Some((day, time)) = text.split_once(['T', 't', ' ']) else { return false };
    // jiff would take the name of a zone in brackets, which ISO 8601 lacks, and no Z after a time of day.
    let time = time.strip_suffix(['Z', 'z']).map_or_else(|| time.into(), |time| format!("{time}+00"));
    is_day(day) && !time.contains('[') && format!("T{time}").parse::<Time>().is_ok()
}

/// A day of a month, of a week or of a year, in the extended or the basic format.
fn is_day(text: &str) -> bool {
    const FORMATS: [(&str, usize); 4] = [("%G-W%V-%u", 10), ("%GW%V%u", 8), ("%Y-%j", 8), ("%Y%j", 7)];
    let is_in = |(format, length)| text.len() == length && Date::strptime(format, text).is_ok();
    (!text.contains(['T', 't', ' ', '[']) && text.parse::<Date>().is_ok()) || FORMATS.into_iter().any(is_in)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base64_may_be_wrapped_or_unpadded() {
        for text in ["", "aGk=", "aGk", "aG\r\nk=", "+/+/"] {
            assert_eq!(base64_flaw(text), None, "{text}");
        }
        for text in ["-_-_", "data:image/png;base64,aGk=", "b'aGk='", "a", "aGk=aGk="] {
            assert!(base64_flaw(text).is_some(), "{text}");
        }
    }

    #[test]
    fn base64_is_judged_alike_wherever_a_piece_ends() {
        for length in [4088, 4092, 4096, 8188] {
            let flaw = |end: &str| base64_flaw(&("A".repeat(length) + end));
            assert!(["", "aGk=", "aGk", "aGkh\naA=="].into_iter().all(|end| flaw(end).is_none()), "{length}");
            assert!(
                ["aGk=aGk=", "a", "aG!haGkh", "aGkh="].into_iter().all(|end| flaw(end).is_some()),
                "{length}"
            );
        }
    }

    #[test]
    fn a_uri_needs_a_scheme_and_its_own_alphabet() {
        for text in ["a:", "file:///a%20b", "urn:x:y#z", "note://Any_Host/x?q"] {
            assert_eq!(uri_flaw(text), None, "{text}");
        }
        for text in ["", "/a/b", "file:///a b", "note://é", "note://a/{b}"] {
            assert!(uri_flaw(text).is_some(), "{text}");
        }
    }

    #[test]
    fn a_scheme_is_judged_apart_from_the_rest() {
        assert!(["my_notes://1", "9p://a", "://a"].into_iter().all(has_malformed_scheme));
        assert!(!["notes://a b", "/a?b=c://d", "a b", "a+b.c:d"].into_iter().any(has_malformed_scheme));
    }

    #[test]
    fn only_the_literals_of_a_template_may_go_beyond_ascii() {
        assert_eq!(uri_template("note://é/{a}/😀").unwrap(), "note://%C3%A9/{a}/%F0%9F%98%80");
        assert!(["note://{é}", "note://\u{85}/{a}"].into_iter().all(|text| uri_template(text).is_none()));
    }

    #[test]
    fn a_percent_sign_in_a_template_needs_two_hex_digits() {
        assert!(["a%20{b}", "{a}%C3%A9", "%20日本{a}"].into_iter().all(|text| uri_template(text).is_some()));
        assert!(["100%日本{a}", "%eé", "a%", "%2"].into_iter().all(|text| uri_template(text).is_none()));
    }

    #[test]
    fn a_mime_type_has_two_parts() {
        assert!(
            ["image/png", "text/plain ; charset=utf-8", "application/ld+json"].into_iter().all(is_mime_type)
        );
        assert!(!["png", "image/", "", "/png"].into_iter().any(is_mime_type));
    }

    #[test]
    fn each_form_of_iso_8601_is_a_date() {
        let stamps = [
            "2025-01-12T15:00:58Z",
            "2025-01-12T15:00:58.123456+01:00",
            "2025-01-12 15:00:58",
            "20250112T150058Z",
            "2025-01-12t15:00z",
            "2016-12-31T23:59:60,5-0800",
            "2025-W02-7T15:00:58Z",
            "2025W027T1500",
            "2025-012T15:00:58+01",
            "2025012T150058",
        ];
        assert!(stamps.into_iter().all(is_timestamp) && is_date("2025-01-12") && !is_timestamp("2025-01-12"));
        assert!(
            ![
                "yesterday",
                "1736694058",
                "2025-13-01",
                "Sun, 12 Jan 2025",
                "2025-01-12Tx",
                "2025-1-2",
                "2025-01-12T15:00:58+01:00Z",
                "2025-01-12T15:00[UTC]"
            ]
            .into_iter()
            .any(is_date)
        );
    }
}
