//! What an HTML page loads, as far as its text shows. No script is run.

use std::sync::LazyLock;

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use regex::Regex;
use serde_json::Value;
use values::own_regex;

// In both patterns a comment is matched too, so that what it holds is passed over. `code` marks what is loaded as
// more of the same language.
const IN_STYLE: &str = r#"(?xs-u)
    /\*(?u:.)*?(?:\*/|\z) | @namespace(?u:[^;])*
    | (?: (?<code>@import\s*(?:url\()?) | \burl\( ) \s* ["']? (?<url>https?://(?u:[^"')\x20\t\r\n])+)"#;
const IN_SCRIPT: &str = r#"(?xm-u)
    ^[\x20\t]* (?: //(?u:.)* | /\*(?su:.)*?(?:\*/|\z) )
    | (?: (?<code>\bimport\s*\(? | \b(?:import|export)\b[\w\s{},*$]*?\bfrom) | \bfetch\s*\( | \bnew\s+(?:WebSocket|EventSource)\s*\( )
      \s* ["'`] (?<url>(?:https?|wss?)://[\w.:-]+ (?: /(?u:[^"'`\x20\t\r\n])* | ["'`]\s*(?:[),;\n]|\z) ))"#;

/// Further URLs of one page are not looked at.
const MAX_LOADS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Script,
    StyleSheet,
    /// An image, a font, audio or video.
    Media,
    Frame,
    Connection,
    Base,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Load {
    pub used_as: Use,
    /// As it is written.
    pub url: String,
}

/// What the text inside an element is.
#[derive(Clone, Copy)]
enum Inside {
    Markup,
    Script,
    ImportMap,
    Style,
}

pub fn loads(html: &str) -> Vec<Load> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut loads, mut inside, mut templates) = (Loads::default(), Inside::Markup, 0_usize);
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        match token {
            // What a template holds is not loaded, and its URLs are often placeholders.
            Token::StartTag(tag) if tag.name == b"template" => templates += 1,
            Token::EndTag(tag) if tag.name == b"template" => templates = templates.saturating_sub(1),
            Token::StartTag(tag) if templates == 0 => inside = loads.of_tag(&tag),
            Token::EndTag(_) => inside = Inside::Markup,
            Token::String(text) => loads.of_text(inside, &String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    loads.0
}

#[derive(Default)]
struct Loads(Vec<Load>);

impl Loads {
    fn add(&mut self, used_as: Use, url: &str) {
        // `{` marks a part that a script or a template fills in.
        let has_no_host_yet = url.split('/').take(3).any(|part| part.contains('{'));
        if self.0.len() < MAX_LOADS && !url.trim().is_empty() && !has_no_host_yet {
            self.0.push(Load { used_as, url: url.trim().into() });
        }
    }

    fn of_tag(&mut self, tag: &StartTag<()>) -> Inside {
        let get =
            |name: &str| tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value));
        let keyword = |name| get(name).unwrap_or_default().trim().to_ascii_lowercase();
        let is_related = |how| keyword("rel").split_ascii_whitespace().any(|it| it == how);
        let is_code = |kind: &str| kind.is_empty() || kind == "module" || kind.ends_with("script");
        let (attributes, used_as, inside): (&[_], _, _) = match tag.name.as_slice() {
            b"script" if keyword("type") == "importmap" => return Inside::ImportMap,
            b"script" if is_code(&keyword("type")) && get("nomodule").is_none() => {
                (&["src"], Use::Script, Inside::Script)
            }
            b"link" if is_related("stylesheet") => (&["href"], Use::StyleSheet, Inside::Markup),
            b"link" if is_related("modulepreload") => (&["href"], Use::Script, Inside::Markup),
            b"img" | b"audio" | b"video" | b"source" | b"track" => {
                (&["src", "poster"], Use::Media, Inside::Markup)
            }
            b"iframe" => (&["src"], Use::Frame, Inside::Markup),
            b"base" => (&["href"], Use::Base, Inside::Markup),
            b"style" => return Inside::Style,
            _ => (&[], Use::Media, Inside::Markup),
        };
        attributes.iter().filter_map(|name| get(name)).for_each(|url| self.add(used_as, &url));
        get("style").inspect(|style| self.of_text(Inside::Style, style));
        inside
    }

    fn of_text(&mut self, inside: Inside, text: &str) {
        static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| [IN_STYLE, IN_SCRIPT].map(own_regex));
        let (pattern, code, other) = match inside {
            Inside::Markup => return,
            Inside::ImportMap => return self.of_import_map(text),
            Inside::Style => (&PATTERNS[0], Use::StyleSheet, Use::Media),
            Inside::Script => (&PATTERNS[1], Use::Script, Use::Connection),
        };
        for found in pattern.captures_iter(text) {
            if let Some(url) = found.name("url").and_then(|url| url.as_str().split(['"', '\'', '`']).next()) {
                self.add(if found.name("code").is_some() { code } else { other }, url);
            }
        }
    }

    fn of_import_map(&mut self, text: &str) {
        let map: Value = serde_json::from_str(text).unwrap_or_default();
        let urls = map["imports"].as_object().into_iter().flat_map(|imports| imports.values());
        urls.filter_map(Value::as_str).for_each(|url| self.add(Use::Script, url));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(html: &str) -> Vec<String> {
        loads(html).iter().map(|load| format!("{:?} {}", load.used_as, load.url)).collect()
    }

    #[test]
    fn tags_styles_and_scripts_name_what_they_load() {
        let html = r#"<BASE href=https://a.test/><script SRC="https://b.test/x.js?a=1&amp;b=2"></script>
            <link rel="preload stylesheet" href='//c.test/x.css'><video poster=p.png><iframe src="https://d.test"></iframe>
            <style>@import url("https://e.test/f.css"); @import 'https://f.test/'; p { background: url(https://g.test/p.png) }</style>
            <p style="background: url('https://h.test/p.png')">
            <script type="importmap">{"imports": {"three": "https://i.test/three.js"}}</script>
            <script type="module">/*! MIT */ import{a}from"https://j.test/a.js"; fetch(`https://k.test/${id}`); new WebSocket('wss://l.test')</script>"#;
        let expected = [
            "Base https://a.test/",
            "Script https://b.test/x.js?a=1&b=2",
            "StyleSheet //c.test/x.css",
            "Media p.png",
            "Frame https://d.test",
            "StyleSheet https://e.test/f.css",
            "StyleSheet https://f.test/",
            "Media https://g.test/p.png",
            "Media https://h.test/p.png",
            "Script https://i.test/three.js",
            "Script https://j.test/a.js",
            "Connection https://k.test/${id}",
            "Connection wss://l.test",
        ];
        assert_eq!(found(html), expected);
    }

    #[test]
    fn a_url_that_is_only_mentioned_is_not_loaded() {
        let html = r#"<!-- <script src="https://a.test/"></script> --><a href="https://a.test/">https://a.test/</a>
            <link rel="preconnect" href="https://a.test"><template><img src="https://a.test/x.png"></template>
            <noscript><img src="https://a.test/x.png"></noscript><script nomodule src="https://a.test/"></script>
            <script type="application/json">fetch("https://a.test/")</script><script src=""></script><img src="{{photo}}">
            <style>/* url(https://a.test/) */ a[href^="https://a.test"] { mask: url("data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>") }
            @namespace svg url(http://www.w3.org/2000/svg);</style>
            <script>
              // fetch("https://a.test/")
              /* fetch("https://a.test/") */
              const help = "see https://a.test/", tag = '<img src="https://a.test/x.png">', note = 'taken from "https://a.test/"';
              fetch("https://api." + host); fetch(`https://${host}/a`); cache.prefetch("https://a.test/");
            </script>"#;
        assert_eq!(found(html), [""; 0]);
    }
}
