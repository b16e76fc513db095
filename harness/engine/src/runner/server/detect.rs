//! Finding out which revisions a server speaks. Each probe has a connection to itself, and none is scored.
//! On stdio, the run goes on with the process of the last probe if it can.

use std::pin::pin;
use std::rc::Rc;

use protocol::judge::{Loss, LossKind, Stop, Verdict, Violation};
use protocol::text::counted;
use protocol::wire::code;
use protocol::{Era, Method, Revision, Revisions, Role, Setting, Transport};

use super::Launcher;
use super::profile::Profile;
use crate::diagnosis::Account;
use crate::peer::{Peer, Reply};
use crate::process::Command;
use crate::runner::options::choose;
use crate::runner::{Event, RevisionChoice};
use crate::{Timing, Unreachable};

/// What one probe showed.
enum Found {
    Speaks(Revision),
    /// It settled on a dated version that we do not know.
    Foreign(String),
    /// It belongs to this era, but its answer is not usable.
    Broken,
    Refused(Reply),
    Lost(Box<Loss>),
}

impl Found {
    fn after_initialize(reply: Reply) -> Self {
        let version = reply.result().get("protocolVersion").as_str().unwrap_or_default();
        match version.parse::<Revision>() {
            Ok(answered) if !answered.is_stateless() => Self::Speaks(answered),
            Err(_) if is_date(version) => Self::Foreign(version.into()),
            _ if reply.is_refusal() => Self::Refused(reply),
            _ => Self::Broken,
        }
    }
}

struct Detector<'a> {
    launcher: &'a Launcher,
    profile: Profile,
}

pub async fn detect(launcher: &Launcher) -> Result<Profile, Unreachable> {
    launcher.prepare().await?;
    if let Some(reason) = launcher.subject.admission().and_then(|it| it.shut_out()) {
        return Err(Unreachable::Because(reason));
    }
    let (mut detector, options) = (Detector { launcher, profile: Profile::default() }, &launcher.options);
    let (old, new) = (Era::Handshake.newest(), Era::Stateless.newest());
    let mut first = None;
    launcher.safeguards.start_up.set(options.start_up.saturating_sub(options.timeout));
    // Each probe costs a launch, so a run that wants one revision of the handshake era asks for that one first.
    if let Some(wanted) = detector.only_handshake_wanted().filter(|_| launcher.is_stdio()) {
        let found = detector.begin_opening(wanted).await?;
        if matches!(found, Found::Speaks(spoken) if spoken == wanted) {
            return Ok(Profile { to_check: vec![wanted], ..detector.profile });
        }
        // Any other outcome may be down to our capabilities, but a time-out is too costly to repeat.
        first = Some(found)
            .filter(|it| wanted == old && matches!(it, Found::Lost(loss) if loss.kind == LossKind::Silent));
    }
    let handshake = match first {
        Some(found) => found,
        None => detector.probe(async |detector| detector.offer(old).await).await?,
    };
    let stateless = detector.probe(async |detector| detector.discover(new, &handshake).await).await?;

    let refuses_both = matches!(handshake, Found::Refused(_)) && !matches!(stateless, Found::Speaks(_));
    let older = Revisions::HANDSHAKE.iter().rev().skip(1).filter(|revision| match &options.revisions {
        _ if matches!(handshake, Found::Lost(_) | Found::Broken) => false,
        RevisionChoice::NewestOfEachEra => refuses_both || matches!(handshake, Found::Foreign(_)),
        RevisionChoice::All => true,
        RevisionChoice::These(chosen) => chosen.contains(revision),
    });
    let older: Vec<_> = older.collect();
    for &revision in &older {
        if !detector.profile.speaks.contains(&revision) {
            detector.probe(async |detector| detector.offer(revision).await).await?;
        }
    }

    let mut profile = detector.profile;
    profile.speaks.sort();
    profile.speaks.dedup();
    let broken = [(&handshake, old), (&stateless, new)]
        .into_iter()
        .filter(|(found, _)| matches!(found, Found::Broken));
    let mut candidates: Vec<_> =
        profile.speaks.iter().copied().chain(broken.map(|(_, revision)| revision)).collect();
    if candidates.is_empty() {
        explain(handshake, stateless, launcher.subject.command())?;
        candidates.push(old);
    }
    // An opening that breaks whatever is offered is judged under the revision that the user asked for.
    if let (RevisionChoice::These(chosen), None) = (&options.revisions, profile.newest_of(Era::Handshake))
        && candidates.contains(&old)
        && !chosen.contains(&old)
    {
        candidates.extend(chosen.iter().filter(|revision| !revision.is_stateless()).max());
    }
    candidates.sort();
    // A server that does not speak the offered revision answers with the newest that it does.
    let newest = profile.newest_of(Era::Handshake);
    let was_tried = |revision: &Revision| older.contains(revision) || Some(*revision) > newest;
    profile.refuses =
        Revision::ALL.iter().copied().filter(was_tried).filter(|it| !candidates.contains(it)).collect();
    profile.to_check = choose(&candidates, &options.revisions, Role::Server)?;
    if profile.to_check.iter().any(|revision| has_checks_in(launcher, *revision)) {
        profile.to_check.retain(|revision| has_checks_in(launcher, *revision));
    }
    Ok(profile)
}

