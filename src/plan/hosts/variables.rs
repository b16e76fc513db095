//! The `${…}` forms of all hosts. None conflicts with another, so each is accepted in any file.

use std::collections::BTreeMap;
use std::env;
use std::path::{MAIN_SEPARATOR_STR, Path};

pub struct Variables<'a> {
    pub workspace: &'a Path,
    /// Values for `${input:id}`.
    pub inputs: &'a BTreeMap<String, String>,
    /// What `--env` sets, which comes before our own environment.
    pub env: &'a [(String, String)],
    /// The inputs and environment variables that were used, whose values may be secret.
    pub used: Vec<(String, String)>,
    /// The environment variables that were wanted and are not set.
    pub unset: Vec<String>,
}

impl Variables<'_> {
    pub fn expand(&mut self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((reference, after)) = rest.split_once('}')
        {
            expanded += before;
            expanded += &self.value(reference)?;
            text = after;
        }
        Ok(expanded + text)
    }

    fn value(&mut self, reference: &str) -> Result<String, String> {
        let path = |path: &Path| path.to_string_lossy().into_owned();
        if let Some((name, default)) = reference.split_once(":-") {
            return Ok(self.environment(name.trim_start_matches("env:")).unwrap_or_else(|| default.into()));
        }
        Ok(match reference.split_once(':').unwrap_or(("", reference)) {
            ("", "workspaceFolder") | ("workspaceFolder", _) => path(self.workspace),
            ("", "workspaceFolderBasename") => path(self.workspace.file_name().unwrap_or_default().as_ref()),
            ("", "userHome") => path(&env::home_dir().ok_or("${userHome} has no value: set HOME")?),
            ("", "pathSeparator" | "/") => MAIN_SEPARATOR_STR.into(),
            // Where it is not set, VS Code puts nothing and Claude Code leaves the reference.
            ("env", name) => self.required(name).unwrap_or_default(),
            ("", name) => self.required(name).unwrap_or_else(|| format!("${{{name}}}")),
            ("input", id) => {
                let value = self
                    .inputs
                    .get(id)
                    .ok_or(format!("the host would ask for {id}: give --input {id}=VALUE"))?;
                self.used.push((id.into(), value.clone()));
                value.clone()
            }
            _ => return Err(format!("only the host knows the value of ${{{reference}}}")),
        })
    }

    fn required(&mut self, name: &str) -> Option<String> {
        let value = self.environment(name);
        self.unset.extend(value.is_none().then(|| name.into()));
        value
    }

    fn environment(&mut self, name: &str) -> Option<String> {
        let given = self.env.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.clone());
        let value = given.or_else(|| env::var(name).ok())?;
        self.used.push((name.into(), value.clone()));
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forms_of_each_host() {
        let inputs = BTreeMap::from([("token".into(), "s3cret".into())]);
        let env = [("KEY".into(), "${input:token}".into())];
        let mut variables = Variables {
            workspace: Path::new("/src/notes"),
            inputs: &inputs,
            env: &env,
            used: vec![],
            unset: vec![],
        };
        for (text, expanded) in [
            ("${workspaceFolder}/a ${workspaceFolderBasename}", "/src/notes/a notes"),
            ("Bearer ${input:token}", "Bearer s3cret"),
            ("${KEY} ${env:KEY}", "${input:token} ${input:token}"),
            ("${CALIPER_UNSET:-http://a.invalid}/mcp", "http://a.invalid/mcp"),
            ("[${env:CALIPER_UNSET}] ${CALIPER_UNSET}", "[] ${CALIPER_UNSET}"),
            ("$KEY ${KEY", "$KEY ${KEY"),
        ] {
            assert_eq!(variables.expand(text).as_deref(), Ok(expanded));
        }
        assert_eq!(variables.unset, ["CALIPER_UNSET"; 2]);
        assert!(variables.used.contains(&("token".into(), "s3cret".into())));
        assert!(variables.expand("${input:other}").unwrap_err().contains("--input other=VALUE"));
    }
}
