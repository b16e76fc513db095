//! Why a process did not come to serve, told by its command and its stderr.

use std::fmt;
use std::path::Path;

use super::causes::*;
use crate::process::Command;

/// In lower case. Any one sign shows its cause, and the more particular come first.
static SIGNS: &[(&Cause, &[&str])] = &[
    (&NO_DOCKER, &["the docker daemon", "connect to the docker api"]),
    (
        &NO_DOWNLOAD,
        &[
            "npm error network",
            "npm err! network",
            "npm error request to",
            "npm err! request to",
            "fetcherror: request to",
            "failed to fetch: ",
            "failed to download `",
            "the network was disabled",
            "downloading package manifest",
            "error response from daemon: get ",
        ],
    ),
    (
        &NO_PACKAGE,
        &[
            "npm error 404",
            "npm err! 404",
            "no matching version found for",
            "could not determine executable to run",
            "no solution found when resolving",
            "is not provided by package",
            "no version matching",
            "no matching distribution found",
            "pull access denied",
            "manifest unknown",
        ],
    ),
    (
        &SCHEMA_TYPE,
        &[
            "must be a zod schema",
            "expected a zod schema",
            "must be a standard schema",
            "mixed zod versions",
            "pydanticschemagenerationerror",
            "pydanticinvalidforjsonschema",
        ],
    ),
    (
        &MISSING_PROGRAM,
        &["error: spawn ", "syscall: 'spawn ", "command not found", ": not found", "is not recognized as"],
    ),
    (&PORT_TAKEN, &["eaddrinuse", "address already in use", "only one usage of each socket address"]),
    (&MISSING_MODULE, &["no module named", "cannot find package", "require stack:", "cannot import name"]),
    (
        &MISSING_FILE,
        &[
            "cannot find module",
            "can't open file",
            "no such file or directory",
            "the system cannot find the",
            "enoent",
            "filenotfounderror",
        ],
    ),
    (
        &MISSING_VARIABLE,
        &[
            "environment variable",
            "os.environ",
            "env var",
            "process.env",
            "notpresent",
            "is not set",
            "must be set",
            "unbound variable",
        ],
    ),
];

/// Programs that fetch the server before they start it.
const DOWNLOADERS: [&str; 6] = ["npx", "uvx", "bunx", "pnpx", "pipx", "dnx"];

/// What is known of a launch that failed. It displays as the lines that follow the news of that.
pub struct Account<'a> {
    pub command: Option<&'a Command>,
    pub stderr: Option<&'a str>,
    /// Whether the process still runs, and has written nothing to stdout.
    pub is_silent: bool,
}

impl Account<'_> {
    pub fn cause(&self) -> Option<&'static Cause> {
        let stderr = self.stderr.unwrap_or_default();
        let program = self.command.and_then(|command| Path::new(&command.program).file_stem()?.to_str());
        let is_downloading = self.is_silent
            && program.is_some_and(|program| DOWNLOADERS.contains(&program))
            && stderr
                .lines()
                .all(|line| ["npm ", "Download", "Resolv"].iter().any(|it| line.trim().starts_with(it)));
        match self.command {
            Some(command) if has_joined_arguments(command, stderr) => Some(&JOINED_ARGUMENTS),
            _ => recognise(stderr).or(is_downloading.then_some(&STILL_DOWNLOADING)),
        }
    }
}

impl fmt::Display for Account<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote_stderr(self.stderr))?;
        self.cause().map_or(Ok(()), |cause| cause.fmt(f))
    }
}

pub fn quote_stderr(stderr: Option<&str>) -> String {
    let quote = |stderr: &str| format!("\nits stderr ends with:\n  {}", stderr.replace('\n', "\n  "));
    stderr.map(quote).unwrap_or_default()
}

/// A path, a script or a sentence may have spaces too, so the pieces have to look like words of a command.
fn has_joined_arguments(command: &Command, stderr: &str) -> bool {
    let exists = |word: &str| command.cwd.as_deref().unwrap_or(Path::new(".")).join(word).exists();
    let is_flag = |word: &str| word.len() > 1 && word.starts_with('-') && !word.contains('=');
    command.words().windows(2).any(|pair| {
        let Some((first, rest)) = pair[1].split_once(' ') else { return false };
        let is_script = matches!(&*pair[0], "-c" | "-lc" | "-e" | "-p" | "--eval" | "/c" | "-Command");
        let is_quoted = stderr.contains(&pair[1]);
        let has_words = exists(first) || rest.split(' ').any(|word| is_flag(word) || word.starts_with('/'));
        // A flag may take a whole list of flags as its value.
        let is_stray_flag = is_flag(first) && !pair[0].starts_with("--");
        !is_script && !exists(&pair[1]) && (is_stray_flag || (is_quoted && (has_words || is_flag(first))))
    })
}

