//! The options for a server behind a URL.

use std::error::Error;
use std::path::PathBuf;

use protocol::http::Headers;

use super::Login;

#[derive(Clone, Default)]
pub struct Http {
    /// A later one wins.
    pub headers: Vec<Header>,
    pub ca_file: Option<PathBuf>,
    pub full_load: bool,
    pub login: Login,
}

#[derive(Clone)]
pub enum Header {
    /// `Name: value`.
    Line(String),
    /// A file with one on each line.
    File(PathBuf),
    /// A variable with one on each line, if it is set.
    Lines(&'static str),
    Variable {
        name: String,
        variable: String,
    },
}

impl Http {
    pub(super) fn read_headers(&self) -> Result<Headers, Box<dyn Error>> {
        let mut headers = Headers::default();
        for header in &self.headers {
            match header {
                Header::Line(line) => headers.set_line(line).map_err(|cause| format!("--header: {cause}"))?,
                Header::File(path) => {
                    let text = std::fs::read_to_string(path)
                        .map_err(|cause| format!("{}: {cause}", path.display()))?;
                    add_lines(&mut headers, &text, &path.to_string_lossy())?;
                }
                Header::Lines(variable) => {
                    add_lines(&mut headers, &std::env::var(variable).unwrap_or_default(), variable)?
                }
                Header::Variable { name, variable } => {
                    // The error must not echo the variable's name, which may be the secret itself.
                    let value = std::env::var(variable)
                        .map_err(|_| format!("--header-env: the variable for {name} is not set"))?;
                    headers
                        .set_line(&format!("{name}: {value}"))
                        .map_err(|cause| format!("--header-env: {cause}"))?;
                }
            }
        }
        Ok(headers)
    }
}

fn add_lines(headers: &mut Headers, text: &str, source: &str) -> Result<(), String> {
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        headers.set_line(line).map_err(|cause| format!("{source}, line {number}: {cause}"))?;
    }
    Ok(())
}
