//! Which lines are fit for the service, and the JSON-RPC error for those that are not.

use rmcp::model::ClientJsonRpcMessage;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tools::MAX_REQUEST_BYTES;

const PARSE_ERROR: i32 = -32_700;
const INVALID_REQUEST: i32 = -32_600;

pub enum Screened {
    Pass,
    Ignore,
    Refuse(Value),
}

pub fn screen(line: &[u8]) -> Screened {
    let refuse = |id: Option<Value>, code: i32, message: &str| {
        Screened::Refuse(json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }))
    };
    if line.len() > MAX_REQUEST_BYTES {
        let limit = MAX_REQUEST_BYTES >> 20;
        let message = format!("the request is larger than the limit of {limit} MiB. Send less in one call");
        return refuse(early_id(line), INVALID_REQUEST, &message);
    }
    let message = match serde_json::from_slice::<Value>(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)) {
        Ok(message) => message,
        Err(_) if line.trim_ascii().is_empty() => return Screened::Ignore,
        Err(problem) => return refuse(early_id(line), PARSE_ERROR, &format!("Parse error: {problem}")),
    };
    let is_notification = message["method"].is_string() && message.get("id").is_none();
    match ClientJsonRpcMessage::deserialize(&message) {
        Ok(ClientJsonRpcMessage::Request(_)) => Screened::Pass,
        Ok(ClientJsonRpcMessage::Notification(_)) if is_notification => Screened::Pass,
        // This server asks nothing, so no response is awaited; an early one would end the service.
        Ok(ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_)) => Screened::Ignore,
        _ if is_notification => Screened::Ignore,
        _ => refuse(
            message.get("id").filter(|id| id.is_string() || id.is_number()).cloned(),
            INVALID_REQUEST,
            "Invalid request. Send one object a line, with `jsonrpc` \"2.0\", an `id`, a `method` and an object as `params`",
        ),
    }
}

/// Clients put the id before the arguments or after them; if it is early, an error can find its request.
fn early_id(line: &[u8]) -> Option<Value> {
    let head = String::from_utf8_lossy(&line[..line.len().min(200)]);
    let id = crate::text::pattern!(r#"^\{[^{]*"id"\s*:\s*(-?[0-9]+|"[^"\\]*")"#);
    serde_json::from_str(&id.captures(&head)?[1]).ok()
}
