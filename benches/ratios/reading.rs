//! The engine without I/O.

use std::time::{Duration, Instant};

use protocol::judge::Rules;

use crate::common::inputs::{IN_4_KB, Input, Script, WHOLE};
use crate::common::sides;
use crate::goal::{Goal, peak_megabytes, rounded, show};

/// A reading of an input.
type Side<'a> = (&'a Input, &'a dyn Fn(&Input) -> usize);

/// The shortest time of each side, in seconds, from taking turns for at least a second.
fn race<const N: usize>(sides: [Side; N]) -> [f64; N] {
    let (started, mut best, mut rounds) = (Instant::now(), [f64::MAX; N], 0);
    while rounds < 15 || started.elapsed() < Duration::from_secs(1) {
        for ((input, side), best) in sides.iter().zip(&mut best) {
            // The second go finds the caches as this side leaves them.
            for _ in 0..2 {
                let began = Instant::now();
                assert_eq!(side(input), input.messages);
                *best = best.min(began.elapsed().as_secs_f64());
            }
        }
        rounds += 1;
    }
    best
}

pub fn speed(rules: &Rules) {
    let Some(rmcp) = sides::rmcp() else {
        return eprintln!("The comparisons with rmcp need --features rmcp-peer/on.");
    };
    println!(
        "| input | framing ÷ `memchr` | `Value` ÷ `rmcp` | dispatch ÷ `rmcp` | all rules ÷ `rmcp` | dispatch | all rules |"
    );
    println!("| --- |{}", " ---: |".repeat(6));
    let goals = [(15.0, None), (8.0, Some(2.5)), (3.0, Some(2.0))];
    let against = |figure, least: Option<f64>| match least.map(Goal::AtLeast) {
        Some(goal) => format!("{}, goal {goal}", goal.judge(figure)),
        None => rounded(figure),
    };
    for (input, (dispatch_goal, judged_goal)) in Input::all().iter().zip(goals) {
        sides::assert_lawful(input, rules);
        for reads in [WHOLE, IN_4_KB] {
            let [memchr, framing] = race([
                (input, &|it| sides::memchr_alone(it, reads)),
                (input, &|it| sides::framing(it, reads)),
            ]);
            let [rmcp, value, dispatch, judged] = race([
                (input, &|it| rmcp(it, reads)),
                (input, &|it| sides::json_value(it, reads)),
                (input, &|it| sides::dispatch(it, reads)),
                (input, &|it| sides::judged(it, reads, rules)),
            ]);
            let rate = |seconds: f64| format!("{:.0} MB/s", input.bytes() as f64 / 1e6 / seconds);
            let cells = [
                format!("{}, {}", input.name, reads.name),
                against(memchr / framing, Some(0.5)),
                rounded(rmcp / value),
                against(rmcp / dispatch, Some(dispatch_goal)),
                against(rmcp / judged, judged_goal),
                rate(dispatch),
                rate(judged),
            ];
            println!("| {} |", cells.join(" | "));
        }
    }
}

pub fn growth(rules: &Rules) {
    let judged = |input: &Input| sides::judged(input, IN_4_KB, rules);
    let pairs = [
        ("time for ten times the messages", Input::mix(500), Input::mix(5000)),
        (
            "time for a frame ten times as long, in 4 kB reads",
            Input::blobs(4, 200_000),
            Input::blobs(4, 2_000_000),
        ),
    ];
    for (what, small, large) in pairs {
        let [small, large] = race([(&small, &judged), (&large, &judged)]);
        show(
            what,
            large / small,
            Goal::AtMost(12.0),
            &format!("{:.2} ms and {:.2} ms", small * 1e3, large * 1e3),
        );
    }
}

/// After some messages and after ten times as many. It reads this process's peak, so it has to run first.
pub fn peaks_of_memory(rules: &Rules) -> Option<(f64, f64)> {
    let (mut script, mut recorder) = (Script::opened(), sides::recorder(rules));
    let mut peak_after = |stretches| {
        for _ in 0..stretches {
            sides::judge(&mut recorder, &script.play("mix", 128, Script::mixed_exchange), IN_4_KB);
        }
        peak_megabytes(std::process::id())
    };
    peak_after(100).zip(peak_after(900))
}
