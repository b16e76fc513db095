//! Asking a server what its SDK answers by itself. None of the user's handlers runs, and nothing is judged.

use std::rc::Rc;

use protocol::habits::{Habit, Habits, layout};
use protocol::judge::{Rules, Verdict};
use protocol::{Era, Method};

use super::ServerRun;
use crate::peer::{Peer, Reply};

impl ServerRun {
    /// It takes a connection of its own, as some SDKs do not survive these requests. A server with no handshake
    /// has none.
    pub(in crate::runner) async fn habits(&self) -> Option<Habits> {
        let revision =
            self.profile.newest_of(Era::Handshake).filter(|_| self.abandoned.borrow().is_none())?;
        let connection = self.launcher.connect_to(&*self.subject, &Rules::default(), revision).await.ok()?;
        let peer = Peer::new(connection, self.options.timing(), Rc::default());
        let habits = ask(&peer).await;
        self.launcher.close(&peer.connection).await;
        habits
    }
}

async fn ask(peer: &Peer) -> Option<Habits> {
    let mut habits = Habits::from([(Habit::Opening, layout(&*peer.open().await.ok()?.response?))]);
    habits.insert(Habit::UnknownMethod, answer(peer.request("caliper/no-such-method").probe().await));
    if peer.declares("tools") {
        let request = peer.request(Method::ListTools).param("cursor", true).unlawful();
        habits.insert(Habit::WrongType, answer(request.probe().await));
    }
    Some(habits)
}

fn answer(outcome: Verdict<Option<Reply>>) -> String {
    match outcome {
        Ok(Some(reply)) => reply.response.as_deref().map_or_else(|| reply.to_string(), layout),
        Ok(None) => "no response".into(),
        Err(_) => "it stops serving".into(),
    }
}