/// Whether `--only` and `--skip` leave anything to check in `revision`.
fn has_checks_in(launcher: &Launcher, revision: Revision) -> bool {
    let setting = Setting { role: Role::Server, revision, transport: launcher.subject.transport() };
    launcher
        .rulebook
        .requirements
        .iter()
        .any(|it| it.applies(setting) && launcher.options.selection.includes(it))
}

impl Detector<'_> {
    fn only_handshake_wanted(&self) -> Option<Revision> {
        let wanted = match &self.launcher.options.revisions {
            RevisionChoice::These(chosen) => {
                chosen.iter().all(|it| *it == chosen[0]).then(|| chosen.first().copied())?
            }
            RevisionChoice::NewestOfEachEra if !has_checks_in(self.launcher, Era::Stateless.newest()) => {
                Some(Era::Handshake.newest())
            }
            _ => None,
        };
        wanted.filter(|revision| !revision.is_stateless())
    }

    async fn connect(&self, revision: Revision) -> Result<Peer, Unreachable> {
        let timing = self.launcher.options.timing();
        Ok(Peer::new(self.launcher.connect(revision).await?, timing, Rc::default()))
    }

    /// Some HTTP servers exit when a client leaves, and so take the next probe with them.
    async fn probe(
        &mut self,
        probe: impl AsyncFn(&mut Self) -> Result<Found, Unreachable>,
    ) -> Result<Found, Unreachable> {
        let found = probe(self).await?;
        let subject = &self.launcher.subject;
        match matches!(found, Found::Lost(_))
            && subject.can_restart()
            && subject.take_outage().await.is_some()
        {
            true => probe(self).await,
            false => Ok(found),
        }
    }

    /// The first probe of all shows how long a start takes, and so how much later ones are allowed.
    async fn initialize(&self, peer: &Peer) -> Verdict<Reply> {
        let (allowed, timeout) = (&self.launcher.safeguards.start_up, peer.timing.timeout);
        let mut pending = pin!(peer.initialize(peer.revision().as_str()).send());
        let reply = match tokio::time::timeout(timeout, &mut pending).await {
            Ok(reply) => reply,
            Err(_) => {
                if let Some(more) = peer.connection.start_up() {
                    let seconds = (more + timeout).as_secs();
                    self.launcher
                        .emit(Event::Notice(&format!("waiting up to {seconds} s for the server to start")));
                }
                pending.await
            }
        };
        let took = Some(peer.connection.elapsed()).filter(|took| reply.is_ok() && *took > timeout / 2);
        allowed.update(|most| most.min(took.unwrap_or_default() * 2));
        reply
    }

    async fn offer(&mut self, revision: Revision) -> Result<Found, Unreachable> {
        let peer = self.connect(revision).await?;
        let found = self.initialize(&peer).await.map(Found::after_initialize);
        self.conclude(peer, found).await
    }

    /// As [`Self::offer`], with a run's capabilities, so that the run can go on from the answer.
    async fn begin_opening(&mut self, revision: Revision) -> Result<Found, Unreachable> {
        let peer = self.connect(revision).await?;
        peer.offer((self.launcher.rulebook.client_side.capabilities)(revision));
        match self.initialize(&peer).await {
            Ok(reply) if reply.result().get("protocolVersion") == revision.as_str() => {
                peer.keep_answer(reply);
                self.keep(peer, revision);
                Ok(Found::Speaks(revision))
            }
            reply => self.conclude(peer, reply.map(Found::after_initialize)).await,
        }
    }

    /// Leaves the process running, for the run on `revision`.
    fn keep(&mut self, peer: Peer, revision: Revision) {
        self.note_start_up(&peer);
        self.profile.speaks.push(revision);
        peer.connection.switch_to(revision);
        self.launcher.keep_spare(peer);
    }

    async fn discover(&mut self, revision: Revision, handshake: &Found) -> Result<Found, Unreachable> {
        let peer = self.connect(revision).await?;
        let found = async {
            let mut discover = peer.request(Method::Discover).start()?;
            // A server of the older era may ignore it. Its answer to `initialize` then saves us the time-out.
            if matches!(handshake, Found::Speaks(_))
                && discover.within(self.profile.start_up * 3 + Timing::DISCOVERY).await?.is_none()
            {
                let reply = peer.initialize(Era::Handshake.newest().as_str()).unlawful().send().await?;
                if reply.is_result() && discover.within(Timing::DISCOVERY).await?.is_none() {
                    return Ok(Found::Refused(reply));
                }
            }
            let reply = discover.reply().await?;
            let (result, versions) = (reply.result(), reply.result().get("supportedVersions"));
            let modern_errors = [code::HEADER_MISMATCH, code::MISSING_CAPABILITY];
            Ok(if versions.items().any(|version| version == revision.as_str()) {
                Found::Speaks(revision)
            } else if (result.get("resultType").exists() && versions.items().next().is_none())
                || reply.error_code().is_some_and(|code| modern_errors.contains(&code))
                || (matches!(handshake, Found::Refused(_)) && serves_statelessly(&peer).await)
            {
                Found::Broken
            } else {
                Found::Refused(reply)
            })
        };
        let found = found.await;
        let goes_on_in = match (&found, handshake) {
            (Ok(Found::Speaks(revision)), _) => Some(*revision),
            // The specification has a client fall back to the handshake on the same process.
            (Ok(Found::Refused(reply)), Found::Speaks(older)) if reply.is_refusal() => Some(*older),
            _ => None,
        };
        // Anything else that it has written, such as a banner, has to be seen under the run's own revision.
        let has_only_answered = peer.connection.recorder().transcript().tail(3).len() == 2;
        match (found, goes_on_in.filter(|_| self.launcher.is_stdio() && has_only_answered)) {
            (Ok(found), Some(revision)) => {
                self.keep(peer, revision);
                Ok(found)
            }
            (found, _) => self.conclude(peer, found).await,
        }
    }

    fn note_start_up(&mut self, peer: &Peer) {
        if self.profile.start_up.is_zero() {
            self.profile.start_up = peer.connection.elapsed();
        }
    }

    async fn conclude(&mut self, peer: Peer, mut found: Verdict<Found>) -> Result<Found, Unreachable> {
        if found.is_ok() {
            self.note_start_up(&peer);
        }
        if let Err(Stop::Lost(loss)) = &mut found
            && loss.kind == LossKind::Silent
        {
            explain_silence(&peer, &mut loss.violation).await;
        }
        let withholds_endpoint = peer.http().is_ok_and(|link| link.withholds_endpoint());
        self.launcher.close(&peer.connection).await;
        let output = peer.connection.recorder().transcript().tail(8);
        let tried_to_answer = |text: &str| text.contains("\"jsonrpc\"") && text.contains("\"result\"");
        Ok(match found {
            Ok(Found::Speaks(revision)) => {
                self.profile.speaks.push(revision);
                Found::Speaks(revision)
            }
            Ok(found) => found,
            // Such as an answer under another id, or one with no newline after it.
            Err(Stop::Lost(loss))
                if loss.kind != LossKind::Limit
                    && !peer.connection.talk().negotiated
                    && !peer.revision().is_stateless()
                    && output
                        .iter()
                        .any(|line| line.from == Some(Role::Server) && tried_to_answer(&line.text)) =>
            {
                Found::Broken
            }
            Err(Stop::Lost(_)) if withholds_endpoint && !peer.revision().is_stateless() => Found::Broken,
            Err(Stop::Lost(loss)) => Found::Lost(loss),
            Err(Stop::Skip(reason)) => return Err(Unreachable::Because(reason.to_string())),
            Err(Stop::Violation(violation)) => return Err(Unreachable::Because(violation.message)),
        })
    }
}

