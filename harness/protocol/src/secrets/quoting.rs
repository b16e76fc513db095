//! Writing one word of a command line, so that a shell passes it on as it is.

#[derive(Clone, Copy, Debug)]
pub enum Shell {
    Posix,
    /// A word without `$`, `%`, a backtick or quotes is written so that `cmd.exe` reads it too.
    PowerShell,
}

pub enum Piece<'a> {
    Text(&'a str),
    /// The `=` of `NAME=VALUE`.
    Equals,
    /// The value of the environment variable with this name.
    Variable(String),
}

impl Shell {
    pub fn current() -> Self {
        // Git Bash and MSYS2 set this.
        if cfg!(windows) && std::env::var_os("MSYSTEM").is_none() { Self::PowerShell } else { Self::Posix }
    }

    pub fn word(self, pieces: &[Piece]) -> String {
        match self {
            Self::Posix => pieces.iter().map(for_posix).collect(),
            Self::PowerShell => for_powershell(pieces),
        }
    }
}

fn for_posix(piece: &Piece) -> String {
    match piece {
        // Only a NUL cannot be quoted, and no argument holds one.
        Piece::Text(text) => shlex::try_quote(text).unwrap_or_default().into(),
        Piece::Equals => "=".into(),
        Piece::Variable(name) => format!("\"${name}\""),
    }
}

/// PowerShell ends a word at its closing quote, so all pieces go into one string.
fn for_powershell(pieces: &[Piece]) -> String {
    let mut word = String::new();
    for piece in pieces {
        match piece {
            Piece::Text(text) => text.chars().for_each(|c| {
                word.extend("`$\"“”„".contains(c).then_some('`').into_iter().chain([c]));
            }),
            Piece::Equals => word.push('='),
            Piece::Variable(name) => word += &format!("${{env:{name}}}"),
        }
    }
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || r"_-./\:=".contains(c));
    // It would split `-a.b` and `-a:b`, and keep `--` from a script such as npm's launchers.
    let is_its_own = word == "--" || (word.starts_with('-') && word.contains(['.', ':']));
    if is_plain && !is_its_own && !word.is_empty() { word } else { format!("\"{word}\"") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powershell_gets_each_word_whole() {
        for (word, quoted) in [
            (r"C:\notes\server.js", r"C:\notes\server.js"),
            (r"C:\My Notes\it's.js", r#""C:\My Notes\it's.js""#),
            ("--stdio", "--stdio"),
            ("--", r#""--""#),
            ("-Dnotes.home=x", r#""-Dnotes.home=x""#),
            ("@acme/notes", r#""@acme/notes""#),
            ("a,b;c&d", r#""a,b;c&d""#),
            (r#"$(x) "y" `z` “w”"#, r#""`$(x) `"y`" ``z`` `“w`”""#),
            ("", r#""""#),
        ] {
            assert_eq!(Shell::PowerShell.word(&[Piece::Text(word)]), quoted);
        }
    }

    #[test]
    fn a_variable_may_stand_within_a_word() {
        let pieces = [Piece::Text("--key"), Piece::Equals, Piece::Variable("KEY".into()), Piece::Text("x y")];
        assert_eq!(Shell::Posix.word(&pieces), r#"--key="$KEY"'x y'"#);
        assert_eq!(Shell::PowerShell.word(&pieces), r#""--key=${env:KEY}x y""#);
    }
}
