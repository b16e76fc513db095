//! Correct peers on a busy machine: some of their messages are late, and later ones overtake them.
//!
//! A whole run on one has no finding, whichever messages those are.

use std::sync::{Arc, Mutex};

use engine::runner::Selection;
use libtest_mimic::{Failed, Trial};
use reference::client::{ClientInterceptor, intercept};

use crate::faults::prelude::*;
use crate::mutant::{Kind, Mutant};

const SEEDS: u64 = 6;
const ONE_IN: u8 = 8;
/// Far more than the grace of a first look, and less than that of a second.
const MOST_MILLIS: u64 = 400;

pub fn trials(variants: &[Mutant]) -> Vec<Trial> {
    let trial = |name: String, peer: &Mutant, seed: u64| {
        let peer = peer.clone();
        Trial::test(format!("late::{name}::{seed}"), move || passes(&peer, seed))
    };
    let mut trials = Vec::new();
    for peer in reference_peers() {
        let name = format!("{}::{}::{}", peer.role, peer.transport, peer.revision);
        trials.extend((0..SEEDS).map(|seed| trial(name.clone(), &peer, seed)));
    }
    for variant in variants.iter().filter(|variant| variant.script.is_none()) {
        let name = format!("variant::{}", variant.name());
        trials.extend((0..SEEDS).map(|seed| trial(name.clone(), variant, seed).with_ignored_flag(true)));
    }
    trials
}

fn reference_peers() -> Vec<Mutant> {
    let revisions = [Revision::V2025_03_26, Era::Handshake.newest(), Era::Stateless.newest()];
    let usual = [Transport::Stdio, Transport::Http].map(|transport| revisions.map(|it| (transport, it)));
    let mut peers = Mutants::of(Kind::Lawful);
    for (transport, revision) in usual.into_iter().flatten().chain([(Transport::Sse, Revision::V2024_11_05)])
    {
        peers.server(jsonrpc::REQUEST_ANSWERED, || ()).on(revision).over(transport);
        peers.client(jsonrpc::REQUEST_ANSWERED, ClientInterceptor::default).on(revision).over(transport);
    }
    peers.0
}

fn passes(peer: &Mutant, seed: u64) -> Result<(), Failed> {
    let lateness = Lateness(Arc::new(fastrand::Rng::with_seed(seed).into()));
    let late = match peer.role {
        Role::Server => late_server(peer, lateness),
        Role::Client => late_client(peer, lateness),
    };
    crate::verdicts::passes(crate::run::mutant(&late, Selection::default())?)
}

fn late_server(usual: &Mutant, lateness: Lateness) -> Mutant {
    let (interceptor, http, of_requests) = (usual.interceptor.clone(), usual.http.clone(), lateness.clone());
    let is_stdio = usual.transport == Transport::Stdio;
    let responses = move || {
        let lateness = lateness.clone();
        on_outgoing(move |message, wire| {
            let may_be_late = match message.get("result") {
                // One that is held back past the cancellation of its call is a true finding.
                Some(_) => !wire.is_for(Method::CallTool),
                // On HTTP, the late refusal of something that is no request would go to the GET stream.
                None => is_stdio,
            };
            lateness.of_response(message).filter(|_| may_be_late)
        })
    };
    let mut late = usual.clone();
    late.interceptor = Arc::new(move || Box::new(interceptor().and(responses())));
    late.http = Arc::new(move |server| http(server.layer(of_requests.of_requests())));
    late
}

fn late_client(usual: &Mutant, lateness: Lateness) -> Mutant {
    let (mut late, own) = (usual.clone(), usual.intercept.clone());
    late.intercept = Some(Arc::new(move || {
        let (lateness, requests) = (lateness.clone(), intercept::through(lateness.of_requests()));
        let responses = intercept::sending(move |message, _| lateness.of_response(message));
        own.as_ref().map_or_else(ClientInterceptor::default, |own| own()).and(responses).and(requests)
    }));
    late
}

/// One sequence for all connections, so that a second look does not meet the delays of the first.
#[derive(Clone)]
struct Lateness(Arc<Mutex<fastrand::Rng>>);

impl Lateness {
    fn next(&self) -> Option<Duration> {
        let mut rng = self.0.lock().ok()?;
        (rng.u8(..ONE_IN) == 0).then(|| Duration::from_millis(rng.u64(..MOST_MILLIS)))
    }

    fn of_response(&self, message: &Value) -> Option<Flow> {
        self.next().filter(|_| message.get("method").is_none()).map(Flow::Delay)
    }

    /// As when an HTTP request waits for its connection to be accepted.
    fn of_requests(&self) -> impl Layer + use<> {
        let lateness = self.clone();
        around(async move |request, next| {
            if let Some(delay) = lateness.next() {
                sleep(delay).await;
            }
            next.run(request).await
        })
    }
}
