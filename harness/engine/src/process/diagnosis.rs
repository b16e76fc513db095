//! Common mistakes that keep a server from starting, told by what it wrote to stderr.

/// A cause, and one line on how to mend it.
struct Mistake {
    /// In lower case. Any one of them shows it.
    signs: &'static [&'static str],
    cause: &'static str,
    remedy: &'static str,
}

/// The more particular come first.
const MISTAKES: &[Mistake] = &[
    Mistake {
        signs: &[
            "must be a zod schema",
            "expected a zod schema",
            "must be a standard schema",
            "mixed zod versions",
            "pydanticschemagenerationerror",
            "pydanticinvalidforjsonschema",
        ],
        cause: "a tool is registered with a schema of a type that the SDK does not take",
        remedy: "give the SDK its own kind of schema: Zod in TypeScript, types that Pydantic knows in Python",
    },
    Mistake {
        signs: &["eaddrinuse", "address already in use"],
        cause: "its port is taken",
        remedy: "listen on the port in the variable PORT, or stop whatever holds the fixed one",
    },
    Mistake {
        signs: &[
            "no module named",
            "cannot find package",
            "require stack:\n-",
            "cannot import name",
            "imported from",
        ],
        cause: "a module that it imports is missing",
        remedy: "install its dependencies for the very interpreter that this command starts",
    },
    Mistake {
        signs: &[
            "cannot find module",
            "can't open file",
            "no such file or directory",
            "enoent",
            "filenotfounderror",
        ],
        cause: "a file is not found, as happens to a relative path when the working folder is another",
        remedy: "use absolute paths, in the command and in the code: a host may start it in any folder",
    },
    Mistake {
        signs: &[
            "environ",
            "env var",
            "process.env",
            "notpresent",
            "is not set",
            "must be set",
            "unbound variable",
        ],
        cause: "an environment variable that it needs is missing",
        remedy: "pass it with --env NAME=VALUE, and under \"env\" in the host's configuration",
    },
];

/// Lines to put after the news that a server did not start: the end of its stderr, and what that suggests.
pub fn of_stderr(stderr: Option<&str>) -> String {
    let Some(stderr) = stderr else { return String::new() };
    let quoted = format!("\nits stderr ends with:\n  {}", stderr.replace('\n', "\n  "));
    match recognise(stderr) {
        Some(Mistake { cause, remedy, .. }) => format!("{quoted}\nlikely cause: {cause}\nremedy: {remedy}"),
        None => quoted,
    }
}

pub fn is_recognised(stderr: Option<&str>) -> bool {
    stderr.and_then(recognise).is_some()
}

fn recognise(stderr: &str) -> Option<&'static Mistake> {
    // A path in a stack trace, such as `…/environments/…`, is no sign of anything.
    let is_frame = |line: &&str| ["at ", "File \""].iter().any(|start| line.trim_start().starts_with(start));
    let said = stderr.lines().filter(|line| !is_frame(line)).collect::<Vec<_>>().join("\n").to_lowercase();
    let is_variable = |word: &str| {
        word.contains('_') && word.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
    };
    let misses_a_variable = stderr.lines().any(|line| {
        ["required", "missing", "keyerror"].iter().any(|word| line.to_lowercase().contains(word))
            && line
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .any(|word| is_variable(word) && !word.starts_with("ERR_"))
    });
    let shown = MISTAKES.iter().find(|mistake| mistake.signs.iter().any(|sign| said.contains(sign)));
    shown.or(MISTAKES.last().filter(|_| misses_a_variable))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_is_told_from_the_others() {
        for (stderr, cause) in [
            ("ModuleNotFoundError: No module named 'mcp'", "a module"),
            ("Error: Cannot find module 'zod'\nRequire stack:\n- /srv/a.js", "a module"),
            ("Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'zod' imported from /srv/a.mjs", "a module"),
            ("Error: Cannot find module '/tmp/build/index.js'\n  requireStack: []", "a file"),
            ("python: can't open file '/tmp/a.py': [Errno 2] No such file or directory", "a file"),
            ("KeyError: 'NOTES_TOKEN'", "an environment variable"),
            ("Error: NOTES_TOKEN is required", "an environment variable"),
            ("Error: listen EADDRINUSE: address already in use :::3000", "its port"),
        ] {
            assert!(recognise(stderr).is_some_and(|mistake| mistake.cause.starts_with(cause)), "{stderr}");
        }
    }

    #[test]
    fn another_failure_is_given_no_cause() {
        let stderr =
            "Traceback:\n  File \"/opt/environments/a.py\", line 1\nZeroDivisionError: division by zero";
        assert!(!of_stderr(Some(stderr)).contains("cause"));
    }
}