/// Tells the kinds of silence on stdio apart. A buffered answer comes out when the server leaves.
async fn explain_silence(peer: &Peer, silence: &mut Violation) {
    let Some(link) = peer.connection.link().filter(|_| peer.transport() == Transport::Stdio) else { return };
    let (watch, unfinished) = (peer.watch(), peer.connection.recorder().unfinished_bytes(Role::Server));
    link.close_input();
    let answer = watch.first(peer.timing.timeout / 4, |message| message.is_response()).await;
    let (how, remedy) = match (answer, unfinished) {
        (Some(_), _) => (
            "; it came only when its input was closed".into(),
            "flush stdout after each message; or, if the server is just slow to start, raise --timeout",
        ),
        (None, 1..) => (
            format!("; it wrote {} with no newline", counted(unfinished, "byte")),
            "write each message whole, with a newline after it",
        ),
        (None, 0) => (
            "; it does not read its input, or does not answer".into(),
            "start it on the stdio transport and flush after each message; for an HTTP server, give --url",
        ),
    };
    silence.message += &how;
    silence.remedy = Some(remedy.into());
}

/// Whether a server that refuses both openings still answers in the way of 2026-07-28.
async fn serves_statelessly(peer: &Peer) -> bool {
    let reply = peer.request(Method::ListTools).send().await;
    reply.is_ok_and(|reply| reply.result().get("resultType").exists())
}

