//! MCP over streamable HTTP.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use super::Server;
use crate::error::{IoContext, Result};
use crate::loopback::{self, Token};
use crate::tools::MAX_REQUEST_BYTES;

/// Serves until killed. `announce` gets the URL and the token once it listens.
pub fn serve(server: Server, address: &str, announce: impl FnOnce(&str, &str)) -> Result<()> {
    let token = Token::from_environment()?;
    loopback::block_on(async {
        let listener = loopback::listen(address).await?;
        announce(&format!("http://{}/mcp", listener.local_addr().doing("listen")?), token.as_str());
        let config = StreamableHttpServerConfig::default().with_max_request_body_bytes(MAX_REQUEST_BYTES);
        let service =
            StreamableHttpService::new(move || Ok(server.clone()), Arc::new(LocalSessionManager::default()), config);
        let app = axum::Router::new().nest_service("/mcp", service).layer(middleware::from_fn_with_state(token, guard));
        axum::serve(listener, app).await.doing("serve")
    })
}

async fn guard(State(token): State<Token>, request: Request, next: Next) -> Response {
    if !loopback::is_local(request.headers()) {
        (StatusCode::FORBIDDEN, "Host and Origin must name this machine\n").into_response()
    } else if !token.is_borne_by(request.headers()) {
        (
            StatusCode::UNAUTHORIZED,
            [(header::WWW_AUTHENTICATE, "Bearer")],
            "Send the server's token as `Authorization: Bearer TOKEN`\n",
        )
            .into_response()
    } else {
        next.run(request).await
    }
}
