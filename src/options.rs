//! The methods that `Server` and `Client` have in common.

/// Methods that each change the plan, and return the subject.
macro_rules! setters {
    ($plan:ident: $($(#[$doc:meta])+ $name:ident($($argument:ident: $type:ty),*) => $change:expr;)+) => {$(
        $(#[$doc])+
        pub fn $name(mut self, $($argument: $type),*) -> Self {
            let $plan = &mut self.plan;
            $change;
            self
        }
    )+};
}

/// They are inherent methods, so that a test needs no trait in scope.
macro_rules! shared_methods {
    ($subject:ident) => {
        const _: () = {
            use std::ffi::OsString;
            use std::path::PathBuf;
            use std::time::Duration;

            use crate::Report;
            use crate::plan::Job;

            impl $subject {
                setters! { plan:
                    /// Adds arguments to a [`command`](Self::command).
                    args(args: impl IntoIterator<Item = impl Into<OsString>>) =>
                        plan.command_for("args").args.extend(args.into_iter().map(Into::into));
                    /// Sets a variable for a [`command`](Self::command). Unless its value is plainly a word, number or
                    /// path, it is redacted in the report.
                    env(name: impl Into<OsString>, value: impl Into<OsString>) =>
                        plan.command_for("env").env.push((name.into(), value.into()));
                    /// Sets the working folder of a [`command`](Self::command).
                    current_dir(folder: impl Into<PathBuf>) => plan.command_for("current_dir").cwd = Some(folder.into());
                    /// Checks this revision, such as `"2025-11-25"`, or `"all"`. It may be repeated. The default is the
                    /// newest of each era that the subject speaks.
                    revision(revision: &str) => if let Err(unknown) = plan.options.revisions.add(revision) {
                        plan.mistake = Some(unknown.to_string())
                    };
                    /// Checks only the requirements whose id matches a glob, such as `"tools.*"`. It may be repeated.
                    only(glob: impl Into<String>) => plan.options.selection.only.push(glob.into());
                    /// Leaves out the requirements whose id matches a glob. It may be repeated.
                    skip(glob: impl Into<String>) => plan.options.selection.skip.push(glob.into());
                    /// Runs only the scenarios whose name matches a glob, as `--scenario` does. It may be repeated.
                    only_scenario(glob: impl Into<String>) => plan.options.selection.scenarios.push(glob.into());
                    /// The limit for start-up and for each answer. The defaults are 60 and 10 seconds.
                    timeout(timeout: Duration) => plan.options.limit_waits(timeout);
                    /// How many copies of a stdio server may run at once, in place of one. On HTTP it counts sessions,
                    /// and for a client launches.
                    jobs(jobs: usize) => plan.options.jobs = Some(jobs);
                    /// The seed of all generated values. The default is fixed.
                    seed(seed: u64) => plan.options.seed = seed;
                    /// Reads its settings from this file, in place of `caliper.toml`.
                    settings(path: impl Into<PathBuf>) => plan.settings = crate::plan::SettingsFile::at(Some(path.into()));
                    /// Fails on warnings too, except advice.
                    strict() => plan.output.strict = true;
                    /// Does not fail on findings that are [inherited](crate::Check::inherited) from the SDK.
                    allow_inherited() => plan.output.allow_inherited = true;
                    /// Fails on a change since this saved report that breaks a caller. With `MCP_CALIPER_UPDATE_REPORT=1`
                    /// in the environment, the run is saved there instead.
                    compare(path: impl Into<PathBuf>) => (plan.output.compare, plan.output.update_compared) =
                        (Some(path.into()), std::env::var("MCP_CALIPER_UPDATE_REPORT").is_ok_and(|it| it == "1"));
                    /// Excuses the known failures in this file. With `MCP_CALIPER_UPDATE_BASELINE=1` in the environment,
                    /// the file is made to match the run.
                    baseline(path: impl Into<PathBuf>) => (plan.output.baseline, plan.output.update_baseline) =
                        (Some(path.into()), std::env::var("MCP_CALIPER_UPDATE_BASELINE").is_ok_and(|it| it == "1"));
                    /// Writes the report to this file as JSON.
                    json(path: impl Into<PathBuf>) => plan.output.json = Some(path.into());
                    /// Writes the report into this folder as JSON, JUnit, Markdown, HTML and badges.
                    #[cfg(feature = "reports")]
out(folder: impl Into<PathBuf>) => plan.output.out = Some(folder.into());
                    /// When fuzzing, starts from the cases in this folder, and adds the inputs that get a new kind of
                    /// answer.
                    corpus(folder: impl Into<PathBuf>) => plan.fuzz.corpus = Some(folder.into());
                    /// When fuzzing, saves the case of each finding here. The default is `findings` in the
                    /// [`corpus`](Self::corpus) or the [`out`](Self::out) folder, or else `caliper-findings`.
                    findings(folder: impl Into<PathBuf>) => plan.fuzz.findings = Some(folder.into());
                    /// When fuzzing, how long to confirm and shrink in each revision. The default is a minute.
                    shrink_time(time: Duration) => plan.fuzz.bounds.shrink_time = time;
                    /// When fuzzing, stops a revision's search after this many findings. The default is 10.
                    max_findings(count: usize) => plan.fuzz.bounds.findings = count;
                }

                /// Checks the subject, on a thread of its own, and waits for the report.
                pub fn run(self) -> Report {
                    Report::from_thread(move || self.plan.run())
                }

                /// As [`run`](Self::run), but the caller's runtime stays free meanwhile, so it may be serving a server
                /// under test.
                pub async fn run_async(self) -> Report {
                    Report::from_task(move || self.plan.run()).await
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

                /// Sends about this many generated messages, as `mcp-caliper fuzz` does, from the [`seed`](Self::seed).
                /// Each finding is shrunk, and saved among the [`findings`](Self::findings).
                pub fn fuzz(mut self, messages: u64) -> Report {
                    (self.plan.job, self.plan.fuzz.bounds.messages) = (Job::Fuzz, messages);
                    self.run()
                }

                /// As [`fuzz`](Self::fuzz), for this long over all revisions.
                pub fn fuzz_for(mut self, time: Duration) -> Report {
                    (self.plan.job, self.plan.fuzz.bounds.time) = (Job::Fuzz, time);
                    self.run()
                }

                /// Plays a saved case, each in a folder, or a transcript.
                pub fn replay(mut self, cases: impl Into<PathBuf>) -> Report {
                    self.plan.job = Job::Replay(cases.into());
                    self.run()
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
