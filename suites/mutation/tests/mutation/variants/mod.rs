//! Lawful variants of the reference peers: one for each MAY, and each choice that the text leaves open.
//!
//! A whole run on one has no finding, and passes the check that the variant names.

mod app;
mod auth;
mod base;
mod clients;
mod extensions;
mod features;
mod http;
mod interaction;
mod limits;
mod tasks;

use crate::mutant::{Kind, Mutant, Mutants};

pub fn all() -> Vec<Mutant> {
    let mut variants = Mutants::of(Kind::Lawful);
    checks::register! { &mut variants =>
        app, auth, base, clients, extensions, features, http, interaction, limits, tasks,
    }
    variants.0
}
