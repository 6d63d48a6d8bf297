//! Outlines from tree-sitter.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, Parser};

use super::{Call, Function, Outline, Placement, Statement, kinds, push_code};
use crate::source::SourceFile;

/// Past these a file is read as plain lines, so that crafted input cannot exhaust the server.
const MAX_PARSED_BYTES: usize = 4 << 20;
const MAX_PARSE_TIME: Duration = Duration::from_secs(20);
const MAX_NESTING: usize = 2_000;

pub fn outline(file: &SourceFile) -> Option<Outline> {
    let source = file.text().as_bytes();
    if source.len() > MAX_PARSED_BYTES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&file.language().grammar(&file.path)?).ok()?;
    let started = Instant::now();
    let mut in_time = |_: &tree_sitter::ParseState| {
        if started.elapsed() < MAX_PARSE_TIME { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let tree = parser.parse_with_options(&mut |at, _| source.get(at..).unwrap_or_default(), None, Some(options))?;

    let mut builder = Builder { file, outline: Outline { parsed: true, ..Outline::default() }, open: Vec::new() };
    let mut cursor = tree.walk();
    loop {
        let descend = builder.enter(cursor.node(), cursor.field_name());
        if builder.open.len() > MAX_NESTING {
            return None;
        }
        if descend && cursor.goto_first_child() {
            continue;
        }
        builder.open.pop();
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(builder.outline);
            }
            builder.open.pop();
        }
    }
}

/// A node on the path from the root, with what its children inherit.
struct Open<'tree> {
    node: Node<'tree>,
    statement: Option<usize>,
    function: Option<usize>,
    name: Option<String>,
}

struct Builder<'a> {
    file: &'a SourceFile,
    outline: Outline,
    open: Vec<Open<'a>>,
}

impl<'a> Builder<'a> {
    /// Records a node, and says whether to look inside it.
    fn enter(&mut self, node: Node<'a>, field: Option<&str>) -> bool {
        let kind = if node.is_named() { node.kind() } else { "" };
        let (mut statement, mut function) =
            self.open.last().map_or((None, None), |open| (open.statement, open.function));
        let mut name = None;
        if kind.contains("comment") {
            self.open.push(Open { node, statement, function, name });
            return false;
        }
        let placement = self.placement(node, kind, field, function.is_some());
        if let Some(own) = self.function_name(node, kind) {
            let path = self.open.iter().filter_map(|open| open.name.as_deref());
            self.outline.functions.push(Function {
                name: last_identifier(&own).to_owned(),
                qualified: path.chain([own.as_str()]).collect::<Vec<_>>().join("::"),
                bytes: node.byte_range(),
                first_line: self.file.line_at(node.start_byte()),
                last_line: self.last_line(node),
            });
            function = Some(self.outline.functions.len() - 1);
            name = Some(own);
        } else if kinds::NAMESPACES.contains(&kind) {
            name = self.field_text(node, &["name", "type"]).map(type_name);
        }
        if let Some(placement) = placement {
            self.outline.statements.push(Statement {
                bytes: node.byte_range(),
                first_line: self.file.line_at(node.start_byte()),
                last_line: self.last_line(node),
                function,
                parent: statement,
                code: String::new(),
                placement,
                branches: false,
                declares: kind.ends_with("declaration"),
            });
            statement = Some(self.outline.statements.len() - 1);
        }
        self.note_call(node, kind);
        // Some grammars leave the text of a literal out of its children.
        let is_token = node.child_count() == 0
            || matches!(kind, "string_content" | "interpreted_string_literal" | "raw_string_literal");
        let text = self.text(node);
        if let Some(own) = statement.map(|index| &mut self.outline.statements[index]) {
            own.branches |= kinds::BRANCHES.contains(&kind);
            if is_token {
                push_code(&mut own.code, text);
            }
        }
        self.open.push(Open { node, statement, function, name });
        !is_token
    }

