//! The `bugs` table: one narrow row a bug, so that listing never replays a history.

use rusqlite::types::Value;
use rusqlite::{named_params, params_from_iter};
use serde::Serialize;

use super::Ledger;
use crate::error::Result;
use crate::finding::{Attacker, Bug, BugId, Severity, Status};
use crate::source::RelPath;

/// Its text is `&str` where a long list is streamed.
#[derive(Debug, Serialize)]
pub struct Row<Text = String> {
    pub id: Text,
    pub title: Text,
    pub status: Status,
    pub severity: Severity,
    pub path: Text,
    pub line: u32,
    pub component: Text,
    pub attacker: Option<Attacker>,
    pub evidence: Text,
    pub reproduced: bool,
    pub has_patch: bool,
    pub reported: bool,
    pub fixed_upstream: bool,
    pub flagged: bool,
    pub public: bool,
    pub assignee: Option<Text>,
    pub patch_reviewer: Option<Text>,
    pub duplicate_of: Option<Text>,
}

/// Every field that is set must hold.
#[derive(Debug, Default)]
pub struct Filter {
    pub id: Option<BugId>,
    /// Any of these; none means all.
    pub statuses: Vec<Status>,
    pub severities: Vec<Severity>,
    pub attacker: Option<Attacker>,
    /// A file or a folder.
    pub path: Option<RelPath>,
    /// Part of a title, component, path, function or crash.
    pub text: Option<String>,
    pub reproduced: Option<bool>,
    pub has_patch: Option<bool>,
    pub reported: Option<bool>,
    pub fixed_upstream: Option<bool>,
    pub flagged: Option<bool>,
    pub public: Option<bool>,
    pub assignee: Option<String>,
    pub patch_reviewer: Option<String>,
    /// Only so many of the most urgent.
    pub limit: Option<usize>,
}

/// Lower is more urgent: by severity, then by how little privilege the attacker needs.
fn urgency(bug: &Bug) -> i64 {
    let privilege = match bug.attacker {
        Some(Attacker::Privileged) => 9,
        Some(attacker) => attacker as i64,
        None => 5,
    };
    (Severity::Critical as i64 - bug.severity as i64) * 10 + privilege
}

impl Ledger {
    /// Rewrites a bug's row, and those of the bugs that it is or was merged into.
    pub(super) fn reindex(&self, id: &BugId) -> Result<()> {
        let primary_of = |id: &BugId| {
            self.ids("SELECT duplicate_of FROM bugs WHERE id = ? AND duplicate_of NOT NULL", [id.as_str()])
        };
        let mut stale = vec![id.clone()];
        let mut done = 0;
        while let Some(id) = stale.get(done).cloned() {
            let before = primary_of(&id)?;
            self.write_row(&id)?;
            for primary in before.into_iter().chain(primary_of(&id)?) {
                if !stale.contains(&primary) {
                    stale.push(primary);
                }
            }
            done += 1;
        }
        Ok(())
    }

    fn write_row(&self, id: &BugId) -> Result<()> {
        let Some(bug) = self.find_bug(id)? else { return Ok(()) };
        let case = self.case(bug)?;
        let bug = &case.bug;
        let sql = "INSERT OR REPLACE INTO bugs VALUES (:id, :urgency, :status, :severity, :attacker, :title, :component, :path, :line,
                   :symbol, :code, :crash, :evidence, :reproduced, :has_patch, :reported, :fixed_upstream, :flagged, :public,
                   :assignee, :patch_reviewer, :duplicate_of)";
        let row = named_params! {
            ":id": bug.id.as_str(),
            ":urgency": urgency(bug),
            ":status": bug.status.as_str(),
            ":severity": bug.severity.as_str(),
            ":attacker": bug.attacker.map(Attacker::as_str),
            ":title": bug.finding().title,
            ":component": bug.finding().component,
            ":path": bug.citation.path.as_str(),
            ":line": bug.citation.line,
            ":symbol": bug.site.symbol,
            ":code": bug.site.code,
            ":crash": bug.best_run.as_ref().and_then(|run| run.crash.as_ref()),
            ":evidence": case.evidence(),
            ":reproduced": case.is_reproduced(),
            ":has_patch": case.has_patch(),
            ":reported": bug.reported.is_some(),
            ":fixed_upstream": bug.fixed_upstream,
            ":flagged": bug.flagged.is_some(),
            ":public": bug.clearance.is_some(),
            ":assignee": bug.assignee,
            ":patch_reviewer": bug.patch_reviewer,
            ":duplicate_of": bug.duplicate_of.as_ref().map(BugId::as_str),
        };
        self.execute(sql, row).map(drop)
    }

    /// Most urgent first.
    pub fn list(&self, filter: &Filter) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.select(filter, |stored| Row::read(stored).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    /// [`Ledger::list`] without holding the list.
    pub fn stream(&self, filter: &Filter, mut visit: impl FnMut(Row<&str>) -> Result<()>) -> Result<()> {
        self.select(filter, |stored| visit(Row::read(stored)?))
    }

    /// How many bugs match, whatever the filter's limit.
    pub fn count(&self, filter: &Filter) -> Result<usize> {
        let (conditions, values) = filter.conditions();
        let sql = format!("SELECT count(*) FROM bugs WHERE {conditions}");
        Ok(self.db.query_row(&sql, params_from_iter(values), |row| row.get::<_, u32>(0))? as usize)
    }

    fn select(&self, filter: &Filter, mut visit: impl FnMut(&rusqlite::Row) -> Result<()>) -> Result<()> {
        let (conditions, values) = filter.conditions();
        let limit = filter.limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1);
        let mut query = self.db.prepare(&format!(
            "SELECT id, title, status, severity, path, line, component, attacker, evidence, reproduced, has_patch,
             reported, fixed_upstream, flagged, public, assignee, patch_reviewer, duplicate_of
             FROM bugs WHERE {conditions} ORDER BY urgency, id LIMIT {limit}"
        ))?;
        let mut rows = query.query(params_from_iter(values))?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }
}

