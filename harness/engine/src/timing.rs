//! Every wait of ours. A duration that defines a fault, such as too many pings in 2 s, is beside its check.

use std::time::Duration;

const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// How long we wait: the user's time-out, and the fixed waits below.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// For any answer.
    pub timeout: Duration,
    /// Whether this is the second look at a time-out or a silence, which has to be conclusive.
    pub confirming: bool,
}

/// Processes and stdio.
impl Timing {
    /// How long a subject gets to leave once its input is closed, and again once it has been sent TERM.
    pub const TIME_TO_SAVE: Duration = ms(5_000);
    /// The least that is left of that, for a server that has let it run out before.
    pub const LEAST_TIME_TO_SAVE: Duration = ms(1_000);
    /// A signal this soon after the first is the same one, passed on by a launcher such as `npx` that got it too.
    pub const SIGNAL_ECHO: Duration = ms(100);
    /// How long a process gets to die of KILL.
    pub const KILL_GRACE: Duration = ms(1_000);
    /// How often we look for descendants that have outlived a process.
    pub const DESCENDANTS_POLL: Duration = ms(25);
    /// How long the last of stderr may take to arrive after an exit.
    pub const STDERR_GRACE: Duration = ms(100);
    /// How long the last of its output may take to arrive, once a subject has been stopped.
    pub const OUTPUT_GRACE: Duration = ms(300);
    /// How long after its output closes a process may take to be seen to exit.
    pub const EXIT_AFTER_OUTPUT: Duration = ms(1_000);
    /// The pause between the pieces of a split write, which lets the subject read each by itself.
    pub const PAUSE_AT_CUT: Duration = ms(2);
    /// How long apart a server's exit and the end of its output may be.
    pub const PROXY_LINGER: Duration = ms(300);
}

/// HTTP and rate limits.
impl Timing {
    /// After a refusal for rate, the wait doubles from this to the next.
    pub const FIRST_BACKOFF: Duration = ms(250);
    pub const LONGEST_BACKOFF: Duration = ms(8_000);
    /// How long after its first such wait a run still waits at all.
    pub const THROTTLED_RUN: Duration = ms(300_000);
    /// Just over the commonest window of a rate limit.
    pub const RATE_WINDOW: Duration = ms(1100);
    /// How long one request may wait out rate limits.
    pub const THROTTLED_REQUEST: Duration = ms(180_000);
    /// The longest wait for a 503 that names none.
    pub const LONGEST_FOR_503: Duration = ms(2_000);
    /// Below the shortest common keep-alive time of servers, which is 2 s.
    pub const IDLE_SOCKET: Duration = ms(1_000);
    /// Long enough for the server to see the pieces of a body in separate reads.
    pub const PAUSE_BETWEEN_PIECES: Duration = ms(5);
    /// How long after its sockets close a process may take to be seen to exit.
    pub const EXIT_AFTER_SOCKETS: Duration = ms(500);
    /// A scenario is a suspect in an outage if it sent anything this shortly before the first sign of it.
    pub const SUSPECT_WINDOW: Duration = ms(3_000);
    /// How often we try the port of a server that is starting.
    pub const PORT_POLL: Duration = ms(10);
    /// How long later requests wait for a notification to be acknowledged, so as not to overtake it.
    pub const ACKNOWLEDGEMENT: Duration = ms(1_000);
    /// How long they wait for the GET stream. Some servers send its head only with its first event.
    pub const GET_STREAM: Duration = ms(250);
    pub const REOPEN_DELAY: Duration = ms(1_000);
    /// After this long without the head of a response, we check that the server still serves anyone.
    pub const SLOW_HEAD: Duration = ms(2_000);
    /// How long a stream that owes nothing more is left open.
    pub const FINISHED_STREAM: Duration = ms(5_000);
    /// Between polls of a stream, where the server asks for no wait or a shorter one.
    pub const LEAST_RETRY: Duration = ms(50);
    /// How long a response that its POST did not bring is awaited on the GET stream.
    pub const STRAY_RESPONSE: Duration = ms(250);
    /// How long a person gets to sign in.
    pub const SIGN_IN: Duration = ms(300_000);
}

/// The run of a server.
impl Timing {
    /// For any answer, unless the user says otherwise.
    pub const DEFAULT_TIMEOUT: Duration = ms(10_000);
    /// The same for start-up, which may include a download.
    pub const DEFAULT_START_UP: Duration = ms(60_000);
    /// How long we look for the variable or folder that a host's way of starting it lacks.
    pub const LAUNCH_SEARCH: Duration = ms(180_000);
    /// The bounds of how long we listen on after a barrier.
    pub const SHORTEST_GRACE: Duration = ms(40);
    pub const LONGEST_GRACE: Duration = ms(1_000);
    /// The shortest wait for an answer that a later one has overtaken.
    pub const LEAST_SILENCE: Duration = ms(2_000);
    /// What `server/discover` gets beyond the start-up, before we try the handshake as well.
    pub const DISCOVERY: Duration = ms(500);
    /// How long a server is watched after the last scenario, and after each trial of the search.
    pub const LINGER: Duration = ms(250);
    pub const LINGER_IN_SEARCH: Duration = ms(1_000);
    /// How long is spent on ending our HTTP sessions when a run is cut short.
    pub const HASTY_RELEASE: Duration = ms(500);
}

