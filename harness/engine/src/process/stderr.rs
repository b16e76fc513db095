//! What a process has written to stderr, in bounded memory.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use protocol::limits;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::ChildStderr;

/// Enough for a long stack trace, whose first line may be the one that matters.
const UNREAD_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Stderr {
    tail: RefCell<VecDeque<u8>>,
    unread: RefCell<Vec<u8>>,
    is_passed_on: Cell<bool>,
}

impl Stderr {
    /// From now on, it also goes to ours.
    pub fn pass_on(&self) {
        self.is_passed_on.set(true);
    }

    /// Its end, unless that is blank.
    pub fn tail(&self) -> Option<String> {
        let mut tail = self.tail.borrow_mut();
        let is_cut = tail.len() == limits::STDERR_BYTES;
        let text = String::from_utf8_lossy(tail.make_contiguous());
        // Half a line could be half a secret, which redaction would not recognise.
        let whole_lines =
            text.trim_end().split_once('\n').filter(|_| is_cut).map_or(&*text, |(_, rest)| rest);
        Some(whole_lines.trim_end().to_owned()).filter(|text| !text.is_empty())
    }

    /// The start of what has come since the last call.
    pub fn take_new(&self) -> String {
        String::from_utf8_lossy(&self.unread.take()).into_owned()
    }

    /// Keeps all so far out of later evidence.
    pub fn forget(&self) {
        self.tail.take();
    }

    pub(super) async fn drain(self: Rc<Self>, mut from: ChildStderr) {
        let mut buffer = vec![0; 16 << 10];
        while let Ok(read @ 1..) = from.read(&mut buffer).await {
            if self.is_passed_on.get() {
                let mut ours = tokio::io::stderr();
                let _ = ours.write_all(&buffer[..read]).await.and(ours.flush().await);
            }
            let (mut tail, mut unread) = (self.tail.borrow_mut(), self.unread.borrow_mut());
            tail.extend(&buffer[read.saturating_sub(limits::STDERR_BYTES)..read]);
            let excess = tail.len().saturating_sub(limits::STDERR_BYTES);
            tail.drain(..excess);
            let room = UNREAD_BYTES - unread.len();
            unread.extend(&buffer[..read.min(room)]);
        }
    }
}
