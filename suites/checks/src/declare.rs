//! How a requirement is declared.
//!
//! Levels and wording are a model-labelled reading of the specification, which wins any dispute.
//! An entry reads `NAME = id, level, who is bound, transport, revisions, link`, and its doc comment is the text that
//! users see. The link is the anchor of the sentence on the `page` named above, or else a page with its anchor.
//! `until REVISION "link"` after it says where older revisions have that sentence, and
//! `until REVISION Should "link"` that they ask less.
//! One without a check ends in `because("why")`, `same_as("other.id")` or `NOT_ON_THE_WIRE`.

use protocol::Unchecked;

pub use protocol::Req;

pub const NOT_ON_THE_WIRE: Unchecked = because("nothing that crosses the wire shows whether it is met");

pub const fn because(reason: &'static str) -> Unchecked {
    Unchecked::Because(reason)
}

pub const fn same_as(other: &'static str) -> Unchecked {
    Unchecked::SameAs(other)
}

macro_rules! requirements {
    ($(page $base:literal; $(
        $(#[doc = $text:literal])+
        $name:ident = $id:literal, $level:ident, $binds:ident, $transport:ident, $revisions:ident
            $(($($bound:ident),+))?, $page:literal
            $(until $until:ident $($weaker:ident)? $earlier:literal)* $(, $unchecked:expr)?;
    )+)+) => {
        use crate::declare::*;

        $($(
            $(#[doc = $text])+
            // The text is for users, and its brackets and URLs are not markup.
            #[allow(rustdoc::all)]
            pub static $name: Req = {
                static REQUIREMENT: protocol::Requirement = protocol::Requirement {
                    id: $id,
                    level: protocol::Level::$level,
                    binds: protocol::Binds::$binds,
                    transport: requirements!(@transport $transport),
                    revisions: protocol::Revisions::$revisions $(($(protocol::Revision::$bound),+))?,
                    page: requirements!(@link $base $page),
                    earlier: &[$(protocol::EarlierText {
                        until: protocol::Revision::$until,
                        level: requirements!(@option $(protocol::Level::$weaker)?),
                        page: requirements!(@link $base $earlier),
                    }),*],
                    text: concat!($($text),+).trim_ascii(),
                    unchecked: requirements!(@option $($unchecked)?),
                };
                &REQUIREMENT
            };
        )+)+

        pub(crate) static AREA: &[Req] = &[$($($name,)+)+];
    };
    (@link $base:literal $link:literal) => { if $link.as_bytes()[0] == b'#' { concat!($base, $link) } else { $link } };
    (@transport Any) => { None };
    (@transport $transport:ident) => { Some(protocol::Transport::$transport) };
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
}

/// Calls `register` in each of these files, in turn.
#[macro_export]
macro_rules! register {
    ($into:expr => $($($file:ident)::+),+ $(,)?) => {{ $($($file)::+::register($into);)+ }};
}
