//! Saved cases: their format, and those in `corpus/`.

use std::path::{Path, PathBuf};

use engine::runner::Options;
use mcp_caliper_fuzzer::Case;
use protocol::Transport;
use reference::open_up;

use crate::support::{messages, replay, replay_with, subject};

/// Every kind of step, as the first release with each format wrote it. Never edit them.
const FORMAT_1: &str = include_str!("case-1.toml");

const FORMAT_2: &str = include_str!("case-2.toml");

fn corpus(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpus").join(folder)
}

#[test]
fn a_case_of_format_1_opens_and_is_saved_unchanged() {
    let case = Case::parse(FORMAT_1).unwrap();
    assert_eq!((case.steps.len(), case.messages(), case.repeat), (14, 6, 3));
    assert!(case.applies_to(Transport::Http) && !case.applies_to(Transport::Stdio));
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(Case::load(&case.save(folder.path(), "a").unwrap()).unwrap(), case);
}

#[test]
fn a_case_as_an_editor_saves_it_is_the_same() {
    let of_several_lines = format!("{FORMAT_2}[[step]]\ncall = 'add_note'\narguments.title = '''a\nb'''\n");
    for text in [FORMAT_1, FORMAT_2, &of_several_lines] {
        let edited = format!("\u{feff}# a comment\n{text}").replace('\n', "\r\n");
        assert_eq!(Case::parse(&edited).unwrap(), Case::parse(text).unwrap());
    }
}

#[test]
fn a_case_of_format_2_opens_and_is_saved_unchanged() {
    let case = Case::parse(FORMAT_2).unwrap();
    let [list, _, _, _, add, _, ping] = &case.sequence[..] else { panic!("{case}") };
    assert_eq!((list.save.len(), add.overlap, ping.repeat), (2, true, 500));
    assert_eq!(add.arguments, serde_json::json!({"title": "caliperzq${unique}", "parent": null}));
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(Case::load(&case.save(folder.path(), "a").unwrap()).unwrap(), case);
}

#[test]
fn a_bad_sequence_is_refused_with_its_cause() {
    for (from, to, cause) in [
        ("note://${id}", "note://${di}", "no step before it saves \"di\""),
        ("\"/content/0/text/0/id", "\"content", "does not begin with /"),
        ("Owner: (", "Owner: ((", "unclosed group"),
        ("overlap =", "overlaps =", "unknown field `overlaps`"),
        ("request = \"ping\"", "request = \"tasks/cancel\"", "takes one of"),
    ] {
        let problem = Case::parse(&FORMAT_2.replace(from, to)).unwrap_err().to_string();
        assert!(problem.contains(cause), "{problem}");
    }
}

#[test]
fn a_bad_case_is_refused_with_its_cause() {
    let problem = |from, to| Case::parse(&FORMAT_1.replace(from, to)).unwrap_err().to_string();
    assert!(problem("format = 1", "format = 3").contains("update mcp-caliper"));
    assert!(problem("cuts =", "cutts =").contains("unknown field `cutts`"));
    assert!(problem("letters = 70000", "letters = 999999999999").contains("more than 64 MiB"));
}

#[test]
fn a_case_whose_call_may_not_be_made_gives_no_verdict() {
    let error_of = |tool: &str| {
        let call =
            format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{tool}"}}}}"#);
        let case = format!("format = 1\nrevision = '2025-11-25'\nstep = [{{do = 'send', text = '{call}'}}]");
        let folder = tempfile::tempdir().unwrap();
        replay(
            subject(Transport::Stdio, || ()),
            &Case::parse(&case).unwrap().save(folder.path(), "a").unwrap(),
        )
        .error
    };
    assert_eq!(error_of("media"), None);
    assert!(error_of("increment").unwrap().ends_with("\"increment\"; `--call` allows it"));
}

#[test]
fn the_reference_server_passes_the_corpus() {
    for transport in [Transport::Stdio, Transport::Http] {
        let report = replay_with(open_up(Options::default()), subject(transport, || ()), &corpus("cases"));
        assert_eq!((messages(&report), &report.error), (Vec::new(), &None));
    }
}
