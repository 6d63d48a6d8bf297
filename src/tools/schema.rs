//! Input schemas that every host accepts: inlined, one type a field, optional rather than nullable.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

pub fn of<T: JsonSchema>() -> Value {
    let settings =
        SchemaSettings::draft07().with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    flatten(&mut schema);
    schema
}

fn flatten(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    fields.retain(|key, _| !["title", "format", "minimum", "default"].contains(&key.as_str()));
    if let Some(Value::Array(types)) = fields.get("type") {
        let only = types.iter().find(|name| *name != "null").cloned().unwrap_or_default();
        fields.insert("type".into(), only);
    }
    if let Some(Value::Array(values)) = fields.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    fields.get_mut("items").into_iter().for_each(flatten);
    fields
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|properties| properties.values_mut())
        .for_each(flatten);
}
