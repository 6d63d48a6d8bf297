//! What the grammars call things. They agree widely enough for one table to serve all.

/// Nodes whose children run one after another.
pub const BLOCKS: &[&str] = &[
    "block",
    "compound_statement",
    "statement_block",
    "statement_list",
    "constructor_body",
    "body_statement",
    "block_body",
    "then",
    "else",
    "do",
    "begin",
    "colon_block",
];

/// Nodes whose children stand apart but are not run in turn.
pub const LISTS: &[&str] = &[
    "source_file",
    "translation_unit",
    "program",
    "module",
    "declaration_list",
    "field_declaration_list",
    "class_body",
    "interface_body",
    "enum_body",
    "enum_variant_list",
    "enumerator_list",
    "match_block",
    "switch_body",
    "switch_block",
];

/// Top-level lists in which statements do run.
pub const SCRIPTS: &[&str] = &["program", "module"];

/// Nodes that hold a label or a condition, and then statements as a block would.
pub const SECTIONS: &[&str] = &[
    "case_statement",
    "default_statement",
    "switch_case",
    "switch_default",
    "switch_block_statement_group",
    "labeled_statement",
    "preproc_if",
    "preproc_ifdef",
    "preproc_else",
    "preproc_elif",
];

/// Parts of a statement that may not run when the statement does.
pub const CLAUSES: &[&str] = &["elif_clause", "except_clause", "catch_clause"];

pub const FUNCTIONS: &[&str] = &[
    "function_item",
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "method_declaration",
    "method_definition",
    "constructor_declaration",
    "method",
    "singleton_method",
];

/// Functions that have a name only if they are assigned to one.
pub const CLOSURES: &[&str] = &["arrow_function", "function_expression", "generator_function"];

pub const NAMESPACES: &[&str] = &[
    "impl_item",
    "trait_item",
    "mod_item",
    "class_definition",
    "class_declaration",
    "abstract_class_declaration",
    "class_specifier",
    "struct_specifier",
    "interface_declaration",
    "enum_declaration",
    "trait_declaration",
    "class",
    "module",
];

pub const CALLS: &[&str] = &[
    "call_expression",
    "call",
    "method_invocation",
    "function_call_expression",
    "member_call_expression",
    "scoped_call_expression",
    "nullsafe_member_call_expression",
];

pub const BRANCHES: &[&str] = &[
    "if_statement",
    "if_expression",
    "if",
    "unless",
    "if_modifier",
    "unless_modifier",
    "elif_clause",
    "elsif",
    "match_expression",
    "match_statement",
    "switch_statement",
    "switch_expression",
    "expression_switch_statement",
    "while_statement",
    "while_expression",
];

pub fn is_statement(kind: &str) -> bool {
    (kind.ends_with("_statement") || kind.ends_with("declaration") || kind == "function_definition")
        && !kind.contains("parameter")
}
