//! A figure beside the bound that it should keep.

/// What a figure is meant to be.
#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

impl Goal {
    /// The figure, and whether it misses.
    pub fn judge(self, figure: f64) -> String {
        let is_met = match self {
            Self::AtLeast(least) => figure >= least,
            Self::AtMost(most) => figure <= most,
        };
        if is_met { rounded(figure) } else { format!("{} (missed)", rounded(figure)) }
    }
}

impl std::fmt::Display for Goal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::AtLeast(least) => write!(f, "≥ {least}"),
            Self::AtMost(most) => write!(f, "≤ {most}"),
        }
    }
}

pub fn rounded(figure: f64) -> String {
    format!("{figure:.0$}", if figure < 4.0 { 2 } else { 1 })
}

pub fn show(what: &str, figure: f64, goal: Goal, detail: &str) {
    println!("| {what} | {} | {goal} | {detail} |", goal.judge(figure));
}

/// The most memory that a process has had resident, in MB, where the system keeps that figure.
pub fn peak_megabytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<f64>().ok()? * 1024.0 / 1e6)
}
