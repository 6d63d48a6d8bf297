//! A ledger as JSON Lines. Every record is a fact named by its content or a random id, so an import
//! is a union: the same in any order, and when repeated.

use std::collections::BTreeSet;
use std::io::Write;

use serde::{Deserialize, Serialize};

use super::{Audit, Ledger};
use crate::error::{IoContext, Result, refusal, refuse};
use crate::finding::{BugId, Change, Event, Hunt, Run};
use crate::source::RelPath;
use crate::text;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    BugsLedger { version: u32 },
    Audit { audit: Box<Audit>, surface: Vec<RelPath> },
    Hunt(Box<Hunt>),
    Run(Box<Run>),
    Event(Box<Event>),
}

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    pub new_records: usize,
    pub known_records: usize,
    /// The bugs whose history grew.
    pub bugs: BTreeSet<BugId>,
}

impl Ledger {
    /// Writes everything but the audits' keys, in an order that depends only on the content.
    pub fn export(&self, out: &mut dyn Write) -> Result<()> {
        let mut put = |record: Record| writeln!(out, "{}", serde_json::to_string(&record)?).doing("write the export");
        self.read(|| {
            put(Record::BugsLedger { version: FORMAT_VERSION })?;
            for audit in self.audits()? {
                put(Record::Audit { surface: self.surface_of(&audit.id)?, audit: Box::new(audit) })?;
            }
            self.all_hunts()?.into_iter().try_for_each(|hunt| put(Record::Hunt(Box::new(hunt))))?;
            for id in self.column::<String>("SELECT id FROM runs ORDER BY id", [])? {
                put(Record::Run(Box::new(self.run(&id)?)))?;
            }
            for bug in self.column::<String>("SELECT DISTINCT bug FROM events ORDER BY bug", [])? {
                let history = self.records("SELECT data FROM events WHERE bug = ? ORDER BY at, id", [bug])?;
                history.into_iter().try_for_each(|event| put(Record::Event(event)))?;
            }
            Ok(())
        })
    }

    /// Merges an export called `name`. One bad line refuses all of it.
    pub fn import(&self, name: &str, export: &str, imported: &mut Imported) -> Result<()> {
        if export.trim().is_empty() {
            refuse!("{name} is empty, as a failed export leaves it. Export it again; nothing was imported");
        }
        self.write(|| {
            let mut grown = BTreeSet::new();
            for (number, line) in (1..).zip(export.lines()).filter(|(_, line)| !line.trim().is_empty()) {
                let record = serde_json::from_str(line).map_err(|error| {
                    refusal!(
                        "{name}, line {number}, is not a record of `bugs export`: {}. Nothing was imported",
                        text::brief(&error.to_string(), 200)
                    )
                })?;
                let is_new = match record {
                    Record::BugsLedger { version } if version > FORMAT_VERSION => {
                        refuse!("{name} was exported by a newer bugs (format {version}). Upgrade bugs to import it")
                    }
                    Record::BugsLedger { .. } => continue,
                    Record::Audit { audit, surface } => self.add_audit(&audit, &surface)?,
                    Record::Hunt(hunt) => self.merge_hunt(&hunt)?,
                    Record::Run(run) => self.insert_run(&run, true)?,
                    Record::Event(event) => {
                        let is_new = self.insert_event(&Event { imported: true, ..(*event).clone() })?;
                        grown.extend(is_new.then_some(event.bug));
                        is_new
                    }
                };
                *if is_new { &mut imported.new_records } else { &mut imported.known_records } += 1;
            }
            grown.iter().try_for_each(|bug| self.reindex(bug))?;
            grown.iter().try_for_each(|bug| self.break_merge_cycle(bug))?;
            imported.bugs.append(&mut grown);
            Ok(())
        })
    }

    fn merge_hunt(&self, hunt: &Hunt) -> Result<bool> {
        let is_ahead =
            self.find_hunt(&hunt.id)?.is_none_or(|known| (hunt.state, hunt.since) > (known.state, known.since));
        if is_ahead {
            self.save_hunt(hunt)?;
        }
        Ok(is_ahead)
    }

    /// Two ledgers may each have merged one bug into the other, which would hide both. Every ledger
    /// that sees the cycle derives the same event to reopen its smallest id.
    fn break_merge_cycle(&self, start: &BugId) -> Result<()> {
        let sql = "WITH RECURSIVE above(id) AS (SELECT duplicate_of FROM bugs WHERE id = ?1 UNION SELECT duplicate_of FROM bugs JOIN above USING (id))
                   SELECT id FROM above WHERE id NOT NULL ORDER BY id";
        let above = self.ids(sql, [start.as_str()])?;
        let Some(smallest) = above.first().filter(|_| above.contains(start)) else { return Ok(()) };
        let why = Some("two ledgers merged these bugs into each other".to_owned());
        let at = self.bug(smallest)?.updated().next();
        self.insert_event(&Event {
            bug: smallest.clone(),
            at,
            who: "import".into(),
            why,
            change: Change::Reopened,
            imported: true,
            arrival: 0,
        })?;
        self.reindex(smallest)
    }
}
