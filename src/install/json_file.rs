//! Editing a host's JSON settings in place, keeping comments, order and layout.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::receipt::Receipt;
use crate::error::{Result, refusal};

pub enum Edit {
    /// Sets the entry `bugs` in the object at these keys.
    Server(&'static [&'static str], Value),
    /// Adds strings to a list, given by the keys of its object and its own name.
    Listed(&'static [&'static str], &'static str, Vec<String>),
}

const NAME: &str = "bugs";

pub fn parse(json: &str) -> Result<(CstRootNode, CstObject)> {
    // Comments and trailing commas, as hosts allow; anything looser is a file that we do not understand.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(json, &options)
        .map_err(|error| refusal!("it is not valid JSON ({error}). Mend it, and run this again"))?;
    let top = root
        .object_value_or_create()
        .ok_or_else(|| refusal!("it does not hold a JSON object. Mend it, and run this again"))?;
    Ok((root, top))
}

pub fn add(json: &str, edits: &[Edit], receipt: &mut Receipt) -> Result<String> {
    let (root, top) = parse(json)?;
    let wrong_type = |key: &str| refusal!("its `{key}` is not of the usual type. Mend it, and run this again");
    for edit in edits {
        let (Edit::Server(keys, _) | Edit::Listed(keys, ..)) = edit;
        let mut holder = top.clone();
        for (depth, key) in keys.iter().enumerate() {
            receipt.containers.extend(holder.get(key).is_none().then(|| keys[..=depth].join(".")));
            holder = holder.object_value_or_create(key).ok_or_else(|| wrong_type(key))?;
        }
        match edit {
            Edit::Server(_, server) => match holder.get(NAME) {
                None => drop(holder.append(NAME, input(server))),
                Some(entry) => {
                    let present = entry.value().and_then(|value| value.to_serde_value()).unwrap_or_default();
                    // Whatever else the user has put in our entry stays.
                    let mut merged = present.as_object().filter(|_| receipt.installed).cloned().unwrap_or_default();
                    merged.extend(server.as_object().cloned().unwrap_or_default());
                    if present.as_object() != Some(&merged) {
                        receipt.displaced =
                            receipt.displaced.take().or((!receipt.installed).then(|| present.to_string()));
                        entry.set_value(input(&merged.into()));
                    }
                }
            },
            Edit::Listed(_, name, entries) => {
                receipt.containers.extend(holder.get(name).is_none().then(|| [*keys, &[*name]].concat().join(".")));
                let list = holder.array_value_or_create(name).ok_or_else(|| wrong_type(name))?;
                for entry in entries {
                    if !list.elements().iter().any(|element| holds(element, entry)) {
                        list.append(CstInputValue::String(entry.clone()));
                    } else if !receipt.installed {
                        receipt.already_listed.insert(entry.clone());
                    }
                }
            }
        }
    }
    Ok(root.to_string())
}

pub fn remove(json: &str, edits: &[Edit], receipt: &Receipt) -> Result<String> {
    if json.trim().is_empty() {
        return Ok(json.to_owned());
    }
    let (root, top) = parse(json)?;
    let object_at = |keys: &[&str]| keys.iter().try_fold(top.clone(), |holder, key| holder.object_value(key));
    for edit in edits {
        match edit {
            Edit::Server(keys, _) => match (object_at(keys).and_then(|holder| holder.get(NAME)), &receipt.displaced) {
                (Some(entry), Some(displaced)) => entry.set_value(input(&serde_json::from_str(displaced)?)),
                (Some(entry), None) => entry.remove(),
                (None, _) => {}
            },
            Edit::Listed(keys, name, entries) => {
                let elements = object_at(keys)
                    .and_then(|holder| holder.array_value(name))
                    .map(|list| list.elements())
                    .unwrap_or_default();
                let is_ours = |element: &CstNode| {
                    entries.iter().any(|entry| holds(element, entry) && !receipt.already_listed.contains(entry))
                };
                elements.into_iter().filter(is_ours).for_each(CstNode::remove);
            }
        }
    }
    for container in receipt.containers.iter().rev() {
        let keys: Vec<&str> = container.split('.').collect();
        let entry = keys.split_last().and_then(|(name, keys)| object_at(keys)?.get(name));
        let is_empty = |value: CstNode| ["{}", "[]"].contains(&crate::text::without_space(&value.to_string()).as_str());
        if let Some(entry) = entry.filter(|entry| entry.value().is_some_and(is_empty)) {
            entry.remove();
        }
    }
    Ok(root.to_string())
}

fn holds(element: &CstNode, entry: &str) -> bool {
    element.to_serde_value().is_some_and(|value| value == entry)
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}
