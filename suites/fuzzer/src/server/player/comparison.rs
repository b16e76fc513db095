//! Whether an answer depends on how its request was cut into writes.

use std::rc::Rc;

use checks::robustness;
use engine::connection::{Answer, Outgoing, Refusal};
use protocol::judge::{Verdict, Violation};
use protocol::wire::Message;
use serde_json::Value;
use tokio::time::timeout;

use super::Player;
use crate::step::Send;
use crate::target::Episode;

/// An answer may change by itself, and pieces may be read as one. So the request is sent this often in each way,
/// all the whole ones have to agree, and most of the others to differ. Chance does that less than once in 100,000.
const PAIRS: usize = 16;
const LEAST_DIFFERING: usize = 12;

impl Player {
    pub(super) async fn compare(&mut self, cut: &Send, episode: &Rc<Episode>) -> Verdict {
        let Some(request) = cut.value().filter(Value::is_object) else { return Ok(()) };
        let (id, whole) = (&request["id"], Send::of(&request));
        let Some(usual) = self.answer_to(&copy(&whole, id, 0), episode).await? else { return Ok(()) };
        let mut differing = Vec::new();
        for pair in 1..=PAIRS {
            let Some(answer) = self.answer_to(&copy(cut, id, pair), episode).await? else { return Ok(()) };
            differing.extend((!agree(&answer, &usual)).then_some(answer));
            if differing.is_empty() || pair - differing.len() > PAIRS - LEAST_DIFFERING {
                return Ok(());
            }
            let again = self.answer_to(&copy(&whole, id, PAIRS + pair), episode).await?;
            if !again.is_some_and(|again| agree(&again, &usual)) {
                return Ok(());
            }
        }
        let violation = Violation {
            scenario: Some(episode.tag.clone()),
            ..Violation::new("the answer differs from that to the same request in one write").unconfirmed()
        };
        let evidence = [&usual].into_iter().chain(differing.first()).map(|answer| answer.quote());
        self.blame(robustness::SAME_HOWEVER_WRITTEN, violation.showing(evidence));
        Ok(())
    }

    async fn answer_to(&mut self, send: &Send, episode: &Episode) -> Verdict<Option<Rc<Message>>> {
        let peer = self.peer().await?;
        let outgoing = Outgoing { wants_whole_answer: true, ..self.outgoing(send, false) };
        let sent = peer.connection.send(outgoing, Some(episode.tag.clone()));
        let Ok(sent) = sent.map_err(|refused| episode.withheld.set(refused.to_string())) else {
            return Ok(None);
        };
        let Ok(Ok(Answer { response: Some(response), .. })) = timeout(self.patience(), sent.answer).await
        else {
            return self.barrier().await.map(|()| None);
        };
        sent.messages.iter().for_each(|request| self.tasks.learn(request, &response));
        // The pause at a cut may be just what gets a request under a rate limit.
        let may_be_for_load =
            Refusal::of(sent.messages.first().map(Rc::as_ref), Some(&response), None).is_some();
        Ok((!may_be_for_load).then_some(response))
    }
}

fn agree(one: &Message, other: &Message) -> bool {
    one.error_code() == other.error_code() && one.result().to_value() == other.result().to_value()
}

/// The same request under an id of its own, and cut at the same places.
fn copy(send: &Send, id: &Value, number: usize) -> Send {
    let old = id.to_string();
    let new = Value::from(format!("{}-{number}", id.as_str().unwrap_or(&old))).to_string();
    let mut copy = send.clone();
    if let Some(at) = send.text.find("\"id\"").and_then(|key| Some(key + send.text[key..].find(&old)?)) {
        copy.text.replace_range(at..at + old.len(), &new);
        copy.cuts
            .iter_mut()
            .filter(|cut| **cut >= at + old.len())
            .for_each(|cut| *cut += new.len() - old.len());
    }
    copy
}