/// The last line that shows a cause counts. What was written before the last exception may be harmless.
fn recognise(stderr: &str) -> Option<&'static Cause> {
    // A path in a stack trace is no sign of anything.
    let is_frame = |line: &&str| ["at ", "File \""].iter().any(|start| line.trim_start().starts_with(start));
    let lines: Vec<_> = stderr.lines().filter(|line| !is_frame(line)).collect();
    let is_exception = |line: &&str| {
        let name = line.split([':', ' ']).next().unwrap_or_default();
        name.ends_with("Error") || name.ends_with("Exception")
    };
    let thrown = lines.iter().rposition(is_exception).unwrap_or(0);
    // Python shows the line of code above the exception.
    let code = lines[..thrown].iter().rev().take_while(|line| line.starts_with(' ')).count();
    let said = &lines[thrown - code..];
    let is_circular = said.iter().any(|line| line.contains("circular import"));
    said.iter().rev().find_map(|line| shown_by(line)).filter(|_| !is_circular)
}

fn shown_by(line: &str) -> Option<&'static Cause> {
    let lower = line.to_lowercase();
    let is_variable = |word: &str| {
        word.contains('_') && word.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
    };
    let misses_a_variable = ["required", "missing", "keyerror"].iter().any(|word| lower.contains(word))
        && line
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .any(|word| is_variable(word) && !word.starts_with("ERR_"));
    let shown = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| lower.contains(sign)));
    shown.map(|(cause, _)| *cause).or(misses_a_variable.then_some(&MISSING_VARIABLE))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(words: &[&str], stderr: &str, is_silent: bool) -> Option<&'static Cause> {
        let args = words[1..].iter().map(Into::into).collect();
        let command = Command { program: words[0].into(), args, ..Command::default() };
        Account { command: Some(&command), stderr: Some(stderr), is_silent }.cause()
    }

    #[test]
    fn each_mistake_is_told_from_the_others() {
        for (stderr, expected) in [
            ("ModuleNotFoundError: No module named 'mcp'", &MISSING_MODULE),
            ("Error: Cannot find module 'zod'\nRequire stack:\n- /srv/a.js", &MISSING_MODULE),
            ("Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'zod' imported from /a.mjs", &MISSING_MODULE),
            ("Error: Cannot find module '/tmp/build/index.js'\n  requireStack: []", &MISSING_FILE),
            ("python: can't open file '/tmp/a.py': [Errno 2] No such file or directory", &MISSING_FILE),
            (".env: No such file or directory\nKeyError: 'NOTES_TOKEN'", &MISSING_VARIABLE),
            ("    key = os.environ['KEY']\nKeyError: 'KEY'", &MISSING_VARIABLE),
            ("Error: spawn git ENOENT\n  code: 'ENOENT',\n  syscall: 'spawn git',", &MISSING_PROGRAM),
            ("'node' is not recognized as an internal or external command,", &MISSING_PROGRAM),
            ("The system cannot find the path specified.", &MISSING_FILE),
            (
                "OSError: [WinError 10048] Only one usage of each socket address is normally permitted",
                &PORT_TAKEN,
            ),
            ("Error: NOTES_TOKEN is required", &MISSING_VARIABLE),
            ("Error: listen EADDRINUSE: address already in use :::3000", &PORT_TAKEN),
            ("npm error code E404\nnpm error 404 Not Found - GET https://npm.invalid/notes", &NO_PACKAGE),
            ("npm error request to https://npm.invalid/notes failed, reason: self-signed", &NO_DOWNLOAD),
            ("error: No solution found when resolving tool dependencies", &NO_PACKAGE),
            ("error: Request failed\n  cause: Failed to fetch: https://pypi.invalid/notes/", &NO_DOWNLOAD),
            ("docker: Cannot connect to the Docker daemon at unix:///docker.sock.", &NO_DOCKER),
        ] {
            assert_eq!(cause(&["server"], stderr, false), Some(expected), "{stderr}");
        }
    }

    #[test]
    fn another_failure_is_given_no_cause() {
        for stderr in [
            "Traceback:\n  File \"/opt/environments/a.py\", line 1\nZeroDivisionError: division by zero",
            "Creating virtual environment\nDEBUG is not set\nSyntaxError: invalid syntax",
            "ImportError: cannot import name 'a' from 'b' (most likely due to a circular import)",
        ] {
            assert_eq!(cause(&["python", "a.py", "--flags", "--a --b"], stderr, false), None, "{stderr}");
        }
    }

    #[test]
    fn joined_arguments_are_told_from_one_with_spaces() {
        for (words, is_joined) in [
            (&["npx", "-y notes"][..], true),
            (&["node", "Cargo.toml stdio"], true),
            (&["notes", "serve --port 80"], true),
            (&["node", "/My Notes/index.js"], false),
            (&["sh", "-c", "cd /srv && notes --stdio"], false),
            (&["notes", "--title=My notes"], false),
        ] {
            let stderr = format!("cannot use '{}'", words[words.len() - 1]);
            assert_eq!(cause(words, &stderr, false) == Some(&JOINED_ARGUMENTS), is_joined, "{words:?}");
        }
    }

    #[test]
    fn silence_is_put_down_to_a_download_only_until_the_server_speaks() {
        assert_eq!(cause(&["/usr/bin/npx", "notes"], "", true), Some(&STILL_DOWNLOADING));
        assert_eq!(cause(&["npx", "notes"], "Listening on 3000", true), None);
        assert_eq!(cause(&["node", "notes"], "", true), None);
    }
}
