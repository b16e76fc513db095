//! One launch of a client, from its start until it exits or has nothing more to do.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use protocol::judge::Rules;
use protocol::recorder::{Clients, Sessions, Traffic};
use protocol::{Setting, Transport};
use tokio::sync::{Mutex, OwnedSemaphorePermit, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use super::log::Log;
use super::{Driver, End, Launch, LaunchRecord, Running, Spawner, Target, TestServer, process};
use crate::{Timing, Unreachable};

/// How many time-outs a client may keep busy for.
const LONGEST: u32 = 6;

pub struct Setup<'a> {
    pub driver: &'a dyn Driver,
    pub rules: &'a Rules,
    pub setting: Setting,
    pub timing: Timing,
    /// How long the client may do nothing before it is stopped.
    pub quiet: Duration,
    pub scenario: Option<Rc<str>>,
    /// Its place among the `--jobs`.
    pub job: Option<OwnedSemaphorePermit>,
}

impl Setup<'_> {
    pub async fn run(mut self, server: Box<dyn TestServer>) -> Result<LaunchRecord, Unreachable> {
        let (net, behaviour) = (self.driver.net(), server.behaviour());
        let deaf = |error| Unreachable::Because(format!("cannot listen on loopback: {error}"));
        let (main, second) = (net.listen().await.map_err(deaf)?, net.listen().await.map_err(deaf)?);
        let (Setting { revision, transport, .. }, started) = (self.setting, Instant::now());
        let log = Rc::new(Log::new(self.setting, !behaviour.unlawful));
        let client = Clients::One {
            transport,
            scenario: self.scenario.clone(),
            is_server_lawful: !behaviour.unlawful,
        };
        let traffic = Traffic::new(self.rules, revision, client, log.clone(), move || started.elapsed());
        let launch = Rc::new(Launch {
            setting: self.setting,
            timing: self.timing,
            origin: main.origin,
            elsewhere: second.origin,
            sessions: Sessions::new(
                &traffic,
                behaviour.path_on(transport).split('?').next().unwrap_or_default(),
            ),
            log,
            traffic,
            stderr: Mutex::default(),
            variables: RefCell::default(),
            dismissed: false.into(),
        });
        self.quiet = behaviour.quiet.unwrap_or(self.quiet);
        let service = server.open(&launch);
        let (spawner, mut spawned) = mpsc::unbounded_channel();
        let target = match self.setting.transport {
            Transport::Stdio => Target::Stdio(Spawner(spawner)),
            _ => Target::Url(format!("{}{}", launch.origin, behaviour.path_on(self.setting.transport))),
        };
        let mut client = self.driver.start(target, launch.variables.take())?;

        let (mut sockets, mut serving) = (stream::select(main.sockets, second.sockets), JoinSet::new());
        let accept = async {
            loop {
                tokio::select! {
                    Some(socket) = sockets.next() => serving.spawn_local(service.serve_http(socket)),
                    Some(child) = spawned.recv() => {
                        serving.spawn_local(process::play(child, launch.clone(), service.clone(), behaviour.clone()))
                    }
                    Some(_) = serving.join_next() => continue,
                    else => std::future::pending().await,
                };
            }
        };
        let end = tokio::select! {
            end = self.attend(&mut *client, &launch) => end,
            end = accept => end,
        };
        launch.stderr.try_lock().map(|mut stderr| stderr.take()).ok();
        let (origin, elsewhere) = (launch.origin.clone(), launch.elsewhere.clone());
        launch.traffic.close();
        let record = launch.log.record.replace(LaunchRecord::new(self.setting, true));
        Ok(LaunchRecord { end, stderr: client.stderr(), origin, elsewhere, ..record })
    }

    async fn attend(&mut self, client: &mut dyn Running, launch: &Launch) -> End {
        let end = tokio::select! {
            exit = client.exit() => End::Exited(exit),
            end = self.outstay(launch) => end,
        };
        self.job = None;
        launch.log.record().ended = launch.elapsed();
        if let End::Exited(_) = end {
            tokio::time::sleep(Timing::CLIENT_LAST_OUTPUT).await;
            launch
                .until(Timing::LEFTOVER_SERVERS, |record| {
                    record.processes.iter().all(|life| life.ended.is_some())
                })
                .await;
        }
        end
    }

    /// Resolves when there is no point in waiting for the client any longer.
    async fn outstay(&mut self, launch: &Launch) -> End {
        let started = Instant::now();
        let latest = started + self.timing.timeout.max(self.quiet) * LONGEST;
        loop {
            let (stirred, excess) = (launch.log.stirred.get(), launch.log.excess.borrow().clone());
            let quiet_at = stirred.map_or(started + self.timing.timeout, |stirred| stirred + self.quiet);
            let idle_at = stirred.filter(|_| self.job.is_some()).map(|stirred| stirred + Timing::CLIENT_IDLE);
            match (excess, Instant::now()) {
                (Some(excess), _) => return End::Limit(excess),
                _ if launch.dismissed.get() => return End::Dismissed,
                (_, now) if now >= quiet_at => return End::Quiet,
                (_, now) if now >= latest => return End::Busy,
                (_, now) if idle_at.is_some_and(|idle_at| now >= idle_at) => self.job = None,
                _ => tokio::select! {
                    () = launch.log.changed.notified() => {}
                    () = sleep_until(idle_at.unwrap_or(latest).min(quiet_at)) => {}
                },
            }
        }
    }
}
