//! Streams whose choices come from proptest or libFuzzer.

use std::error::Error;
use std::rc::Rc;
use std::sync::mpsc;
use std::thread;

use engine::runner::block_on;
use fuzzer::StreamPlayer;
use protocol::Role;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::Server;
use crate::in_process::Panics;
use crate::plan::{Job, Plan};

/// A stream of messages, as the choices that make it. A [`Player`] turns them into messages from the protocol
/// model and its server's own lists. Fewer and smaller choices give a shorter and plainer stream, so whatever
/// shrinks them shrinks the stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream(Vec<u8>);

#[cfg(feature = "proptest")]
impl Stream {
    /// Streams for `proptest!`.
    pub fn strategy() -> impl proptest::strategy::Strategy<Value = Self> {
        use proptest::prelude::{Strategy, any};
        /// Enough for a few dozen messages.
        const MAX_CHOICES: usize = 512;

        proptest::collection::vec(any::<u8>(), 0..=MAX_CHOICES).prop_map(Self)
    }
}

impl<'a> arbitrary::Arbitrary<'a> for Stream {
    fn arbitrary(input: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        input.arbitrary().map(Self)
    }

    fn arbitrary_take_rest(input: arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(Self(input.take_rest().into()))
    }
}

/// A stream, and where to send what went wrong with it.
type Order = (Stream, mpsc::Sender<Result<(), String>>);

/// Plays [`Stream`]s to a server, whose lists it reads only once. It can be kept in a `static`.
#[derive(Debug)]
pub struct Player(UnboundedSender<Order>);

impl Server {
    /// For a property test or a cargo-fuzz target.
    pub fn player(self) -> Player {
        let (orders, inbox) = unbounded_channel();
        thread::spawn(move || block_on(serve(Plan { job: Job::Fuzz, ..self.plan }, inbox)));
        Player(orders)
    }
}

impl Player {
    /// Plays a stream on a new connection.
    ///
    /// # Panics
    ///
    /// If the server cannot be started, crashes, hangs or breaks a MUST. The message ends with the stream, as a
    /// case for [`Server::replay`].
    #[track_caller]
    pub fn assert_survives(&self, stream: &Stream) {
        let (reply, outcome) = mpsc::channel();
        self.0.send((stream.clone(), reply)).ok();
        if let Err(failure) = outcome.recv().expect("mcp-caliper itself panicked") {
            panic!("{failure}");
        }
    }
}

async fn serve(plan: Plan, mut inbox: UnboundedReceiver<Order>) {
    let mut session = open(&plan).await;
    while let Some((stream, reply)) = inbox.recv().await {
        let outcome = match &mut session {
            Ok(session) => play(session, &stream).await,
            Err(cause) => Err(format!("no verdict: {cause}")),
        };
        reply.send(outcome).ok();
    }
}

async fn open(plan: &Plan) -> Result<StreamPlayer, Box<dyn Error>> {
    let mut context = plan.context(&plan.suite(), Rc::new(|_| ()))?;
    let server = plan.resolved(&mut context)?.subject(&mut context, &Panics::of(Role::Server)).await?;
    Ok(StreamPlayer::open(server, context).await?)
}

async fn play(session: &mut StreamPlayer, stream: &Stream) -> Result<(), String> {
    let (case, failed) = session.play(&stream.0).await.map_err(|cause| format!("no verdict: {cause}"))?;
    let failures: Vec<_> = failed
        .iter()
        .map(|check| format!("FAIL  {}: {}", check.id, reports::loggable(&check.message)))
        .collect();
    if failures.is_empty() { Ok(()) } else { Err(format!("{}\n\n{case}", failures.join("\n"))) }
}
