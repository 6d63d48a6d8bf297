//! Bugs: appending to their histories, and reading them back.

use rusqlite::params;

use super::Ledger;
use crate::digest;
use crate::error::{Result, refusal, refuse};
use crate::finding::{Bug, BugId, Case, Change, Event};
use crate::text;
use crate::time::Moment;

const SHORTEST_ID: usize = 4;

impl Ledger {
    /// Appends to a bug's history. A sighting starts one.
    pub fn record(&self, bug: &BugId, who: &str, why: Option<&str>, change: Change) -> Result<()> {
        self.write(|| {
            let latest = self.column::<Option<i64>>("SELECT max(at) FROM events WHERE bug = ?", [bug.as_str()])?;
            let at = Moment::after(Moment::from_micros(latest.into_iter().flatten().next().unwrap_or(0)));
            self.insert_event(&Event {
                bug: bug.clone(),
                at,
                who: who.to_owned(),
                why: why.map(str::to_owned),
                change,
                imported: false,
                arrival: 0,
            })?;
            self.reindex(bug)
        })
    }

    /// Says whether the event was new. It is named by its content, so storing it twice is harmless.
    pub(super) fn insert_event(&self, event: &Event) -> Result<bool> {
        let data = serde_json::to_string(event)?;
        let audit = match &event.change {
            Change::Sighted { sighting } => Some(&sighting.audit),
            _ => None,
        };
        let row = params![digest::of([&data], 32), event.bug.as_str(), event.at.micros(), audit, event.imported, data];
        Ok(self.execute("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?)", row)? > 0)
    }

    pub fn find_bug(&self, id: &BugId) -> Result<Option<Bug>> {
        let mut query =
            self.db.prepare_cached("SELECT data, imported, rowid FROM events WHERE bug = ? ORDER BY at, id")?;
        let mut history = Vec::new();
        for row in query.query_map([id.as_str()], |row| Ok((row.get::<_, String>(0)?, row.get(1)?, row.get(2)?)))? {
            let (data, imported, arrival) = row?;
            history.push(Event { imported, arrival, ..serde_json::from_str(&data)? });
        }
        Ok(Bug::replay(history))
    }

    pub fn bug(&self, id: &BugId) -> Result<Bug> {
        self.find_bug(id)?.ok_or_else(|| refusal!("there is no bug {id} in this project"))
    }

    /// The bug that an id, or the start of one, names.
    pub fn bug_named(&self, name: &str) -> Result<Bug> {
        let start = name.trim().trim_matches(['`', '#']).to_lowercase();
        let shown = text::brief(name, 60);
        if start.len() < SHORTEST_ID {
            refuse!("`{shown}` is too short for a bug id. Give at least {SHORTEST_ID} digits");
        }
        match &self.ids("SELECT id FROM bugs WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 6", [start])?[..] {
            [id] => self.bug(id),
            [] => refuse!("there is no bug `{shown}` in this project. `bugs list` and query_bugs show the ids"),
            several => refuse!(
                "`{shown}` is ambiguous: it starts {}. Give more digits",
                several.iter().map(BugId::as_str).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    /// The bug that `bug` was merged into, or itself.
    pub fn primary(&self, mut bug: Bug) -> Result<Bug> {
        let mut seen = vec![bug.id.clone()];
        while let Some(into) = bug.duplicate_of.clone().filter(|into| !seen.contains(into)) {
            let Some(next) = self.find_bug(&into)? else { break };
            seen.push(into);
            bug = next;
        }
        Ok(bug)
    }

    /// A bug with all that was merged into it.
    pub fn case(&self, bug: Bug) -> Result<Case> {
        let sql = "WITH RECURSIVE merged(id) AS (SELECT ?1 UNION SELECT bugs.id FROM bugs, merged WHERE duplicate_of = merged.id)
                   SELECT id FROM merged WHERE id != ?1 ORDER BY id";
        let duplicates = self.bugs(&self.ids(sql, [bug.id.as_str()])?)?;
        Ok(Case { bug, duplicates })
    }

    /// The case that an id names, also if that id has become an alias by a merge.
    pub fn case_named(&self, name: &str) -> Result<Case> {
        self.case(self.primary(self.bug_named(name)?)?)
    }

    /// The bugs that hold a sighting from this audit, in order of arrival.
    pub fn sighted_in(&self, audit: &str) -> Result<Vec<Bug>> {
        let mut bugs =
            self.bugs(&self.ids("SELECT bug FROM events WHERE audit = ? GROUP BY bug ORDER BY min(at)", [audit])?)?;
        bugs.retain(|bug| bug.sightings().iter().any(|sighting| sighting.audit == audit));
        Ok(bugs)
    }

    /// The bugs whose statement has these tokens.
    pub fn with_code(&self, code: &str) -> Result<Vec<Bug>> {
        self.bugs(&self.ids("SELECT id FROM bugs WHERE code = ? ORDER BY id", [code])?)
    }

    /// The other bugs that share a file, a statement or a crash with this one.
    pub fn neighbours(&self, bug: &Bug, paths: &[&str]) -> Result<Vec<Bug>> {
        let sql = "SELECT id FROM (SELECT id FROM bugs WHERE code = ?2 UNION SELECT id FROM bugs WHERE crash = ?3
                   UNION SELECT id FROM bugs WHERE path IN (SELECT value FROM json_each(?4))) WHERE id != ?1 LIMIT 200";
        let crash = bug.best_run.as_ref().and_then(|run| run.crash.as_ref());
        self.bugs(&self.ids(sql, params![bug.id.as_str(), bug.site.code, crash, serde_json::to_string(paths)?])?)
    }

    pub fn all_bugs(&self) -> Result<Vec<Bug>> {
        self.read(|| self.bugs(&self.ids("SELECT id FROM bugs ORDER BY urgency, id", [])?))
    }

    fn bugs(&self, ids: &[BugId]) -> Result<Vec<Bug>> {
        ids.iter().map(|id| self.bug(id)).collect()
    }

    pub(super) fn ids(&self, sql: &str, params: impl rusqlite::Params) -> Result<Vec<BugId>> {
        Ok(self.column::<String>(sql, params)?.into_iter().filter_map(|id| id.try_into().ok()).collect())
    }
}
