//! Arguments as models send them, brought into the shape that the schema asks for.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{Result, refusal, refuse};
use crate::text;

/// Other names that models give a field.
const SYNONYMS: &[(&str, &str)] = &[
    ("path", "paths"),
    ("id", "finding"),
    ("file", "path"),
    ("line", "start"),
    ("end_line", "end"),
    ("next", "cursor"),
];

/// Coerces `args`, and returns the names of any fields that mean nothing here.
pub fn tidy(args: Value, schema: &Value) -> Result<(Value, Vec<String>)> {
    let mut ignored = Vec::new();
    let args = coerce(if args.is_null() { Map::new().into() } else { args }, schema, &mut ignored)?;
    Ok((args, ignored))
}

pub fn parse<T: DeserializeOwned>(args: Value) -> Result<T> {
    serde_path_to_error::deserialize(args).map_err(|error| {
        let problem = text::brief(&error.inner().to_string(), 400);
        match error.path().to_string().as_str() {
            "." => refusal!("the arguments are wrong: {problem}. Correct them and call again"),
            path => refusal!("`{path}` is wrong: {problem}. Correct it and call again"),
        }
    })
}

fn coerce(value: Value, schema: &Value, ignored: &mut Vec<String>) -> Result<Value> {
    let embedded = |text: &str| serde_json::from_str::<Value>(text).ok();
    Ok(match (schema["type"].as_str().unwrap_or_default(), value) {
        ("object", Value::Object(fields)) => coerce_fields(fields, schema, ignored)?.into(),
        ("array", Value::Array(items)) => {
            items.into_iter().map(|item| coerce(item, &schema["items"], ignored)).collect::<Result<_>>()?
        }
        ("object" | "array", Value::String(text))
            if embedded(&text).is_some_and(|inner| inner.is_object() || inner.is_array()) =>
        {
            coerce(embedded(&text).unwrap_or_default(), schema, ignored)?
        }
        ("object", Value::String(path)) if schema["properties"].get("paths").is_some() => {
            serde_json::json!({ "paths": [path] })
        }
        ("array", single) => vec![coerce(single, &schema["items"], ignored)?].into(),
        ("integer" | "boolean", Value::String(text)) => match embedded(&text.to_lowercase()) {
            Some(inner) if !inner.is_string() => coerce(inner, schema, ignored)?,
            _ => text.into(),
        },
        ("integer", Value::Number(number)) => number
            .as_f64()
            .filter(|real| number.is_f64() && real.fract() == 0.0)
            .map_or(number.into(), |real| (real as i64).into()),
        ("string", Value::Number(number)) => number.to_string().into(),
        ("string", Value::Array(items)) if items.iter().all(Value::is_string) => {
            items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n").into()
        }
        (_, value) => value,
    })
}

fn coerce_fields(fields: Map<String, Value>, schema: &Value, ignored: &mut Vec<String>) -> Result<Map<String, Value>> {
    let known = || schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    let is_free = |name: &str| known().any(|field| field == name) && !fields.contains_key(name);
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name));
    let mut coerced = Map::new();
    for (name, value) in &fields {
        let synonym = SYNONYMS.iter().find(|(other, real)| other == name && is_free(real)).map(|(_, real)| *real);
        match known().find(|field| field == name).or(synonym) {
            Some(_) if value.is_null() => {}
            Some(field) if !is_required(field) && value == "" => {}
            Some(field) => {
                drop(coerced.insert(field.to_owned(), coerce(value.clone(), &schema["properties"][field], ignored)?))
            }
            // A typo would silently drop what the caller meant; any other extra field is harmless.
            None => match text::nearest(name, known())
                .filter(|near| is_free(near) && strsim::osa_distance(&text::clip(name, 60).to_lowercase(), near) <= 2)
            {
                Some(near) => refuse!("there is no argument `{}`. The nearest is `{near}`", text::brief(name, 60)),
                None => ignored.push(text::brief(name, 40)),
            },
        }
    }
    Ok(coerced)
}
