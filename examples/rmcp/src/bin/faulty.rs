#[tokio::main]
async fn main() {
    notes::faulty::serve(tokio::io::join(tokio::io::stdin(), tokio::io::stdout())).await;
}
