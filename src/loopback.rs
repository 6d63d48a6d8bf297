//! Serving HTTP to this user alone: on loopback, to no other site's pages, and behind a token.

use std::net::SocketAddr;

use axum::http::{HeaderMap, header};

use crate::error::{IoContext, Result, refusal, refuse};
use crate::{digest, text};

/// Accepts `PORT`, `:PORT` and `HOST:PORT`.
pub async fn listen(address: &str) -> Result<tokio::net::TcpListener> {
    let port = address.trim_start_matches(':');
    let spelled = if port.parse::<u16>().is_ok() {
        format!("127.0.0.1:{port}")
    } else {
        address.replace("localhost:", "127.0.0.1:")
    };
    let shown = text::brief(address, 100);
    let literal = spelled
        .parse::<SocketAddr>()
        .map_err(|_| refusal!("`{shown}` is not an address. Give one such as 127.0.0.1:8080"))?;
    if !literal.ip().is_loopback() {
        refuse!(
            "`{shown}` is not a loopback address. This serves unfixed bugs, so use 127.0.0.1, and a tunnel to reach it from elsewhere"
        );
    }
    tokio::net::TcpListener::bind(literal).await.doing(&format!("listen on {shown}"))
}

/// Whether Host, and Origin if there is one, name this machine. That stops DNS rebinding and other sites' scripts.
pub fn is_local(headers: &HeaderMap) -> bool {
    let names_loopback = |authority: &str| {
        let host = authority
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(authority, |(host, _)| host);
        host == "localhost"
            || host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|ip| ip.is_loopback())
    };
    let value = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    value(header::HOST).is_some_and(names_loopback)
        && value(header::ORIGIN).is_none_or(|origin| origin.strip_prefix("http://").is_some_and(names_loopback))
}

#[derive(Clone)]
pub struct Token(String);

impl Token {
    const SHORTEST: usize = 16;

    /// `$BUGS_TOKEN`, or a random one.
    pub fn from_environment() -> Result<Self> {
        match text::stated(std::env::var("BUGS_TOKEN").ok()) {
            Some(token)
                if token.len() >= Self::SHORTEST
                    && token.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) =>
            {
                Ok(Self(token))
            }
            Some(_) => refuse!(
                "BUGS_TOKEN must be at least {} letters, digits or dashes. Unset it for a random one",
                Self::SHORTEST
            ),
            None => digest::random("t", 16).map(Self),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Compares hashes, so that timing tells nothing about the token.
    pub fn is(&self, offered: &str) -> bool {
        digest::of([offered], 64) == digest::of([&self.0], 64)
    }

    pub fn is_borne_by(&self, headers: &HeaderMap) -> bool {
        let offered = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        offered.is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && self.is(token))
    }
}

/// Runs a server to its end, without then waiting for work that it abandoned.
pub fn block_on(server: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .doing("start the runtime")?;
    let outcome = runtime.block_on(server);
    runtime.shutdown_background();
    outcome
}
