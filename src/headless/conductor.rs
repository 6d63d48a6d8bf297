//! The host's part of an audit: which agent starts next, and what to make of each one's end.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;

use super::agent::Brief;
use super::back_off::{BackOff, Response};
use super::budget::Budget;
use super::display::Display;
use super::ending::{Ending, Problem};
use super::task::Task;
use super::{Options, launch};
use crate::audit::{Caller, Role, dispatch, triage};
use crate::error::Result;
use crate::finding::{BugId, HuntState, Outcome};
use crate::ledger::Audit;
use crate::progress::Progress;
use crate::project::Project;
use crate::{text, tools};

const POLL: Duration = Duration::from_millis(100);

struct Conductor<'a> {
    project: &'a Project,
    audit: &'a Audit,
    key: String,
    options: &'a Options,
    stop: Progress,
    stopped_because: Option<String>,
    display: Display,
    budget: Budget,
    /// Each running agent's share of the budget, and its line on the display.
    running: BTreeMap<Task, (Option<f64>, indicatif::ProgressBar)>,
    /// How many sightings each finding had when its verifier started. One verifier is all that those get.
    verified: BTreeMap<BugId, usize>,
    needs_explorer: bool,
    back_off: BackOff,
}

/// Takes a new or an interrupted audit as far as it can go. Returns why it stopped early, if it did.
pub fn conduct(
    project: &Project,
    audit: &Audit,
    options: &Options,
    is_interrupted: impl Fn() -> bool,
) -> Result<Option<String>> {
    let hunts = project.ledger.hunts_of(&audit.id)?;
    hunts.iter().try_for_each(|hunt| dispatch::retry(project, audit, &hunt.id))?;
    let mut conductor = Conductor {
        project,
        audit,
        key: project.ledger.issue_key(audit)?,
        options,
        stop: Progress::silent(),
        stopped_because: None,
        display: Display::new(),
        budget: Budget::new(options.budget_usd),
        running: BTreeMap::new(),
        verified: BTreeMap::new(),
        // Shards must all split one list, and no two explorers would choose alike.
        needs_explorer: options.explore && hunts.is_empty() && audit.shard.is_none() && !audit.map.files.is_empty(),
        back_off: BackOff::default(),
    };
    std::thread::scope(|threads| {
        let outcome = conductor.run(threads, is_interrupted);
        conductor.stop.cancel();
        outcome
    })?;
    Ok(conductor.stopped_because.take())
}

