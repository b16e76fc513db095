//! One launch of a client, from its start until it exits or has nothing more to do.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use protocol::judge::Rules;
use protocol::{Setting, Transport};
use tokio::sync::{Mutex, Notify, OwnedSemaphorePermit, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::{Driver, End, Host, Running, Spawner, Tap, Target, Venue, Visit, child};
use crate::peer::Patience;
use crate::subject::Unreachable;

/// A client that has been quiet for this long is waiting, and leaves its core to another.
const IDLE: Duration = Duration::from_millis(250);
/// How long what a client sent before it exited may take to arrive.
const IN_FLIGHT: Duration = Duration::from_millis(20);
/// How long we watch for the end of the server processes of a client that has exited.
const AFTERMATH: Duration = Duration::from_millis(600);
/// How many time-outs a client may keep busy for.
const LONGEST: u32 = 6;

pub struct Launch<'a> {
    pub driver: &'a dyn Driver,
    pub rules: &'a Rules,
    pub setting: Setting,
    pub patience: Patience,
    /// How long the client may do nothing before it is stopped.
    pub quiet: Duration,
    pub scenario: Option<Rc<str>>,
    /// Its place among the `--jobs`.
    pub job: Option<OwnedSemaphorePermit>,
}

impl Launch<'_> {
    pub async fn run(mut self, host: Box<dyn Host>) -> Result<Visit, Unreachable> {
        let (net, conduct) = (self.driver.net(), host.conduct());
        let deaf = |error| Unreachable::Because(format!("cannot listen on loopback: {error}"));
        let (main, second) = (net.listen().await.map_err(deaf)?, net.listen().await.map_err(deaf)?);
        let tap = Tap::new(self.rules, self.setting, &conduct, self.scenario.clone());
        let venue = Rc::new(Venue {
            setting: self.setting,
            patience: self.patience,
            origin: main.origin,
            elsewhere: second.origin,
            tap: RefCell::new(tap),
            stderr: Mutex::default(),
            variables: RefCell::default(),
            dismissed: false.into(),
            changed: Notify::new(),
        });
        self.quiet = conduct.quiet.unwrap_or(self.quiet);
        let service = host.open(&venue);
        let (spawner, mut spawned) = mpsc::unbounded_channel();
        let target = match self.setting.transport {
            Transport::Stdio => Target::Stdio(Spawner(spawner)),
            _ => Target::Url(format!("{}{}", venue.origin, conduct.path_on(self.setting.transport))),
        };
        let mut client = self.driver.start(target, venue.variables.take())?;

        let (mut sockets, mut serving) = (stream::select(main.sockets, second.sockets), JoinSet::new());
        let accept = async {
            loop {
                tokio::select! {
                    Some(socket) = sockets.next() => serving.spawn_local(service.serve_http(socket)),
                    Some(process) = spawned.recv() => {
                        serving.spawn_local(child::play(process, venue.clone(), service.clone(), conduct.clone()))
                    }
                    Some(_) = serving.join_next() => continue,
                    else => std::future::pending().await,
                };
            }
        };
        let end = tokio::select! {
            end = self.attend(&mut *client, &venue) => end,
            end = accept => end,
        };
        venue.stderr.try_lock().map(|mut stderr| stderr.take()).ok();
        let (origin, elsewhere) = (venue.origin.clone(), venue.elsewhere.clone());
        Ok(Visit { stderr: client.stderr(), origin, elsewhere, ..venue.tap(|tap| tap.finish(end)) })
    }

    async fn attend(&mut self, client: &mut dyn Running, venue: &Venue) -> End {
        let end = tokio::select! {
            exit = client.exit() => End::Exited(exit),
            end = self.outstay(venue) => end,
        };
        self.job = None;
        venue.tap(|tap| tap.client_ended());
        if let End::Exited(_) = end {
            tokio::time::sleep(IN_FLIGHT).await;
            venue.until(AFTERMATH, |visit| visit.processes.iter().all(|life| life.ended.is_some())).await;
        }
        end
    }

    /// Resolves when there is no point in waiting for the client any longer.
    async fn outstay(&mut self, venue: &Venue) -> End {
        let started = Instant::now();
        let latest = started + self.patience.timeout.max(self.quiet) * LONGEST;
        loop {
            let (stirred, excess) = {
                let tap = venue.tap.borrow();
                (tap.stirred, tap.excess.clone())
            };
            let quiet_at = stirred.map_or(started + self.patience.timeout, |stirred| stirred + self.quiet);
            let idle_at = stirred.filter(|_| self.job.is_some()).map(|stirred| stirred + IDLE);
            match (excess, Instant::now()) {
                (Some(excess), _) => return End::Limit(excess),
                _ if venue.dismissed.get() => return End::Dismissed,
                (_, now) if now >= quiet_at => return End::Quiet,
                (_, now) if now >= latest => return End::Busy,
                (_, now) if idle_at.is_some_and(|idle_at| now >= idle_at) => self.job = None,
                _ => tokio::select! {
                    () = venue.changed.notified() => {}
                    () = sleep_until(idle_at.unwrap_or(latest).min(quiet_at)) => {}
                },
            }
        }
    }
}
