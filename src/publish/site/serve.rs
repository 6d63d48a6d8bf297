//! Serving the private view.

use std::path::{Path, PathBuf};

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::private;
use crate::error::{IoContext, Result};
use crate::loopback::{self, Token};
use crate::project::Project;

#[derive(Clone)]
struct View {
    root: PathBuf,
    token: Token,
    /// Cookies ignore ports, so the name holds this one.
    cookie: String,
}

/// Serves until killed. `announce` gets the URL, token included, once it listens.
pub fn serve(root: &Path, address: &str, announce: impl FnOnce(&str)) -> Result<()> {
    let token = Token::from_environment()?;
    loopback::block_on(async {
        let listener = loopback::listen(address).await?;
        let address = listener.local_addr().doing("listen")?;
        announce(&format!("http://{address}/?token={}", token.as_str()));
        let view = View { root: root.to_owned(), token, cookie: format!("bugs-{}=", address.port()) };
        axum::serve(listener, axum::Router::new().fallback(axum::routing::get(respond)).with_state(view))
            .await
            .doing("serve")
    })
}

async fn respond(State(view): State<View>, request: Request) -> Response {
    let headers = request.headers();
    if !loopback::is_local(headers) {
        return (StatusCode::FORBIDDEN, "Host and Origin must name this machine\n").into_response();
    }
    let in_query = request.uri().query().unwrap_or_default().split('&').filter_map(|pair| pair.strip_prefix("token="));
    let cookies = headers
        .get_all(header::COOKIE)
        .iter()
        .filter_map(|cookies| cookies.to_str().ok())
        .flat_map(|cookies| cookies.split("; "));
    if !view.token.is_borne_by(headers)
        && !in_query
            .chain(cookies.filter_map(|cookie| cookie.strip_prefix(&view.cookie)))
            .any(|offered| view.token.is(offered))
    {
        return (StatusCode::UNAUTHORIZED, "Open the address that `bugs dashboard --serve` printed, with its token\n")
            .into_response();
    }
    let path = request.uri().path();
    let path = format!("{}{}", path.trim_start_matches('/'), if path.ends_with('/') { "index.html" } else { "" });
    let kind = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("json") => "application/json",
        Some("atom") => "application/atom+xml",
        _ => "text/plain; charset=utf-8",
    };
    let root = view.root.clone();
    let mut response = match tokio::task::spawn_blocking(move || private::file(&Project::open(&root)?, &path)).await {
        Ok(Ok(Some(text))) => ([(header::CONTENT_TYPE, kind)], text).into_response(),
        Ok(Ok(None)) => (StatusCode::NOT_FOUND, "There is no such page\n").into_response(),
        Ok(Err(error)) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    };
    let cookie = format!("{}{}; Path=/; HttpOnly; SameSite=Strict", view.cookie, view.token.as_str());
    let private = [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::SET_COOKIE, &cookie),
    ];
    response
        .headers_mut()
        .extend(private.into_iter().filter_map(|(name, value)| Some((name, HeaderValue::from_str(value).ok()?))));
    response
}
