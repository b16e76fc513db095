//! The ledger: every requirement that we know.

use protocol::Req;

/// Every requirement, in the order of reports.
pub fn all() -> impl Iterator<Item = Req> {
    macro_rules! areas {
        ($($area:ident)+) => { [$(crate::$area::AREA),+] };
    }
    let areas = areas! {
        app host jsonrpc robustness meta lifecycle version capability stdio http session resume sse ping cancel
        progress mrtr subscribe auth discover tools resources prompts completion logging pagination caching
        roots sampling elicitation tasks apps skills advice bench
    };
    areas.into_iter().flatten().copied()
}

pub fn find(id: &str) -> Option<Req> {
    all().find(|requirement| requirement.id == id)
}
