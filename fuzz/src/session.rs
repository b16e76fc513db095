//! Whole sessions against the reference server. A finding is a fault of that server or a false finding.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use engine::runner::{Options, RevisionChoice, Subject};
use engine::transport::ServerSubject;
use fuzzer::StreamPlayer;
use protocol::Transport;
use reference::http::{self, HttpServer};
use reference::{self, Config, Server};
use tokio::runtime::{Builder, Runtime};
use tokio::task::LocalSet;

const TRANSPORTS: [Transport; 3] = [Transport::Stdio, Transport::Http, Transport::Sse];

struct Bench {
    /// On a paused clock, waiting costs nothing.
    runtime: Runtime,
    tasks: LocalSet,
    sessions: RefCell<[Option<StreamPlayer>; TRANSPORTS.len()]>,
}

thread_local! {
    // Dropping a runtime needs thread-locals that may be gone by then.
    static BENCH: ManuallyDrop<Bench> = ManuallyDrop::new(Bench {
        runtime: Builder::new_current_thread().enable_time().start_paused(true).build().expect("a runtime"),
        tasks: LocalSet::new(),
        sessions: RefCell::default(),
    });
}

pub fn session(input: &[u8]) {
    let Some((&transport, choices)) = input.split_first() else { return };
    let index = usize::from(transport) % TRANSPORTS.len();
    BENCH.with(|bench| {
        let session = &mut bench.sessions.borrow_mut()[index];
        let session =
            session.get_or_insert_with(|| bench.tasks.block_on(&bench.runtime, open(TRANSPORTS[index])));
        let case = session.generate(choices);
        let failed = bench
            .tasks
            .block_on(&bench.runtime, session.play(&case, fuzzer::Mode::Paused))
            .expect("it starts");
        assert!(failed.is_empty(), "on {}: {failed:#?}\n{case}", TRANSPORTS[index]);
    });
}

async fn open(transport: Transport) -> StreamPlayer {
    let options = reference::open_up(Options { revisions: RevisionChoice::All, ..Options::default() });
    let subject: Rc<dyn ServerSubject> = match transport {
        Transport::Stdio => Rc::new(reference::stdio_subject(Config::default(), || ())),
        _ => Rc::new(http::subject(transport, options.timeout, || HttpServer::new(Server::default(), ()))),
    };
    StreamPlayer::open(Subject::Server(subject), checks::suite().context(options)).await.expect("it starts")
}