/// The launch of a client.
impl Timing {
    /// A client that has been quiet for this long is waiting, and leaves its core to another.
    pub const CLIENT_IDLE: Duration = ms(250);
    /// How long what a client sent before it exited may take to arrive.
    pub const CLIENT_LAST_OUTPUT: Duration = ms(20);
    /// How long we watch for the end of the server processes of a client that has exited.
    pub const LEFTOVER_SERVERS: Duration = ms(600);
    /// How long the server takes to die of a signal. An end of input that was sent first shows up in this time.
    pub const SIGNAL_DELAY: Duration = ms(400);
    /// Windows: how soon a relay tries again while our pipe has no free instance.
    pub const BUSY_PIPE: Duration = ms(1);
    /// How long we wait for more from a client that does not exit even when all goes well.
    pub const RESIDENT_QUIET: Duration = ms(1500);
}

/// Scenarios.
impl Timing {
    /// How long a tool without the hint "slow" is waited for.
    pub const QUICK_TOOL: Duration = ms(2_000);
    /// How long a tool is called again in search of a moment when a shared server is not busy.
    pub const QUIET_MOMENT: Duration = ms(4_000);
    /// The least that we wait for what an HTTP server does at once, but does not owe.
    pub const MOMENT: Duration = ms(500);
    /// The least that we wait for the first event of a stream.
    pub const FIRST_EVENT: Duration = ms(1_000);
    /// The least that a server gets to exit at the end of its input.
    pub const LEAST_EXIT: Duration = ms(1500);
    /// How long a server is left with half a line.
    pub const HALF_A_LINE: Duration = ms(50);
    /// Longer than a tick of any clock that a resource is likely to show.
    pub const CLOCK_TICK: Duration = ms(1100);
    /// How long a task is followed before it is cancelled.
    pub const TASK_FOLLOWED: Duration = ms(5_000);
    /// We poll within these bounds, whatever the task suggests.
    pub const TASK_POLLS: [Duration; 2] = [ms(20), ms(500)];
    /// How long a cancelled task is watched, in case its work goes on and ends it a second time.
    pub const TASK_CANCELLED: Duration = ms(600);
    /// How long a requestor may say nothing before it has given up.
    pub const REQUESTOR_QUIET: Duration = ms(3_000);
    /// A client that discards a response may go on waiting for another.
    pub const AFTER_REFUSAL: Duration = ms(3_000);
    /// The longest that a server should need to work off the requests in flight, one by one.
    pub const BACKLOG: Duration = ms(2_000);
    /// Our server holds a message back for this long, so that a client acts on what came before it.
    pub const BRIEF_DELAY: Duration = ms(100);
    /// Between the pieces of an event that our server sends.
    pub const BETWEEN_WRITES: Duration = ms(1);
    /// The same, for a client that may act only after a while.
    pub const LONG_DELAY: Duration = ms(250);
    /// How long a client's requests that are under way take to arrive.
    pub const REQUESTS_UNDER_WAY: Duration = ms(200);
}

/// Sequences of calls.
impl Timing {
    /// How long `server` may take to try each tool.
    pub const LONGEST_TOUR: Duration = ms(120_000);
    /// How long `server` goes on, once it has tried each tool.
    pub const BRIEF_EXPLORATION: Duration = ms(3_000);
    /// A call that has taken this long is followed by a barrier, to see whether it holds up other requests.
    pub const BEFORE_BARRIER: Duration = ms(150);
    /// The least that passes between two reads, when it has to be sure that nothing changes by itself.
    pub const SETTLING: Duration = ms(250);
    /// How long one call is repeated in search of a leak, until a thorough trial has the last word.
    pub const LEAK_SEARCH: Duration = ms(4_000);
    /// How long it is repeated at least, if nothing grows.
    pub const LEAK_GLANCE: Duration = ms(25);
    /// Just over the 5 s for which runtimes keep an idle socket, or a heartbeat waits for its answer.
    pub const IDLE: Duration = ms(7_000);
}

/// Fuzzing.
impl Timing {
    /// Long enough to keep the subject busy, and short enough to leave few suspects.
    pub const FUZZ_ROUND: Duration = ms(25);
    /// A tool whose plainest call takes longer is only called in order to be cancelled.
    pub const FUZZ_SLOW_CALL: Duration = ms(250);
    pub const FUZZ_SURVEY: Duration = ms(4_000);
    /// The shortest silence that is taken for a hang, until a thorough trial has the last word.
    pub const FUZZ_SERVER_HANG: Duration = ms(600);
    /// Between the barriers with which we see whether a refusal passes.
    pub const FUZZ_REFUSAL_POLL: Duration = ms(500);
    /// How long answers may trail a barrier, and a dying subject may go on answering.
    pub const FUZZ_SERVER_GRACE: Duration = ms(30);
    /// The same on a paused clock, where it takes no time.
    pub const FUZZ_LINGER: Duration = ms(5_000);
    /// Some servers send the head of a stream only with its first event.
    pub const FUZZ_GET_STREAM: Duration = ms(20);
    /// The same as `FUZZ_SERVER_HANG`, for a client.
    pub const FUZZ_CLIENT_HANG: Duration = ms(1500);
    /// How long a client that cannot be pinged gets to react.
    pub const FUZZ_CLIENT_GRACE: Duration = ms(20);
}
