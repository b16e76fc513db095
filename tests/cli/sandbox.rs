//! Running the command in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use mcp_caliper::Server;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

/// The command under test. With the argument `reference`, it is also a server.
pub const CALIPER: &str = env!("CARGO_BIN_EXE_mcp-caliper");

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The text of every file below the folder `name`, joined.
    pub fn read_all(&self, name: &str) -> String {
        let entries = fs::read_dir(self.path(name)).unwrap().map(|entry| entry.unwrap().path());
        entries
            .map(|path| if path.is_dir() { Self::read_all } else { Self::read }(self, path.to_str().unwrap()))
            .collect()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// `line` is split as by a shell, and the word `CALIPER` stands for the command's path.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let mut command = Command::new(CALIPER);
        command.args(words.iter().map(|word| if word == "CALIPER" { CALIPER } else { word }));
        command.current_dir(&self.0).env_remove("GITHUB_ACTIONS").env_remove("GITHUB_STEP_SUMMARY");
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }
}

#[cfg(target_os = "linux")]
pub fn eventually(holds: impl Fn() -> bool) -> bool {
    (0..3000).any(|_| {
        holds() || {
            std::thread::sleep(std::time::Duration::from_millis(10));
            false
        }
    })
}

#[cfg(target_os = "linux")]
pub fn is_gone(pid: &str) -> bool {
    !fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}

#[cfg(unix)]
pub fn send_signal(signal: &str, to: &std::process::Child) {
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", to.id())]).status().unwrap();
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Asserts the exit status, and that stdout or stderr holds `text`.
    #[track_caller]
    pub fn expect(&self, status: i32, text: &str) -> &Self {
        let Self { stdout, stderr, .. } = self;
        let is_met = self.status == status && (stdout.contains(text) || stderr.contains(text));
        assert!(
            is_met,
            "expected status {status} and {text:?}, got status {}:\n{stdout}\n{stderr}",
            self.status
        );
        self
    }
}

/// A lax server in this process. `answer` gives the result for a method and its params, if it has that method.
pub fn answering(answer: impl Fn(&str, &Value) -> Option<Value> + Clone + Send + Sync + 'static) -> Server {
    Server::stdio(move |stream| {
        let answer = answer.clone();
        async move {
            let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
            while stream.read_until(b'\n', &mut line).await? > 0 {
                let request: Value = serde_json::from_slice(&std::mem::take(&mut line)).unwrap_or_default();
                if let Some((method, id)) = request["method"].as_str().zip(request.get("id")) {
                    let (member, value) = match answer(method, &request["params"]) {
                        Some(result) => ("result", result),
                        None => ("error", json!({"code": -32601, "message": "no such method"})),
                    };
                    let response = json!({"jsonrpc": "2.0", "id": id, member: value});
                    stream.write_all(format!("{response}\n").as_bytes()).await?;
                }
            }
            std::io::Result::Ok(())
        }
    })
}

/// A server in `sh`. Each of `cases` is an arm of a `case` on the request, and sets `answer`.
#[cfg(unix)]
pub fn shell_server(cases: &str) -> String {
    const LOOP: &str = r#"
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/^{"id":\([0-9]*\),.*/\1/p')
  case $line in CASES
    *) answer='"error":{"code":-32601,"message":"no"}' ;;
  esac
  if [ -n "$id" ]; then printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$answer"; fi
done
"#;
    LOOP.replace("CASES", cases)
}
