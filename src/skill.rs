//! The skill and the agent definitions, compiled in so that the binary is all a user needs.

pub const SKILL: &str = include_str!("../SKILL.md");

pub struct AgentDefinition {
    pub name: &'static str,
    pub text: &'static str,
}

pub const EXPLORER: AgentDefinition =
    AgentDefinition { name: "bugs-explorer", text: include_str!("../skill/agents/bugs-explorer.md") };
pub const HUNTER: AgentDefinition =
    AgentDefinition { name: "bugs-hunter", text: include_str!("../skill/agents/bugs-hunter.md") };
pub const VERIFIER: AgentDefinition =
    AgentDefinition { name: "bugs-verifier", text: include_str!("../skill/agents/bugs-verifier.md") };
pub const PROVER: AgentDefinition =
    AgentDefinition { name: "bugs-prover", text: include_str!("../skill/agents/bugs-prover.md") };
pub const AGENTS: [&AgentDefinition; 4] = [&EXPLORER, &HUNTER, &VERIFIER, &PROVER];

/// A definition or the skill without its front matter.
pub fn body(text: &str) -> &str {
    text.split_once("\n---\n").map_or(text, |(_, body)| body.trim_start())
}

/// The hunter's prompt template, whose only copy is in `SKILL.md`.
pub fn prompt_template() -> &'static str {
    let fenced = SKILL.split_once("```text\n").map_or("", |(_, rest)| rest);
    fenced.split_once("\n```").map_or(fenced, |(template, _)| template)
}
