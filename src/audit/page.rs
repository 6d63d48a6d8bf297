//! Results that fit: hosts cut or divert anything much over 12,000 characters.

use std::ops::Range;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::error::{Result, refusal};
use crate::text;

/// In bytes of JSON, with room left for `next` and notes.
const BUDGET: usize = 11_500;
/// The most that the fields outside the lists may take.
const HEAD_BUDGET: usize = 7_000;
/// The most that one item may take and still be certain to arrive whole.
pub const ITEM_BUDGET: usize = 10_500;

/// Fields that every page repeats, and lists that run on from page to page.
pub struct Pages {
    head: Map<String, Value>,
    lists: Vec<(&'static str, Vec<Value>)>,
    start: usize,
}

pub struct Page {
    pub value: Value,
    /// Which items it holds, counting through all the lists.
    pub items: Range<usize>,
}

impl Pages {
    pub fn new(head: Value, cursor: Option<&str>) -> Result<Self> {
        let start = start(cursor)?;
        let mut head = if let Value::Object(head) = head { head } else { Map::new() };
        head.retain(|_, value| !value.is_null());
        Ok(Self { head, lists: Vec::new(), start })
    }

    /// A field for the first page alone.
    pub fn opening(mut self, name: &str, value: Option<impl Serialize>) -> Result<Self> {
        if let Some(value) = value.filter(|_| self.start == 0) {
            self.head.insert(name.to_owned(), serde_json::to_value(value)?);
        }
        Ok(self)
    }

    pub fn list<T: Serialize>(mut self, name: &'static str, items: impl IntoIterator<Item = T>) -> Result<Self> {
        self.lists.push((name, items.into_iter().map(serde_json::to_value).collect::<serde_json::Result<_>>()?));
        Ok(self)
    }

    pub fn cut(self) -> Page {
        let mut page = Value::Object(self.head);
        shrink(&mut page, HEAD_BUDGET);
        let names: usize = self.lists.iter().map(|(name, _)| name.len() + 6).sum();
        let mut room = BUDGET.saturating_sub(size(&page) + names);
        let (mut index, mut end, mut is_full) = (0, self.start, false);
        for (name, items) in self.lists {
            let mut fitting = Vec::new();
            for mut item in items {
                if index >= self.start && !is_full {
                    if index == self.start {
                        shrink(&mut item, room.saturating_sub(1));
                    }
                    is_full = index > self.start && size(&item) >= room;
                    if !is_full {
                        room = room.saturating_sub(size(&item) + 1);
                        fitting.push(item);
                        end = index + 1;
                    }
                }
                index += 1;
            }
            page[name] = fitting.into();
        }
        if is_full {
            page["next"] = end.to_string().into();
        }
        Page { value: page, items: self.start..end }
    }
}

/// The index of the item at which `cursor` goes on.
pub fn start(cursor: Option<&str>) -> Result<usize> {
    let start = cursor.map_or(Ok(0), |cursor| cursor.trim().parse());
    start.map_err(|_| refusal!("`cursor` must be the `next` of the previous result. Leave it out to start again"))
}

pub fn size(value: &Value) -> usize {
    value.to_string().len()
}

/// The last resort for one oversized value: cuts its strings and lists ever shorter until it fits.
fn shrink(value: &mut Value, budget: usize) {
    fn cut(value: &mut Value, chars: usize) {
        match value {
            Value::String(string) => *string = text::clip(string, chars),
            Value::Array(items) => {
                items.truncate((chars / 40).max(1));
                items.iter_mut().for_each(|item| cut(item, chars));
            }
            Value::Object(fields) => fields.values_mut().for_each(|field| cut(field, chars)),
            _ => {}
        }
    }
    for chars in [4_000, 2_000, 1_000, 500, 250, 120, 60] {
        if size(value) <= budget {
            return;
        }
        cut(value, chars);
    }
}
