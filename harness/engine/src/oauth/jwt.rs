//! JSON Web Tokens: the keys that sign them, and reading one.

use std::time::SystemTime;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as BASE64};
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED, ECDSA_P256_SHA256_FIXED_SIGNING as ES256,
    ECDSA_P384_SHA384_FIXED_SIGNING as ES384, EcdsaKeyPair, KeyPair, RSA_PKCS1_SHA256, RsaKeyPair,
    UnparsedPublicKey,
};
use rustls_pki_types::PrivateKeyDer;
use rustls_pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::unguessable;

const RANDOMNESS: &str = "the system provides randomness";

pub struct Key {
    /// Its `kid`.
    pub id: Option<String>,
    algorithm: &'static str,
    pair: Pair,
}

enum Pair {
    Ecdsa(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error("it holds no private key in PEM that is not encrypted")]
    NoKey,
    #[error("it is in the SEC1 format; convert it with `openssl pkcs8 -topk8 -nocrypt`")]
    Sec1,
    #[error("it is not a key for P-256, P-384, or RSA with 2048 to 4096 bits")]
    Unsupported,
}

impl Key {
    pub fn from_pem(pem: &str) -> Result<Self, KeyError> {
        let pem = pem.trim_start_matches('\u{feff}');
        let rsa = |pair| ("RS256", Pair::Rsa(pair));
        let (algorithm, pair) =
            match PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|_| KeyError::NoKey)? {
                PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()).map(rsa),
                PrivateKeyDer::Pkcs8(key) => {
                    let der = key.secret_pkcs8_der();
                    let ecdsa = |name, curve| {
                        Ok((name, Pair::Ecdsa(EcdsaKeyPair::from_pkcs8(curve, der, &SystemRandom::new())?)))
                    };
                    RsaKeyPair::from_pkcs8(der)
                        .map(rsa)
                        .or_else(|_| ecdsa("ES256", &ES256))
                        .or_else(|_| ecdsa("ES384", &ES384))
                }
                _ => return Err(KeyError::Sec1),
            }
            .map_err(|_| KeyError::Unsupported)?;
        Ok(Self { id: None, algorithm, pair })
    }

    /// A JWT whose header has the `typ` given.
    pub fn sign(&self, kind: &str, claims: &Value) -> String {
        let mut header = json!({"alg": self.algorithm, "typ": kind});
        self.id.iter().for_each(|id| header["kid"] = id.as_str().into());
        let signed = format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()));
        let signature = match &self.pair {
            Pair::Ecdsa(pair) => {
                pair.sign(&SystemRandom::new(), signed.as_bytes()).expect(RANDOMNESS).as_ref().into()
            }
            Pair::Rsa(pair) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
                    .expect(RANDOMNESS);
                signature
            }
        };
        format!("{signed}.{}", BASE64.encode(signature))
    }
}

/// An ES256 key that lives as long as a test.
pub struct TestKey {
    pub key: Key,
    pub pem: String,
    point: Vec<u8>,
}

impl TestKey {
    pub fn generate() -> Self {
        let pkcs8 = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).expect(RANDOMNESS);
        let pair = EcdsaKeyPair::from_pkcs8(&ES256, pkcs8.as_ref(), &SystemRandom::new())
            .expect("ring reads its own key");
        let lines: Vec<_> = pkcs8.as_ref().chunks(48).map(|line| BASE64_STANDARD.encode(line)).collect();
        Self {
            pem: format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", lines.join("\n")),
            point: pair.public_key().as_ref().into(),
            key: Key { id: Some(unguessable()), algorithm: "ES256", pair: Pair::Ecdsa(pair) },
        }
    }

    pub fn jwks(&self) -> Value {
        // An uncompressed point: one byte that says so, then both coordinates.
        let (x, y) = self.point[1..].split_at(32);
        let (x, y) = (BASE64.encode(x), BASE64.encode(y));
        json!({"keys": [{"kty": "EC", "crv": "P-256", "alg": "ES256", "use": "sig", "kid": self.key.id, "x": x, "y": y}]})
    }

    pub fn has_signed(&self, token: &str) -> bool {
        let public = UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, &self.point);
        let parts = token
            .rsplit_once('.')
            .and_then(|(signed, signature)| Some((signed, BASE64.decode(signature).ok()?)));
        parts.is_some_and(|(signed, signature)| public.verify(signed.as_bytes(), &signature).is_ok())
    }
}

/// What a JWT claims, whoever has signed it.
pub fn claims_of(token: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64.decode(token.split('.').nth(1)?).ok()?).ok()
}

/// In seconds, as claims have it.
pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_key_verifies_a_token() {
        let own = TestKey::generate();
        let (token, jwk) = (own.key.sign("JWT", &json!({"sub": "a"})), &own.jwks()["keys"][0]);
        let coordinate = |name: &str| BASE64.decode(jwk[name].as_str().unwrap()).unwrap();
        assert_eq!([vec![4], coordinate("x"), coordinate("y")].concat(), own.point);
        assert!(own.has_signed(&token) && !TestKey::generate().has_signed(&token));
        assert_eq!(claims_of(&token), Some(json!({"sub": "a"})));
    }

    #[test]
    fn a_key_file_as_editors_save_it_reads_the_same() {
        let own = TestKey::generate();
        let crlf = own.pem.replace('\n', "\r\n");
        for pem in [&own.pem, &crlf, &format!("\u{feff}{crlf}"), &format!("For CI.\n{}", own.pem.trim_end())]
        {
            assert!(own.has_signed(&Key::from_pem(pem).unwrap().sign("JWT", &json!({}))));
        }
    }

    #[test]
    fn a_key_that_cannot_be_used_names_the_cause() {
        let labelled =
            |label: &str| Key::from_pem(&TestKey::generate().pem.replace("PRIVATE KEY", label)).err();
        assert_eq!(labelled("PUBLIC KEY"), Some(KeyError::NoKey));
        assert_eq!(labelled("ENCRYPTED PRIVATE KEY"), Some(KeyError::NoKey));
        assert_eq!(labelled("EC PRIVATE KEY"), Some(KeyError::Sec1));
        assert_eq!(labelled("RSA PRIVATE KEY"), Some(KeyError::Unsupported));
    }
}
