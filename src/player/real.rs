//! The thread that plays streams in real time. Only it fails a server.

use std::sync::mpsc;
use std::thread;

use engine::Unreachable;
use engine::runner::block_on;
use fuzzer::{Abilities, Case, Mode, StreamPlayer};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::opening::open;
use crate::Stream;
use crate::plan::Plan;

const OWN_PANIC: &str = "mcp-caliper itself panicked";

enum Order {
    Play(Stream),
    Confirm(Box<Case>),
}

pub struct RealClock {
    orders: UnboundedSender<Order>,
    outcomes: mpsc::Receiver<Result<(), String>>,
}

impl RealClock {
    pub fn open(plan: Plan) -> Result<(Self, Abilities), String> {
        let ((orders, mut inbox), (reply, outcomes), (opened, opening)) =
            (unbounded_channel(), mpsc::channel(), mpsc::channel());
        thread::spawn(move || {
            block_on(async {
                let mut player = match open(&plan).await {
                    Ok(player) => player,
                    Err(cause) => return drop(opened.send(Err(cause.to_string()))),
                };
                opened.send(Ok(player.abilities())).ok();
                while let Some(order) = inbox.recv().await {
                    let outcome = carry_out(&mut player, order).await;
                    reply.send(outcome.unwrap_or_else(|cause| Err(format!("no verdict: {cause}")))).ok();
                }
            })
        });
        Ok((Self { orders, outcomes }, opening.recv().expect(OWN_PANIC)?))
    }

    /// An error holds the failures, and then the stream.
    pub fn play(&self, stream: Stream) -> Result<(), String> {
        self.order(Order::Play(stream))
    }

    pub fn confirm(&self, case: Case) -> Result<(), String> {
        self.order(Order::Confirm(case.into()))
    }

    fn order(&self, order: Order) -> Result<(), String> {
        self.orders.send(order).ok();
        self.outcomes.recv().expect(OWN_PANIC)
    }
}

async fn carry_out(player: &mut StreamPlayer, order: Order) -> Result<Result<(), String>, Unreachable> {
    let (case, failed) = match order {
        Order::Confirm(case) => player.confirm(&case).await?,
        Order::Play(stream) => {
            let case = player.generate(&stream.0);
            let failed = player.play(&case, Mode::Thorough).await?;
            (case, failed)
        }
    };
    let lines =
        failed.iter().map(|check| format!("FAIL  {}: {}\n", check.id, reports::loggable(&check.message)));
    Ok(if failed.is_empty() {
        Ok(())
    } else {
        Err(format!("{}\n{}", lines.collect::<String>(), player.redact(case)))
    })
}