fn is_date(text: &str) -> bool {
    humantime::parse_rfc3339_weak(&format!("{text} 00:00:00")).is_ok()
}

/// For a server that speaks nothing: why there is no verdict, unless it breaks the handshake.
fn explain(handshake: Found, stateless: Found, command: Option<&Command>) -> Result<(), Unreachable> {
    let unknown = |versions: String| {
        format!("the server speaks only {versions}, and this release knows only {}", Revisions::ALL.listed())
    };
    Err(Unreachable::Because(match (handshake, stateless) {
        (Found::Foreign(version), _) => unknown(version),
        (_, Found::Refused(reply)) if reply.error_code() == Some(code::UNSUPPORTED_VERSION) => {
            unknown(reply.error().path("data.supported").to_string())
        }
        (Found::Lost(loss), Found::Lost(_)) => describe(&loss, command),
        _ => return Ok(()),
    }))
}

fn describe(loss: &Loss, command: Option<&Command>) -> String {
    let mut text = loss.violation.message.clone();
    let written = loss.violation.evidence.iter().filter(|line| line.from == Some(Role::Server));
    let stdout: Vec<_> = written.map(|line| line.text.as_str()).collect();
    if !stdout.is_empty() {
        text += &format!("\nits output ends with:\n  {}", stdout.join("\n  "));
    }
    let is_silent = loss.kind == LossKind::Silent && stdout.is_empty();
    let account = Account { command, stderr: loss.violation.stderr.as_deref(), is_silent };
    text += &account.to_string();
    if let Some(remedy) = loss.violation.remedy.as_ref().filter(|_| account.cause().is_none()) {
        text += &format!("\nremedy: {remedy}");
    }
    text
}
