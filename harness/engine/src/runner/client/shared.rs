//! The launch that harmless scenarios share.

use std::rc::Rc;

use protocol::judge::{Stop, Verdict};
use tokio::sync::{mpsc, oneshot};

use super::ClientRun;
use crate::launch::{LaunchRecord, TestServer};

type Booking = (Box<dyn TestServer>, oneshot::Sender<Verdict<Rc<LaunchRecord>>>);

/// A place in the launch that harmless scenarios share. It starts once every seat is taken or given up.
#[derive(Clone)]
pub struct Seat(pub mpsc::UnboundedSender<Booking>);

impl Seat {
    pub(super) async fn take(self, server: Box<dyn TestServer>) -> Verdict<Rc<LaunchRecord>> {
        let (reply, record) = oneshot::channel();
        let _ = self.0.send((server, reply));
        drop(self);
        record.await.unwrap_or_else(|_| Err(Stop::Skip("the shared launch did not take place".into())))
    }
}

/// Hosts that break the protocol share a launch of their own, so that the rules still judge all of the other.
pub async fn launch_shared(run: &ClientRun, mut bookings: mpsc::UnboundedReceiver<Booking>) {
    let (mut lawful, mut unlawful) = (Vec::new(), Vec::new());
    while let Some(booking) = bookings.recv().await {
        if booking.0.behaviour().unlawful { &mut unlawful } else { &mut lawful }.push(booking);
    }
    tokio::join!(launch_together(run, lawful), launch_together(run, unlawful));
}

async fn launch_together(run: &ClientRun, bookings: Vec<Booking>) {
    let mut bookings = bookings.into_iter();
    let Some((mut server, first)) = bookings.next() else { return };
    let mut replies = vec![first];
    for (part, reply) in bookings {
        server.join(part);
        replies.push(reply);
    }
    let record = run.launch(server, None, run.options.timing()).await;
    let record = record.map(Rc::new).map_err(|cause| Stop::Skip(cause.to_string().into()));
    if let Ok(record) = &record {
        run.findings.borrow_mut().merge(run.judge(record, None));
    }
    replies.into_iter().for_each(|reply| drop(reply.send(record.clone())));
}
