//! The servers of a host's configuration file.

mod file;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use reports::loggable;

use super::{Error, HostConfig};
use file::{Entry, HostFile, Listed};
use variables::Variables;

/// A server's entry, with its variables filled in.
#[derive(Default)]
pub struct Hosted {
    pub name: String,
    /// The program and its arguments. It is empty where there is a `url`.
    pub command: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    pub url: Option<String>,
    pub headers: Vec<(String, String)>,
    /// The inputs and variables that were filled in, each with its name.
    pub filled_in: Vec<(String, String)>,
    /// The environment variables that the entry wants and that are not set.
    pub unset: Vec<String>,
}

impl HostConfig {
    /// The one server that these options choose. `env` is what `--env` sets.
    pub(super) fn only_server(&self, env: &[(String, String)]) -> Result<Hosted, Error> {
        let file = self.read()?;
        let [server] = self.chosen(&file)?[..] else {
            return Err(format!("choose one server with --name: {}", names(&file)).into());
        };
        let mut inputs = file.input_defaults.clone();
        inputs.extend(self.inputs.clone());
        let entry = server.entry.as_ref().map_err(|error| loggable(error))?;
        let hosted = self.fill_in(entry, &inputs, env);
        let hosted = hosted.map_err(|cause| loggable(&format!("{}: {cause}", server.place)))?;
        Ok(Hosted { name: server.name.clone(), ..hosted })
    }

    pub(super) fn read(&self) -> Result<HostFile, Error> {
        Ok(HostFile::read(&self.path, &env::current_dir()?).map_err(|error| loggable(&error))?)
    }

    pub(super) fn chosen<'a>(&self, file: &'a HostFile) -> Result<Vec<&'a Listed>, Error> {
        if let Some(unknown) = self.names.iter().find(|name| file.servers.iter().all(|it| it.name != **name))
        {
            return Err(
                format!("{} has no server {unknown:?}, only {}", self.path.display(), names(file)).into()
            );
        }
        let is_chosen = |server: &&Listed| match self.names.is_empty() {
            true => !server.is_disabled(),
            false => self.names.contains(&server.name),
        };
        Ok(file.servers.iter().filter(is_chosen).collect())
    }

    /// The project that the file belongs to. A file for all of a user's projects belongs to none.
    fn project(&self) -> Option<PathBuf> {
        let path = std::path::absolute(&self.path).ok()?;
        let folder = path.parent()?;
        let project = if folder.ends_with(".vscode") || folder.ends_with(".cursor") {
            folder.parent()?
        } else {
            Some(folder).filter(|_| path.ends_with(".mcp.json"))?
        };
        (env::home_dir().as_deref() != Some(project)).then(|| project.into())
    }

    fn fill_in(
        &self,
        entry: &Entry,
        inputs: &BTreeMap<String, String>,
        env: &[(String, String)],
    ) -> Result<Hosted, String> {
        let workspace =
            &self.project().map_or_else(env::current_dir, Ok).map_err(|cause| cause.to_string())?;
        let mut variables = Variables { workspace, inputs, env, used: Vec::new(), unset: Vec::new() };
        let hosted = match (entry.kind.as_deref(), &entry.command, &entry.url) {
            (None | Some("stdio" | "local"), Some(command), _) => local(command, entry, &mut variables)?,
            (None | Some("http" | "sse" | "streamable-http" | "streamableHttp"), _, Some(url)) => {
                let headers =
                    entry.headers.iter().map(|(name, value)| Ok((name.clone(), variables.expand(&value.0)?)));
                let headers = headers.collect::<Result<_, String>>()?;
                Hosted { headers, url: Some(variables.expand(url)?), ..Hosted::default() }
            }
            (None, ..) => return Err("the entry has neither a \"command\" nor a \"url\"".into()),
            (Some(kind), ..) => {
                return Err(format!(
                    "its type is {kind:?}; we can check stdio with a \"command\", and http or sse with a \"url\""
                ));
            }
        };
        Ok(Hosted { filled_in: variables.used, unset: variables.unset, ..hosted })
    }
}

fn local(program: &str, entry: &Entry, variables: &mut Variables) -> Result<Hosted, String> {
    let words = [program].into_iter().chain(entry.args.iter().map(|arg| arg.0.as_str()));
    let command = words.map(|word| variables.expand(word)).collect::<Result<_, _>>()?;
    let cwd = variables.workspace.join(variables.expand(entry.cwd.as_deref().unwrap_or_default())?);
    if !cwd.is_dir() {
        return Err(format!("its \"cwd\" is not a folder: {}", entry.cwd.as_deref().unwrap_or_default()));
    }
    let mut env = match &entry.env_file {
        Some(file) => read_env_file(&variables.workspace.join(variables.expand(file)?))
            .map_err(|cause| format!("cannot read its \"envFile\" {file}: {cause}"))?,
        None => Vec::new(),
    };
    for (name, value) in &entry.env {
        env.retain(|(earlier, _)| earlier != name);
        if let Some(value) = value {
            env.push((name.clone(), variables.expand(&value.0)?));
        }
    }
    Ok(Hosted { command, env, cwd: Some(cwd), ..Hosted::default() })
}

fn read_env_file(path: &Path) -> Result<Vec<(String, String)>, String> {
    let text = fs::read_to_string(path).map_err(|cause| cause.to_string())?;
    let variables = dotenvy::from_read_iter(text.trim_start_matches('\u{feff}').as_bytes()).enumerate();
    // The parser's own error would quote the line, secret and all.
    variables
        .map(|(index, variable)| variable.map_err(|_| format!("assignment {} is not NAME=VALUE", index + 1)))
        .collect()
}

fn names(file: &HostFile) -> String {
    file.servers.iter().map(|server| format!("{:?}", server.name)).collect::<Vec<_>>().join(", ")
}