impl<'a, Text: From<&'a str>> Row<Text> {
    fn read(row: &'a rusqlite::Row) -> Result<Self> {
        let optional =
            |column: usize| -> rusqlite::Result<_> { Ok(row.get_ref(column)?.as_str_or_null()?.map(Text::from)) };
        let text = |column: usize| -> rusqlite::Result<_> { Ok(Text::from(row.get_ref(column)?.as_str()?)) };
        Ok(Self {
            id: text(0)?,
            title: text(1)?,
            status: word(row, 2, Status::ALL, Status::WORDS)?.unwrap_or(Status::Unverified),
            severity: word(row, 3, Severity::ALL, Severity::WORDS)?.unwrap_or(Severity::Critical),
            path: text(4)?,
            line: row.get(5)?,
            component: text(6)?,
            attacker: word(row, 7, Attacker::ALL, Attacker::WORDS)?,
            evidence: text(8)?,
            reproduced: row.get(9)?,
            has_patch: row.get(10)?,
            reported: row.get(11)?,
            fixed_upstream: row.get(12)?,
            flagged: row.get(13)?,
            public: row.get(14)?,
            assignee: optional(15)?,
            patch_reviewer: optional(16)?,
            duplicate_of: optional(17)?,
        })
    }
}

fn word<T: Copy>(row: &rusqlite::Row, column: usize, values: &[T], words: &[&str]) -> rusqlite::Result<Option<T>> {
    let stored = row.get_ref(column)?.as_str_or_null()?;
    Ok(words.iter().position(|word| Some(*word) == stored).map(|index| values[index]))
}

impl Filter {
    fn conditions(&self) -> (String, Vec<Value>) {
        let mut conditions = vec!["1".to_owned()];
        let mut values = Vec::new();
        let mut require = |condition: &str, value: Option<Value>| {
            if let Some(value) = value {
                values.push(value);
                conditions.push(condition.replace('?', &format!("?{}", values.len())));
            }
        };
        let text = |text: Option<&str>| text.map(|text| Value::Text(text.to_owned()));
        let any = |words: Vec<&str>| (!words.is_empty()).then(|| Value::Text(format!(" {} ", words.join(" "))));
        let containing = |part: &Option<String>| {
            part.as_ref()
                .map(|part| Value::Text(format!("%{}%", part.replace('!', "!!").replace('%', "!%").replace('_', "!_"))))
        };
        require("id = ?", text(self.id.as_ref().map(BugId::as_str)));
        require("instr(?, ' ' || status || ' ')", any(self.statuses.iter().map(|status| status.as_str()).collect()));
        require(
            "instr(?, ' ' || severity || ' ')",
            any(self.severities.iter().map(|severity| severity.as_str()).collect()),
        );
        require("attacker = ?", text(self.attacker.map(Attacker::as_str)));
        // '0' follows '/', so this is every path below the folder.
        require(
            "(path = ? OR (path > ? || '/' AND path < ? || '0'))",
            text(self.path.as_ref().filter(|path| !path.is_root()).map(RelPath::as_str)),
        );
        require("concat_ws(' ', title, component, path, symbol, crash) LIKE ? ESCAPE '!'", containing(&self.text));
        require("assignee LIKE ? ESCAPE '!'", containing(&self.assignee));
        require("patch_reviewer LIKE ? ESCAPE '!'", containing(&self.patch_reviewer));
        for (column, wanted) in [
            ("reproduced", self.reproduced),
            ("has_patch", self.has_patch),
            ("reported", self.reported),
            ("fixed_upstream", self.fixed_upstream),
            ("flagged", self.flagged),
            ("public", self.public),
        ] {
            require(&format!("{column} = ?"), wanted.map(Value::from));
        }
        (conditions.join(" AND "), values)
    }
}