    /// `None` unless the node is a statement.
    fn placement(&self, node: Node, kind: &str, field: Option<&str>, in_function: bool) -> Option<Placement> {
        let parent = self.open.last()?.node.kind();
        if !node.is_named()
            || kinds::BLOCKS.contains(&kind)
            || matches!(field, Some("initializer" | "init" | "condition" | "update"))
        {
            return None;
        }
        let is_label = kinds::SECTIONS.contains(&kind) || matches!(kind, "case_clause" | "attribute_item" | "label");
        if kinds::BLOCKS.contains(&parent) || kinds::SCRIPTS.contains(&parent) {
            Some(if is_label { Placement::Declaration } else { Placement::InBlock })
        } else if kind == "if_expression" && parent == "else_clause" {
            Some(Placement::Alone)
        } else if kinds::LISTS.contains(&parent) || kinds::CLAUSES.contains(&kind) {
            Some(Placement::Declaration)
        } else if !kinds::is_statement(kind) {
            None
        } else if is_label || !in_function {
            Some(Placement::Declaration)
        } else if kinds::SECTIONS.contains(&parent) {
            Some(Placement::InBlock)
        } else {
            (parent == "else_clause" || matches!(field, Some("body" | "consequence" | "alternative")))
                .then_some(Placement::Alone)
        }
    }

    fn function_name(&self, node: Node, kind: &str) -> Option<String> {
        if kinds::CLOSURES.contains(&kind) {
            let holder = self.open.last()?.node;
            let assigned =
                ["variable_declarator", "assignment_expression", "pair", "public_field_definition", "field_definition"];
            let name = self.field_text(node, &["name"]);
            let given = || {
                self.field_text(holder, &["name", "left", "key", "property"])
                    .filter(|_| assigned.contains(&holder.kind()))
            };
            return name.or_else(given).map(crate::text::without_space);
        }
        if !kinds::FUNCTIONS.contains(&kind) {
            return None;
        }
        if let Some(name) = self.field_text(node, &["name"]) {
            let receiver = self
                .field_text(node, &["receiver"])
                .map(|receiver| last_identifier(receiver.split('[').next().unwrap_or(receiver)));
            return Some(receiver.map_or_else(|| name.to_owned(), |receiver| format!("{receiver}::{name}")));
        }
        let innermost = std::iter::successors(node.child_by_field_name("declarator"), |outer| {
            outer
                .child_by_field_name("declarator")
                .or_else(|| outer.named_child(0).filter(|_| outer.kind().ends_with("_declarator")))
        });
        innermost.last().map(|name| crate::text::without_space(self.text(name)))
    }

    fn note_call(&mut self, node: Node, kind: &str) {
        let callee = if kinds::CALLS.contains(&kind) {
            ["function", "method", "name"].iter().find_map(|field| node.child_by_field_name(field))
        } else {
            // The arguments of a Rust macro are only tokens: `name` followed by `(…)`.
            let in_macro =
                kind == "token_tree" && self.open.last().is_some_and(|open| open.node.kind() == "token_tree");
            in_macro
                .then(|| node.prev_sibling())
                .flatten()
                .filter(|name| name.kind() == "identifier" && self.text(node).starts_with('('))
        };
        let Some(callee) = callee else { return };
        let callee =
            callee.child_by_field_name("function").filter(|_| callee.kind() == "generic_function").unwrap_or(callee);
        let name = last_identifier(self.text(callee)).to_owned();
        self.outline.calls.push(Call { name, byte: callee.end_byte().saturating_sub(1) });
    }

    fn field_text(&self, node: Node, fields: &[&str]) -> Option<&'a str> {
        fields.iter().find_map(|field| node.child_by_field_name(field)).map(|child| self.text(child))
    }

    fn text(&self, node: Node) -> &'a str {
        self.file.text().get(node.byte_range()).unwrap_or_default()
    }

    fn last_line(&self, node: Node) -> u32 {
        self.file.line_at(node.end_byte().saturating_sub(1).max(node.start_byte()))
    }
}

fn last_identifier(text: &str) -> &str {
    text.rsplit(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty()).unwrap_or_default()
}

/// `Row` from `Row<'a>`.
fn type_name(text: &str) -> String {
    crate::text::without_space(text.split('<').next().unwrap_or(text))
}
