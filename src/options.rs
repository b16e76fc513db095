//! The methods that `Server` and `Client` have in common.

/// They are inherent methods, so that a test needs no trait in scope.
macro_rules! shared_methods {
    ($subject:ident) => {
        const _: () = {
            use std::ffi::OsString;
            use std::path::PathBuf;
            use std::thread;
            use std::time::Duration;

            use engine::runner::RevisionChoice;
            use engine::subject::Command;

            use crate::Report;
            use crate::in_process::Tour;
            use crate::plan::Target;

            impl $subject {
                /// Adds arguments to a [`command`](Self::command).
                pub fn args(self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
                    self.with_command("args", |command| command.args.extend(args.into_iter().map(Into::into)))
                }

                /// Sets a variable for a [`command`](Self::command). Unless its value is plainly a word,
                /// number or path, it is redacted in the report.
                pub fn env(self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
                    self.with_command("env", |command| command.env.push((name.into(), value.into())))
                }

                /// Sets the working folder of a [`command`](Self::command).
                pub fn current_dir(self, folder: impl Into<PathBuf>) -> Self {
                    self.with_command("current_dir", |command| command.cwd = Some(folder.into()))
                }

                /// Checks this revision, such as `"2025-11-25"`, or `"all"`. It may be repeated. The default is the newest of
                /// each era that the subject speaks.
                pub fn revision(mut self, revision: &str) -> Self {
                    match (revision.parse(), &mut self.plan.options.revisions) {
                        (_, choice) if revision == "all" => *choice = RevisionChoice::All,
                        (Err(unknown), _) => self.plan.mistake = Some(format!("{unknown}")),
                        (Ok(_), RevisionChoice::All) => {}
                        (Ok(revision), RevisionChoice::These(chosen)) => chosen.push(revision),
                        (Ok(revision), choice) => *choice = RevisionChoice::These(vec![revision]),
                    }
                    self
                }

                /// Checks only the requirements whose id matches a glob, such as `"tools.*"`. It may be repeated.
                pub fn only(mut self, glob: impl Into<String>) -> Self {
                    self.plan.options.selection.only.push(glob.into());
                    self
                }

                /// Leaves out the requirements whose id matches a glob. It may be repeated.
                pub fn skip(mut self, glob: impl Into<String>) -> Self {
                    self.plan.options.selection.skip.push(glob.into());
                    self
                }

                /// The limit for start-up and for each answer. The default is 10 seconds.
                pub fn timeout(mut self, timeout: Duration) -> Self {
                    self.plan.options.timeout = timeout;
                    self
                }

                /// The seed of all generated values. The default is fixed.
                pub fn seed(mut self, seed: u64) -> Self {
                    self.plan.options.seed = seed;
                    self
                }

                /// Reads its settings from this file, in place of `caliper.toml`.
                pub fn settings(mut self, path: impl Into<PathBuf>) -> Self {
                    self.plan.settings = Some(path.into());
                    self
                }

                /// Fails on warnings too, except advice.
                pub fn strict(mut self) -> Self {
                    self.plan.filing.strict = true;
                    self
                }

                /// Excuses the known failures in this file. With `MCP_CALIPER_UPDATE_BASELINE=1` in the environment, the file
                /// is made to match the run.
                pub fn baseline(mut self, path: impl Into<PathBuf>) -> Self {
                    self.plan.filing.baseline = Some(path.into());
                    self.plan.filing.update_baseline =
                        std::env::var("MCP_CALIPER_UPDATE_BASELINE").is_ok_and(|it| it == "1");
                    self
                }

                /// Writes the report into this folder as JSON, JUnit, Markdown, HTML and badges.
                pub fn out(mut self, folder: impl Into<PathBuf>) -> Self {
                    self.plan.filing.out = Some(folder.into());
                    self
                }

                /// Checks the subject, on a thread of its own, and waits for the report.
                pub fn run(self) -> Report {
                    Report::from_thread(|| self.plan.carry_out())
                }

                /// As [`run`](Self::run), but the caller's runtime stays free meanwhile, so it may be serving a server under test.
                pub async fn run_async(self) -> Report {
                    let (done, report) = tokio::sync::oneshot::channel();
                    thread::spawn(|| done.send(self.plan.carry_out()).ok());
                    Report::new(report.await.expect("mcp-caliper itself panicked"))
                }

                /// Checks the subject.
                ///
                /// # Panics
                ///
                /// With every failure in full, unless the subject passes.
                #[track_caller]
                pub fn assert_conforms(self) {
                    self.run().assert_passed();
                }

                /// As [`assert_conforms`](Self::assert_conforms), for `#[tokio::test]`.
                pub async fn assert_conforms_async(self) {
                    self.run_async().await.assert_passed();
                }

                fn with_command(mut self, option: &str, change: impl FnOnce(&mut Command)) -> Self {
                    match &mut self.plan.target {
                        Target::Command(command) | Target::Client(Tour::Command(command)) => change(command),
                        _ => self.plan.mistake = Some(format!("`{option}` is only for `command`")),
                    }
                    self
                }
            }

            /// Shows no option, as some are secret.
            impl std::fmt::Debug for $subject {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    f.debug_struct(stringify!($subject)).finish_non_exhaustive()
                }
            }
        };
    };
}

pub(crate) use shared_methods;
