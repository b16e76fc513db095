//! Opening a conversation with a server, in either era.

use protocol::judge::{Verdict, ensure};
use protocol::{Method, Revision};
use serde_json::{Value, json};

use super::{Peer, Reply, Request};
use crate::transport::client_info;

impl Peer {
    /// Sets the capabilities that we declare: in the handshake, or in 2026-07-28 on each later request.
    pub fn offer(&self, capabilities: Value) {
        self.common.offered.replace(capabilities);
    }

    pub fn offered(&self) -> Value {
        self.common.offered.borrow().clone()
    }

    /// An `initialize` request that offers `version`.
    pub fn initialize(&self, version: &str) -> Request<'_> {
        let params =
            json!({"protocolVersion": version, "capabilities": self.offered(), "clientInfo": client_info()});
        self.request(Method::Initialize).edit(|message| message["params"] = params)
    }

    /// Makes the handshake, or in 2026-07-28 asks `server/discover`.
    pub async fn open(&self) -> Verdict<Reply> {
        if self.revision().is_stateless() {
            let reply = self.request(Method::Discover).send().await?;
            reply.expect_result("server/discover")?;
            return Ok(reply);
        }
        let reply = self.negotiate().await?;
        self.confirm_initialized().await?;
        Ok(reply)
    }

    /// Makes [`Self::negotiate`] go on from an answer that has already come.
    pub(crate) fn keep_answer(&self, reply: Reply) {
        self.common.early_answer.replace(Some(reply));
    }

    /// The first half of the handshake.
    pub async fn negotiate(&self) -> Verdict<Reply> {
        let reply = match self.common.early_answer.take() {
            Some(reply) => reply,
            None => self.initialize(self.revision().as_str()).send().await?,
        };
        self.cite(&reply);
        let version = reply.expect_result("initialize")?.get("protocolVersion");
        ensure(version == self.revision().as_str(), || {
            let violation =
                reply.violation(format!("initialize for {} got protocolVersion {version}", self.revision()));
            match version.as_str().map(str::parse::<Revision>) {
                Some(Ok(_)) => violation,
                _ => violation.remedy(
                    "answer with a date from the specification, not the version of your server or SDK",
                ),
            }
        })?;
        Ok(reply)
    }

    /// The second half of the handshake.
    pub async fn confirm_initialized(&self) -> Verdict {
        if let Some(exchange) = self.notification(Method::Initialized).start_aside()?.exchange() {
            self.awaits_head(&exchange, self.timing.timeout).await?;
        }
        Ok(())
    }
}
