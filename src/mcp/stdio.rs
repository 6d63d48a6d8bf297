//! MCP over standard input and output. rmcp drops a line that it cannot parse without a word, and
//! ends on a bad opening message, so lines are screened first.

use rmcp::ServiceExt;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, ReadHalf, WriteHalf};
use tokio::sync::mpsc;

use super::Server;
use super::screen::{Screened, screen};
use crate::error::{IoContext, Result};
use crate::loopback;
use crate::tools::MAX_REQUEST_BYTES;

pub fn serve(server: Server) -> Result<()> {
    loopback::block_on(async {
        let (replies, outbox) = mpsc::unbounded_channel();
        let writer = tokio::spawn(write_replies(outbox));
        let mut input = BufReader::new(tokio::io::stdin());
        let mut session = Session::start(&server, &replies);
        while let Some(line) = next_line(&mut input).await? {
            match screen(&line) {
                Screened::Refuse(error) => drop(replies.send(error.to_string())),
                Screened::Ignore => {}
                Screened::Pass => {
                    if !session.forward(&line).await {
                        session = Session::start(&server, &replies);
                        session.forward(&line).await;
                    }
                }
            }
        }
        let _ = session.requests.shutdown().await;
        drop(replies);
        writer.await.unwrap_or(Ok(()))
    })
}

/// One run of the rmcp service.
struct Session {
    requests: WriteHalf<DuplexStream>,
}

impl Session {
    fn start(server: &Server, replies: &mpsc::UnboundedSender<String>) -> Self {
        let (ours, theirs) = tokio::io::duplex(1 << 16);
        let (answers, requests) = tokio::io::split(ours);
        let server = server.clone();
        tokio::spawn(async move {
            if let Ok(service) = server.serve(theirs).await {
                let _ = service.waiting().await;
            }
        });
        tokio::spawn(relay(answers, replies.clone()));
        Self { requests }
    }

    /// False if the service has ended.
    async fn forward(&mut self, line: &[u8]) -> bool {
        self.requests.write_all(&[line.trim_ascii(), b"\n"].concat()).await.is_ok()
    }
}

async fn relay(answers: ReadHalf<DuplexStream>, replies: mpsc::UnboundedSender<String>) {
    let mut answers = BufReader::new(answers).lines();
    while let Ok(Some(answer)) = answers.next_line().await {
        let _ = replies.send(answer);
    }
}

async fn write_replies(mut outbox: mpsc::UnboundedReceiver<String>) -> Result<()> {
    let mut output = tokio::io::stdout();
    while let Some(reply) = outbox.recv().await {
        output
            .write_all(format!("{reply}\n").as_bytes())
            .await
            .and(output.flush().await)
            .doing("write to the client")?;
    }
    Ok(())
}

/// The next line. Of one that is too long, only enough to tell.
async fn next_line(input: &mut BufReader<tokio::io::Stdin>) -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    loop {
        let mut piece = Vec::new();
        let size = (&mut *input).take(1 << 20).read_until(b'\n', &mut piece).await.doing("read from the client")?;
        let is_whole = size == 0 || piece.ends_with(b"\n");
        if line.len() <= MAX_REQUEST_BYTES {
            line.append(&mut piece);
        }
        if is_whole {
            return Ok((!line.is_empty()).then_some(line));
        }
    }
}
