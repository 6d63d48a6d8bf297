//! How an agent's run ended. A failed run can look like a success, so the output decides before the exit status does.

use serde_json::Value;

use crate::text;

/// What `sysexits.h` calls a temporary failure. A custom agent exits with it to ask for a back-off.
const TRY_LATER: i32 = 75;
/// How a shell says that it cannot run a command, or cannot find it.
const CANNOT_RUN: [i32; 2] = [126, 127];

pub struct Ending {
    pub problem: Option<Problem>,
    pub cost_usd: Option<f64>,
    pub last_message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    RateLimited,
    /// No other agent would fare better: the login or the account is at fault.
    Unauthorised(String),
    CannotStart(String),
    Refused,
    OutOfAllowance,
    TimedOut,
    Stopped,
    Failed(String),
}

impl Ending {
    pub fn with(problem: Problem) -> Self {
        Self { problem: Some(problem), cost_usd: None, last_message: String::new() }
    }

    /// Reads Claude Code's result, Codex's events, or a custom agent's plain output.
    pub fn read(status: Option<i32>, stdout: &str, stderr: &str) -> Self {
        let events: Vec<Value> = stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let result = events.iter().rfind(|event| event["type"] == "result");
        let failed_turn = events.iter().rfind(|event| event["type"] == "turn.failed");
        let codex_message =
            events.iter().rfind(|event| event["item"]["type"] == "agent_message").map(|event| &event["item"]["text"]);
        let last_message = result
            .map(|result| &result["result"])
            .or(codex_message)
            .map_or(stdout, |message| message.as_str().unwrap_or_default());
        let problem = match (result, failed_turn) {
            (Some(result), _) if result["stop_reason"] == "refusal" => Some(Problem::Refused),
            (Some(result), _) if result["subtype"] == "error_max_budget_usd" => Some(Problem::OutOfAllowance),
            (Some(result), _) if result["is_error"] == true => Some(classify(&format!(
                "{} {last_message}",
                result["api_error_status"].as_u64().map_or_else(
                    || result["subtype"].as_str().unwrap_or_default().to_owned(),
                    |status| status.to_string()
                )
            ))),
            (_, Some(turn)) => Some(classify(turn["error"]["message"].as_str().unwrap_or("the turn failed"))),
            _ if status == Some(TRY_LATER) => Some(Problem::RateLimited),
            _ if status == Some(0) => None,
            _ => {
                let how = status.map_or("was killed".to_owned(), |status| format!("exited with {status}"));
                let why =
                    text::brief(&format!("the agent {how}. {}", stderr.trim().lines().last().unwrap_or_default()), 300);
                let never_ran = status.is_some_and(|status| CANNOT_RUN.contains(&status));
                Some(if never_ran { Problem::CannotStart(why) } else { Problem::Failed(why) })
            }
        };
        let cost_usd =
            events.iter().rev().find_map(|event| event["total_cost_usd"].as_f64()).filter(|cost| *cost >= 0.0);
        Self { problem, cost_usd, last_message: last_message.to_owned() }
    }

    /// The JSON object in the last message of an agent that could not call tools.
    pub fn handed_in(&self) -> Option<Value> {
        let object = self.last_message.get(self.last_message.find('{')?..=self.last_message.rfind('}')?)?;
        serde_json::from_str(object).ok()
    }
}

fn classify(error: &str) -> Problem {
    let lower = error.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).collect();
    let says = |signs: &[&str]| {
        signs.iter().any(|sign| if sign.contains(' ') { lower.contains(sign) } else { words.contains(sign) })
    };
    if says(&["429", "529", "overloaded", "rate limit", "too many requests"]) {
        Problem::RateLimited
    } else if says(&["401", "unauthorized", "not logged in", "invalid api key", "credit balance", "usage limit"]) {
        Problem::Unauthorised(text::brief(error, 300))
    } else if says(&["usage policy", "content policy", "refusal", "cybersecurity risk"]) {
        Problem::Refused
    } else {
        Problem::Failed(text::brief(error, 300))
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::RateLimited => "rate limited",
            Self::Refused => "the model declined",
            Self::OutOfAllowance => "it used up its share of the budget",
            Self::TimedOut => "timed out",
            Self::Stopped => "stopped",
            Self::Unauthorised(why) | Self::CannotStart(why) | Self::Failed(why) => why,
        })
    }
}
