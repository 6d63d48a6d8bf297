//! `bugs serve`.

use std::path::PathBuf;

use super::{Exit, output};
use crate::audit::Caller;
use crate::error::Result;
use crate::mcp::{self, Server};
use crate::progress::Progress;

/// Run the MCP server, on standard input and output unless --http is given
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bugs serve\n  BUGS_TOKEN=$(openssl rand -hex 16) bugs serve --http 127.0.0.1:8765"
)]
pub struct Serve {
    /// Serve streamable HTTP at /mcp on this loopback address, behind a bearer token ($BUGS_TOKEN, or a random one)
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
}

impl Serve {
    pub(super) fn run(self, root: PathBuf) -> Result<Exit> {
        let server = Server { root, caller: Caller::from_environment(Progress::silent())? };
        match self.http {
            Some(address) => mcp::serve_http(server, &address, |url, token| {
                // One that the user chose may be meant to last, and standard error ends up in logs.
                let token = if std::env::var("BUGS_TOKEN").is_ok_and(|own| own.trim() == token) {
                    "$BUGS_TOKEN"
                } else {
                    token
                };
                output::note(&format!("Serving MCP at {url}\nAuthorization: Bearer {token}"))
            }),
            None => mcp::serve_stdio(server),
        }
        .map(|()| Exit::Done)
    }
}
