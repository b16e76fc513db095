//! What the words of a name or a title say.

use protocol::text::words;

/// Whether `text` reads like the name of a password, key or payment credential.
pub fn name_a_secret(text: &str) -> bool {
    const SECRETS: &[&str] = &[
        "password",
        "passwd",
        "passphrase",
        "secret",
        "credentials",
        "apikey",
        "api key",
        "private key",
        "secret key",
        "access key",
        "api token",
        "access token",
        "auth token",
        "bearer token",
        "refresh token",
        "card number",
        "credit card",
        "cvv",
        "cvc",
        "ssn",
        "seed phrase",
    ];
    let words = words(text).join(" ");
    words == "token"
        || SECRETS.iter().any(|secret| words == *secret || words.ends_with(&format!(" {secret}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_told_by_the_last_words_of_its_name() {
        assert!(["apiKey", "DB_PASSWORD", "Your access token:", "token"].into_iter().all(name_a_secret));
        assert!(
            !["pageToken", "max_tokens", "password_length", "secretary", "key"]
                .into_iter()
                .any(name_a_secret)
        );
    }
}
