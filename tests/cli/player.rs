//! Streams that another engine chooses, played to a server in this process.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use arbitrary::{Arbitrary, Unstructured};
use mcp_caliper::{Server, Stream};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

const ID: &str = "box-90210";

/// A server with the tools `create_box` and `weigh_box`. The second runs `weigh` if it is given a box that exists.
fn boxes<F: Future<Output = ()> + Send + 'static>(weigh: fn(u64) -> F) -> Server {
    let serve = move |stream: DuplexStream| async move {
        let (reader, mut writer) = tokio::io::split(stream);
        let (mut lines, mut has_box) = (BufReader::new(reader).split(b'\n'), false);
        while let Some(line) = lines.next_segment().await? {
            let request: Value = serde_json::from_slice(&line).unwrap_or_default();
            let (Some(id), Some(method)) = (request.get("id"), request["method"].as_str()) else { continue };
            let (params, arguments) = (&request["params"], &request["params"]["arguments"]);
            let result = match (method, params["name"].as_str(), arguments["grams"].as_u64()) {
                ("initialize", ..) => json!({
                    "protocolVersion": "2025-11-25",
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "boxes", "version": "1"},
                }),
                ("ping", ..) => json!({}),
                ("tools/list", ..) => tools(),
                ("tools/call", Some("create_box"), _) => {
                    has_box = true;
                    json!({"content": [{"type": "text", "text": json!({"box_id": ID}).to_string()}]})
                }
                ("tools/call", Some("weigh_box"), Some(grams)) if has_box && arguments["box_id"] == ID => {
                    weigh(grams).await;
                    json!({"content": [{"type": "text", "text": "weighed"}]})
                }
                ("tools/call", Some("weigh_box"), _) => {
                    json!({"content": [{"type": "text", "text": "no such box"}], "isError": true})
                }
                _ => Value::Null,
            };
            let answer = match result {
                Value::Null => {
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "unknown"}})
                }
                result => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            };
            writer.write_all(format!("{answer}\n").as_bytes()).await?;
        }
        std::io::Result::Ok(())
    };
    Server::stdio(serve).revision("2025-11-25").call("*").disposable().timeout(Duration::from_secs(60))
}

fn tools() -> Value {
    let properties = json!({"box_id": {"type": "string"}, "grams": {"type": "integer", "minimum": 0}});
    json!({"tools": [
        {"name": "create_box", "inputSchema": {"type": "object"}},
        {"name": "weigh_box", "inputSchema": {"type": "object", "properties": properties, "required": ["box_id", "grams"]}},
    ]})
}

/// Random bytes, but for the first, which chooses calls over other messages.
fn streams_of_calls(count: usize) -> impl Iterator<Item = Stream> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(move |_| {
        let mut bytes = [0; 128];
        random.fill(&mut bytes[1..]);
        Stream::arbitrary_take_rest(Unstructured::new(&bytes)).unwrap()
    })
}

#[test]
fn a_late_panic_behind_a_created_record_is_charged_to_its_stream() {
    let server = boxes(|grams| async move {
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(200)).await;
            assert!(!(20_000..40_000).contains(&grams), "the scales broke under {grams} grams");
        });
    });
    let player = server.clone().player();
    let play = |stream: &Stream| catch_unwind(AssertUnwindSafe(|| player.assert_survives(stream))).err();
    let (stream, failure) = streams_of_calls(2000).find_map(|it| Some((it.clone(), play(&it)?))).unwrap();
    let (verdict, case) = failure.downcast_ref::<String>().unwrap().split_once("\n\n").unwrap();
    let grams = verdict.split_once("the scales broke under ").unwrap().1.split(' ').next().unwrap();
    assert!(case.contains("create_box") && case.contains(grams), "{verdict}\n{case}");
    assert!(play(&streams_of_calls(1).next().unwrap()).is_none());
    assert!(play(&stream).is_some());

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("case.toml"), case).unwrap();
    let report = server.replay(folder.path());
    assert!(report.to_string().contains("the scales broke"), "{report}");
}

#[test]
fn a_server_that_waits_for_another_thread_is_not_blamed_for_the_paused_clock() {
    static WAITS: AtomicUsize = AtomicUsize::new(0);
    let player = boxes(|grams| async move {
        // Not on every call, or the first look at the server would rule the paused clock out.
        if (1000..65_000).contains(&grams) {
            let (done, waiting) = tokio::sync::oneshot::channel();
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_millis(100));
                done.send(())
            });
            waiting.await.unwrap();
            WAITS.fetch_add(1, SeqCst);
        }
    })
    .player();
    streams_of_calls(2000).take_while(|_| WAITS.load(SeqCst) == 0).for_each(|it| player.assert_survives(&it));
    assert!(WAITS.load(SeqCst) > 0);
}

#[test]
fn timers_of_the_server_run_out_within_each_stream() {
    static SET: AtomicUsize = AtomicUsize::new(0);
    static RUN_OUT: AtomicUsize = AtomicUsize::new(0);
    let player = boxes(|_| async {
        SET.fetch_add(1, SeqCst);
        tokio::spawn(async {
            tokio::time::sleep(Duration::from_secs(4)).await;
            RUN_OUT.fetch_add(1, SeqCst);
        });
    })
    .player();
    let mut streams = streams_of_calls(100);
    // The first opens the server, which calls each tool.
    player.assert_survives(&streams.next().unwrap());
    [&SET, &RUN_OUT].iter().for_each(|count| count.store(0, SeqCst));
    for stream in streams {
        player.assert_survives(&stream);
        assert_eq!(SET.load(SeqCst), RUN_OUT.load(SeqCst));
    }
    assert!(SET.load(SeqCst) > 20);
}
