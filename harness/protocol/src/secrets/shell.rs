//! A command line for the user's shell, with a variable in the place of each secret.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;

use super::Secrets;
use super::find::{Found, Origin, apart, in_command, in_text};
use super::plain::{is_named_a_secret, is_plain, is_secret_variable};
use super::quoting::{Piece, Shell};
use crate::text::words;

/// One word for the user's shell.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    Shell::current().word(&[Piece::Text(&word.as_ref().to_string_lossy())])
}

/// One word that the user's shell fills in from a variable.
pub fn from_variable(name: &str) -> String {
    Shell::current().word(&[Piece::Variable(name.into())])
}

/// Gives each secret of one line a variable: the one that holds it already, or else one named for its place.
pub struct ShellLine {
    /// Those that are known from another place, and may stand in the line without a name.
    known: Secrets,
    values: BTreeMap<String, String>,
    shell: Shell,
}

impl ShellLine {
    pub fn new(known: Secrets) -> Self {
        Self::for_shell(Shell::current(), known)
    }

    pub(super) fn for_shell(shell: Shell, known: Secrets) -> Self {
        Self { known, values: BTreeMap::new(), shell }
    }

    pub fn command(&mut self, command: &[String], origin: Origin) -> Vec<String> {
        command.iter().zip(in_command(command, origin)).map(|(word, found)| self.word(word, found)).collect()
    }

    pub fn url(&mut self, url: &str) -> String {
        self.word(url, in_text(url))
    }

    /// `NAME=VALUE`, where the value is hidden whole unless it is plain.
    pub fn variable(&mut self, name: &str, value: &str) -> String {
        let value = match !is_secret_variable(name, value)
            && in_text(value).is_empty()
            && !self.known.found_in(value)
        {
            true => Piece::Text(value),
            false => Piece::Variable(self.name_for(name, value)),
        };
        self.shell.word(&[Piece::Text(name), Piece::Equals, value])
    }

    fn word(&mut self, word: &str, mut found: Vec<Found>) -> String {
        let known = self.known.find(word).into_iter().filter(|it| !it.is_word || it.at.len() == word.len());
        found.extend(known.map(|it| Found { at: it.at, name: "secret".into() }));
        let (found, mut pieces, mut from) = (apart(found), Vec::new(), 0);
        for Found { at, name } in &found {
            pieces.extend((at.start > from).then(|| Piece::Text(&word[from..at.start])));
            pieces.push(Piece::Variable(self.name_for(name, &word[at.clone()])));
            from = at.end;
        }
        pieces.extend((from < word.len() || found.is_empty()).then(|| Piece::Text(&word[from..])));
        self.shell.word(&pieces)
    }

    fn name_for(&mut self, place: &str, value: &str) -> String {
        if let Some((name, _)) = self.values.iter().find(|(_, named)| *named == value) {
            return name.clone();
        }
        let is_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let own = Some(words(place).join("_").to_uppercase())
            .filter(|name| is_name(name))
            .unwrap_or("SECRET".into());
        let holders =
            env::vars_os().filter(|(_, held)| held == value).filter_map(|(name, _)| name.into_string().ok());
        // A plain word may be the value of any variable by chance, and to name that would give it away.
        let holders =
            holders.filter(|name| is_name(name) && (!is_plain(value) || is_named_a_secret(name, value)));
        let is_free = |name: &String| env::var_os(name).is_none() && !self.values.contains_key(name);
        let mut numbered = [own.clone()].into_iter().chain((2..).map(|nth| format!("{own}_{nth}")));
        let name = holders.min_by_key(|name| (*name != own, name.clone())).or_else(|| numbered.find(is_free));
        let name = name.unwrap_or_default();
        self.values.insert(name.clone(), value.into());
        name
    }
}
