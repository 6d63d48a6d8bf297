//! `bugs call`.

use std::io::Read;
use std::path::Path;

use super::Exit;
use super::output::{self, Spinner};
use crate::audit::Caller;
use crate::error::{IoContext, Result, refusal, refuse};
use crate::text;
use crate::tools::{self, MAX_REQUEST_BYTES, Reply};

/// Call any MCP tool from a shell, on the same state
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bugs call map_surface '{\"scope\": \"src/net\"}'\n  bugs call submit_hunt - < result.json\n  bugs call run_proof --schema"
)]
pub struct Call {
    tool: String,
    /// The arguments, or - to read them from standard input
    #[arg(value_name = "JSON|-")]
    json: Option<String>,
    /// Print the tool's description and arguments instead
    #[arg(long)]
    schema: bool,
}

impl Call {
    pub(super) fn run(self, root: &Path) -> Result<Exit> {
        let tool = tools::find(&self.tool)?;
        if self.schema {
            output::json(&serde_json::json!({ "description": tool.description, "arguments": (tool.schema)() }))?;
            return Ok(Exit::Done);
        }
        let json = match self.json.as_deref() {
            Some("-") => standard_input()?,
            json => json.unwrap_or("{}").to_owned(),
        };
        let args = serde_json::from_str(&json).map_err(|error| {
            refusal!("the arguments are not JSON: {error}. Pass one object, such as '{{\"scope\": \"src\"}}'")
        })?;
        let reply = Spinner::during(|progress| {
            tools::call(root, &Caller::from_environment(progress.clone())?, tool.name, args)
                .map_err(|problem| refusal!("{problem}"))
        });
        match reply? {
            Reply::Json(result) => output::document(&format!("{}\n", text::json_safe(&result.to_string())))?,
            Reply::Document(document) => output::document(&document)?,
        }
        Ok(Exit::Done)
    }
}

fn standard_input() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes).doing("read standard input")?;
    if bytes.len() > MAX_REQUEST_BYTES {
        refuse!("the arguments are larger than the limit of {} MiB. Send less in one call", MAX_REQUEST_BYTES >> 20);
    }
    text::decode(&bytes).ok_or_else(|| refusal!("the arguments are not text. Pass one JSON object"))
}
