//! The files that a SKILL.md links to.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use values::own_regex;

use super::skill::{MAIN_FILE, Skill};
use crate::prelude::*;

pub fn resolve(skill: Skill, text: &str) -> Verdict {
    let decoded = |path: &str| percent_decode_str(path).decode_utf8_lossy().into_owned();
    let files: FxHashSet<_> = skill.files().filter_map(|file| skill.path_of(file.uri)).map(decoded).collect();
    let mut paths = linked_files(text).peekable();
    skip_if(!skill.has_manifest() || paths.peek().is_none(), "no skill with a list of files links to one")?;
    paths.find(|path| !files.contains(&decoded(path))).map_or(Ok(()), |path| {
        let what = format!("links to {:?} in its {MAIN_FILE}, but has no such file", clip(path, 80));
        fail(skill.violation(what).remedy("ship the file with the skill, or correct the link"))
    })
}

/// The targets of inline links that name a file inside the skill. Links in code are only examples.
fn linked_files(text: &str) -> impl Iterator<Item = &str> {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| own_regex(r"(?:^|[^A-Za-z0-9_\])])\[[^\[\]]*\]\(([^)# ]+)"));
    // A fence is closed by one that is at least as long.
    let mut fence = 0;
    let prose = text.lines().filter(move |line| {
        let marks = line.trim_start().bytes().take_while(|byte| matches!(byte, b'`' | b'~')).count();
        if marks >= fence.max(3) {
            fence = if fence == 0 { marks } else { 0 };
        }
        fence == 0
    });
    let links = prose.flat_map(|line| line.split('`').step_by(2)).flat_map(|text| LINK.captures_iter(text));
    links.filter_map(|link| Some(link.get(1)?.as_str().trim_start_matches("./"))).filter(|path| {
        let has_extension = path.rsplit('/').next().is_some_and(|name| name.contains('.'));
        has_extension
            && !path.starts_with('/')
            && !path.contains("..")
            && !path.contains([':', '?', '{', '<', '$', '*'])
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_links_to_files_inside_the_skill_count() {
        let text = "[a](a.md) ![b](./img/b.png \"B\") [c](c.md#top) [web](https://a.test/x.md) [up](../x.md) [top](#top) \
            [dir](templates/) [any](url) `[code](x.md)`\n````md\n```\n[fenced](x.md)\n````\n    on[name](event.data)\n[d](d.md)";
        assert_eq!(super::linked_files(text).collect::<Vec<_>>(), ["a.md", "img/b.png", "c.md", "d.md"]);
    }
}
