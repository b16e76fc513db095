//! Views and skills in the search.

use engine::transport::ServerSubject;
use reference::Config;
use reference::skills::WASHING_UP;

use crate::support::replay;
use crate::*;

fn extended<I: Interceptor>(fault: impl Fn() -> I + 'static) -> Rc<dyn ServerSubject> {
    Rc::new(reference::stdio_subject(Config::with_extensions(), fault))
}

#[test]
fn a_crash_on_one_skill_directory_or_unlisted_view_is_found_and_replayed() {
    let unlisted = || {
        on_result(Method::ListResources, |page| {
            page["resources"].as_array_mut().unwrap().retain(|it| it["uri"] != reference::views::CHART)
        })
    };
    let fatal = [
        (Method::GetSkill, WASHING_UP),
        (Method::ReadDirectory, "skill://tea/iced"),
        (Method::ReadResource, reference::views::CHART),
    ];
    for (method, uri) in fatal {
        let fault = move || {
            unlisted().and(exit_on(move |it| it["method"] == method.as_str() && it["params"]["uri"] == uri))
        };
        let folder = tempfile::tempdir().unwrap();
        let report = fuzz(extended(fault), options(HANDSHAKE), &plan(20_000, Some(folder.path())));
        let [check] = findings(&report)[..] else { panic!("{method}: {:#?}", messages(&report)) };
        let case = check.reproducer.as_ref().unwrap();
        assert!(!std::fs::read_to_string(case).unwrap().contains("skill://"), "the case holds a listed URI");
        assert!(!findings(&replay(extended(fault), case)).is_empty(), "{method}");
        assert!(findings(&replay(extended(unlisted), case)).is_empty(), "{method}");
    }
}

#[test]
fn a_sound_server_with_extensions_gives_no_finding() {
    for revision in [HANDSHAKE, Revision::V2026_07_28] {
        let report = fuzz(extended(|| ()), options(revision), &plan(6000, None));
        assert_eq!(messages(&report), [""; 0]);
        assert!(report.checks().any(|check| check.id == "skills.shape" && check.status == Status::Pass));
    }
}

#[test]
fn a_server_without_skills_is_not_asked_for_them() {
    let fatal =
        || exit_on(|it| it["method"].as_str().and_then(Method::parse).is_some_and(Method::is_of_skills));
    let report = fuzz(subject(Transport::Stdio, fatal), options(HANDSHAKE), &plan(6000, None));
    assert_eq!(messages(&report), [""; 0]);
}