impl<'a> Conductor<'a> {
    fn run<'scope>(
        &mut self,
        threads: &'scope std::thread::Scope<'scope, '_>,
        is_interrupted: impl Fn() -> bool,
    ) -> Result<()>
    where
        'a: 'scope,
    {
        let (finished, endings) = mpsc::channel();
        if !self.needs_explorer {
            self.begin_hunting()?;
        }
        loop {
            if is_interrupted() {
                self.halt("interrupted".into());
            }
            let next = if self.stop.is_cancelled() { None } else { self.next_task()? };
            match next {
                None if self.running.is_empty() => break,
                Some(_) if self.budget.is_exhausted() => self.halt("the budget is spent".into()),
                Some(task)
                    if self.running.len() < self.options.jobs
                        && self.budget.has_room()
                        && !self.back_off.is_paused() =>
                {
                    let (brief, options, stop, finished) =
                        (self.start(&task)?, self.options, self.stop.clone(), finished.clone());
                    threads.spawn(move || {
                        finished.send((task, launch::run(&options.agent, &brief, options.timeout, &stop))).is_ok()
                    });
                }
                _ => endings
                    .recv_timeout(POLL)
                    .ok()
                    .map(|(task, ending)| self.finish(&task, &ending))
                    .transpose()
                    .map(drop)?,
            }
        }
        let hunts = self.project.ledger.hunts_of(&self.audit.id)?;
        let tally = dispatch::tally(&hunts);
        self.display.say(&format!(
            "Phase 3: {}/{} agents found bugs, {} admitted failure",
            tally["found"],
            hunts.len(),
            tally["admitted_failure"]
        ));
        Ok(())
    }

    fn halt(&mut self, because: String) {
        self.stop.cancel();
        self.stopped_because.get_or_insert(because);
    }

    fn begin_hunting(&self) -> Result<()> {
        super::queue_default(self.project, self.audit)?;
        let hunts = self.project.ledger.hunts_of(&self.audit.id)?;
        let files: std::collections::BTreeSet<_> = hunts.iter().flat_map(|hunt| &hunt.target.paths).collect();
        self.display.say(&format!(
            "Phase 1: Mapped {} critical files in {}",
            files.len(),
            self.audit.map.scope.label()
        ));
        self.display.say(&format!(
            "Phase 2: Dispatching {} agents...",
            hunts.iter().filter(|hunt| !hunt.state.is_examined()).count()
        ));
        self.show_totals(None)
    }

    /// Verifiers go before hunters, so that an audit cut short has verified findings to show.
    fn next_task(&self) -> Result<Option<Task>> {
        if self.needs_explorer {
            return Ok(self.running.is_empty().then_some(Task::Explore));
        }
        let mut pending = triage::pending(self.project, self.audit)?;
        pending.retain(|bug| {
            self.verified.get(&bug.id) < Some(&bug.sightings().len())
                && !self.running.contains_key(&Task::Verify(bug.id.clone()))
        });
        if let Some(bug) = pending.into_iter().max_by_key(|bug| bug.severity) {
            return Ok(Some(Task::Verify(bug.id)));
        }
        self.queue_further_passes()?;
        Ok(dispatch::startable(&self.project.ledger.hunts_of(&self.audit.id)?)
            .next()
            .map(|hunt| Task::Hunt(hunt.id.clone())))
    }

    /// A target is hunted again as long as its last pass found a new bug.
    fn queue_further_passes(&self) -> Result<()> {
        if self.options.passes == 1 {
            return Ok(());
        }
        let (hunts, bugs) =
            (self.project.ledger.hunts_of(&self.audit.id)?, self.project.ledger.sighted_in(&self.audit.id)?);
        let fruitful = hunts.iter().filter(|hunt| {
            hunt.pass < self.options.passes
                && !self.running.contains_key(&Task::Hunt(hunt.id.clone()))
                && bugs.iter().any(|bug| bug.lead().hunt == hunt.id)
        });
        let mut not_yet_again =
            fruitful.filter(|hunt| hunts.iter().all(|later| later.pass <= hunt.pass || later.target != hunt.target));
        not_yet_again
            .try_for_each(|hunt| dispatch::queue(self.project, self.audit, [(0, hunt.target.clone())], hunt.pass + 1))
    }

    fn start(&mut self, task: &Task) -> Result<Brief> {
        let project = self.project;
        match task {
            Task::Explore => {}
            Task::Hunt(id) => dispatch::lease(project, &project.ledger.hunt(id)?)?,
            Task::Verify(id) => drop(self.verified.insert(id.clone(), project.ledger.bug(id)?.sightings().len())),
        }
        let brief = task.brief(project, self.audit, &self.key)?;
        let allowance_usd = self.budget.reserve(self.options.jobs - self.running.len());
        self.running.insert(task.clone(), (allowance_usd, self.display.activity(&task.label(project)?)));
        Ok(Brief { model: self.options.model.clone(), allowance_usd, ..brief })
    }

    fn finish(&mut self, task: &Task, ending: &Ending) -> Result<()> {
        let share = self.running.remove(task).and_then(|(share, _)| share);
        self.budget.settle(share, ending.cost_usd);
        match &ending.problem {
            Some(Problem::CannotStart(why)) => self.halt(format!("the agent's command does not run ({why})")),
            Some(Problem::TimedOut) => self.budget.write_off(share),
            Some(Problem::RateLimited) => self.wait_out_rate_limit(),
            Some(Problem::Unauthorised(why)) => self.halt(format!("the agent cannot use its model ({why})")),
            _ => self.back_off.served(),
        }
        if share.is_some() && ending.problem.is_none() && ending.cost_usd.is_none() {
            self.display.say("An agent reported no cost, so --budget-usd does not count it");
        }
        if self.budget.is_exhausted() && (!self.running.is_empty() || ending.problem == Some(Problem::OutOfAllowance)) {
            self.halt("the budget is spent".into());
        }
        let is_cut_short =
            ending.problem == Some(Problem::RateLimited) || (ending.problem.is_some() && self.stop.is_cancelled());
        let outcome = match task {
            Task::Explore if is_cut_short => return Ok(()),
            Task::Explore => {
                self.needs_explorer = false;
                if let Some(answer) = ending.handed_in().filter(|answer| answer["targets"].is_array()) {
                    self.call_as(
                        Role::Explorer,
                        "dispatch_hunters",
                        json!({ "audit": self.key, "targets": answer["targets"] }),
                    );
                }
                ending.problem.iter().for_each(|problem| {
                    self.display.say(&format!("The explorer failed ({problem}); the map's choice stands"))
                });
                return self.begin_hunting();
            }
            Task::Hunt(id) => self.finish_hunt(id, ending, is_cut_short)?,
            Task::Verify(id) => {
                if is_cut_short {
                    self.verified.remove(id);
                }
                format!(
                    "{id}: {}{}",
                    self.project.ledger.bug(id)?.status,
                    ending.problem.as_ref().map(|problem| format!(", {problem}")).unwrap_or_default()
                )
            }
        };
        self.show_totals(Some(&outcome))
    }

    /// A hunter that did not hand in has admitted nothing, however well its process ended.
    fn finish_hunt(&self, id: &str, ending: &Ending, is_cut_short: bool) -> Result<String> {
        let is_open = || self.project.ledger.hunt(id).map(|hunt| hunt.state == HuntState::Running);
        if is_open()? && is_cut_short {
            dispatch::retry(self.project, self.audit, id)?;
        }
        if let (true, Some(mut answer)) =
            (is_open()?, ending.handed_in().filter(|answer| answer["outcome"].is_string()))
        {
            answer["hunt"] = id.into();
            self.call_as(Role::Host, "submit_hunt", answer);
        }
        if is_open()? {
            let outcome = if ending.problem == Some(Problem::Refused) { Outcome::Refused } else { Outcome::Errored };
            let note = ending.problem.as_ref().map_or_else(
                || format!("it ended without handing in. {}", text::brief(&ending.last_message, 200)),
                Problem::to_string,
            );
            self.call_as(Role::Host, "submit_hunt", json!({ "hunt": id, "outcome": outcome, "note": note }));
        }
        let hunt = self.project.ledger.hunt(id)?;
        let why = ending
            .problem
            .as_ref()
            .filter(|_| !hunt.state.is_examined())
            .map(|problem| format!(", {problem}"))
            .unwrap_or_default();
        Ok(format!("{}: {}{why}", hunt.target.label(), hunt.state.as_str().replace('_', " ")))
    }

    fn call_as(&self, role: Role, tool: &str, args: serde_json::Value) {
        if tools::call(self.project.tree.root(), &Caller { role, ..Caller::host(Progress::silent()) }, tool, args)
            .is_err()
        {
            self.display.say(&format!("An agent's written answer was refused by {tool}"));
        }
    }

    fn wait_out_rate_limit(&mut self) {
        match self.back_off.turned_away() {
            Response::AlreadyPaused => {}
            Response::Pause(pause) => self.display.say(&format!("Rate limited; waiting {} s", pause.as_secs())),
            Response::GiveUp => self.halt("the model stays rate limited".into()),
        }
    }

    fn show_totals(&self, ended: Option<&str>) -> Result<()> {
        let hunts = self.project.ledger.hunts_of(&self.audit.id)?;
        let done = hunts.iter().filter(|hunt| hunt.state > HuntState::Running).count();
        self.display.totals(
            ended,
            (done, hunts.len()),
            self.project.ledger.sighted_in(&self.audit.id)?.len(),
            self.budget.spent,
        );
        Ok(())
    }
}
