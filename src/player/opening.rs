//! Getting a server ready for streams, on either clock.

use std::error::Error;
use std::rc::Rc;

use fuzzer::StreamPlayer;
use protocol::Role;

use crate::in_process::Panics;
use crate::plan::Plan;

/// libFuzzer's panic hook would end the process before the stream is shown, so the server's panics are kept from it.
pub async fn open(plan: &Plan) -> Result<StreamPlayer, Box<dyn Error>> {
    let mut context = plan.context(&plan.suite(), Rc::new(|_| ()))?;
    let server = plan
        .resolved(&mut context)?
        .subject(&mut context, &Panics::of(Role::Server).kept_from_other_hooks())
        .await?;
    Ok(StreamPlayer::open(server, context).await?)
}
