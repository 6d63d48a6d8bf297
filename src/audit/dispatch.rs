//! `dispatch_hunters`: queues targets, and leases as many hunts as may run.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::page::{self, Pages};
use super::{Caller, Role, prompt};
use crate::error::{Result, refusal, refuse};
use crate::finding::{Hunt, HuntState, Target};
use crate::ledger::Audit;
use crate::progress::Progress;
use crate::project::Project;
use crate::source::{Reference, RelPath};
use crate::surface::{Choice, MAX_LIMIT};
use crate::time::Moment;
use crate::{digest, text};

const MAX_AT_ONCE: usize = 25;
const BATCH: usize = 10;
/// Under the 60 s that hosts allow an HTTP request.
const MAX_WAIT: Duration = Duration::from_secs(50);
const POLL: Duration = Duration::from_millis(200);
const MAX_PATHS: usize = 10;
const MAX_DESCRIPTION_CHARS: usize = 500;
const MAX_CONTEXT_CHARS: usize = 4_000;
/// What the template, the known bugs and the hunt's id may add to a target.
const PROMPT_OVERHEAD: usize = 3_000;

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Args {
    /// From map_surface.
    pub audit: String,
    /// The explorer's choice. On the first call the default is the map's files.
    pub targets: Option<Vec<TargetArgs>>,
    /// Block for up to 50 s, until there are hunts to launch, new findings to triage, or nothing running.
    pub wait: Option<bool>,
    /// Hunts whose agent died, to hand out again.
    pub retry: Option<Vec<String>>,
    /// Only show the hunts that this call would queue.
    pub dry_run: Option<bool>,
    /// The `next` of the previous result.
    pub cursor: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct TargetArgs {
    /// One file, or a few tiny related ones.
    pub paths: Vec<String>,
    /// Completes "Your target file is …".
    pub description: Option<String>,
    /// What the file does, which untrusted input reaches it, and the bug classes to look for.
    pub context: Option<String>,
}

pub fn call(project: &Project, caller: &Caller, args: Args) -> Result<Value> {
    let audit = project.ledger.audit_by_key(&args.audit)?;
    let targets = args.targets.unwrap_or_default();
    if targets.len() > MAX_LIMIT {
        refuse!("there are more than {MAX_LIMIT} targets. Send the best ones");
    }
    let choices = targets.into_iter().map(|target| choice(project, target)).collect::<Result<Vec<_>>>()?;
    let is_first = project.ledger.hunts_of(&audit.id)?.is_empty();
    let planned = plan(project, &audit, choices, is_first)?;
    if args.dry_run.unwrap_or(false) {
        let head =
            json!({ "dry_run": true, "hunters": planned.len(), "at_once": at_once(planned.len()).min(planned.len()) });
        return Ok(Pages::new(head, args.cursor.as_deref())?
            .list("planned", planned.iter().map(Target::label))?
            .cut()
            .value);
    }
    // A later page only continues the list: its retries were made with the first.
    let retries = args.retry.filter(|_| args.cursor.is_none()).unwrap_or_default();
    project.ledger.write(|| {
        queue(project, &audit, (0..).zip(planned), 1)?;
        retries.iter().try_for_each(|hunt| retry(project, &audit, hunt))
    })?;
    if caller.role == Role::Explorer {
        return Ok(json!({ "hunts": [], "queued": project.ledger.hunts_of(&audit.id)?.len(), "running": 0 }));
    }
    if args.wait.unwrap_or(false) {
        wait(project, &audit, &caller.progress)?;
    }
    hand_out(project, &audit)
}

fn choice(project: &Project, target: TargetArgs) -> Result<Choice> {
    if !(1..=MAX_PATHS).contains(&target.paths.len()) {
        refuse!("each target needs 1 to {MAX_PATHS} `paths`");
    }
    for (field, value, limit) in
        [("description", &target.description, MAX_DESCRIPTION_CHARS), ("context", &target.context, MAX_CONTEXT_CHARS)]
    {
        if value.as_ref().is_some_and(|value| value.chars().count() > limit) {
            refuse!(
                "the `{field}` of {} is longer than {limit} characters. Shorten it",
                text::brief(&target.paths[0], 200)
            );
        }
    }
    let mut paths = target
        .paths
        .iter()
        .map(|path| Reference::resolve(&project.tree, path).map(|(path, _)| path))
        .collect::<Result<Vec<_>>>()?;
    paths.dedup();
    Ok(Choice { paths, description: text::stated(target.description), context: text::stated(target.context) })
}

/// The targets for these choices. A first plan falls back on the map's own, and lacks no pin.
pub fn plan(project: &Project, audit: &Audit, mut choices: Vec<Choice>, is_first: bool) -> Result<Vec<Target>> {
    if is_first && choices.is_empty() {
        choices = audit.map.choices();
    } else if is_first {
        let is_chosen = |path: &RelPath| choices.iter().any(|choice| choice.paths.contains(path));
        let dropped: Vec<Choice> = audit
            .map
            .files
            .iter()
            .filter(|file| file.pinned && !is_chosen(&file.path))
            .map(|file| Choice::of(&file.path))
            .collect();
        choices.extend(dropped);
    }
    let mut targets = Vec::new();
    for choice in &choices {
        for target in audit.map.targets(&project.tree, choice)? {
            let absolute: usize = target.paths.iter().map(|path| project.tree.absolute(path).as_os_str().len()).sum();
            if page::size(&json!(target)) + absolute + PROMPT_OVERHEAD > page::ITEM_BUDGET {
                refuse!(
                    "the prompt for {} would not fit in a result. Shorten its context, or give it fewer paths",
                    text::clip(&target.label(), 200)
                );
            }
            targets.push(target);
        }
    }
    Ok(targets)
}

/// Queues the targets that this pass does not hold yet. Each comes with its place in the plan.
pub fn queue(
    project: &Project,
    audit: &Audit,
    targets: impl IntoIterator<Item = (u32, Target)>,
    pass: u32,
) -> Result<()> {
    project.ledger.write(|| {
        let mut hunts = project.ledger.hunts_of(&audit.id)?;
        let first = hunts.last().map_or(0, |hunt| hunt.position + 1);
        for (place, target) in targets {
            if hunts.iter().all(|hunt| hunt.target != target || hunt.pass != pass) {
                let (id, audit, since) = (digest::random("h", 8)?, audit.id.clone(), Moment::now());
                let hunt = Hunt {
                    id,
                    audit,
                    position: first + place,
                    pass,
                    target,
                    state: HuntState::Queued,
                    since,
                    contents: Vec::new(),
                    note: None,
                };
                project.ledger.save_hunt(&hunt)?;
                hunts.push(hunt);
            }
        }
        Ok(())
    })
}

/// Queues a hunt again, unless its hunter has handed in after all.
pub fn retry(project: &Project, audit: &Audit, id: &str) -> Result<()> {
    project.ledger.write(|| {
        let hunt = project.ledger.find_hunt(id)?.filter(|hunt| hunt.audit == audit.id);
        let mut hunt = hunt.ok_or_else(|| {
            refusal!("`retry`: this audit has no hunt `{}`. `running_hunts` lists the ids", text::brief(id, 60))
        })?;
        if hunt.state.is_examined() {
            return Ok(());
        }
        hunt.enter(HuntState::Queued);
        project.ledger.save_hunt(&hunt)
    })
}

pub fn at_once(hunts: usize) -> usize {
    if hunts > MAX_AT_ONCE { BATCH } else { MAX_AT_ONCE }
}

/// An audit's hunts, with those past their lease shown as expired.
pub fn hunts_now(project: &Project, audit: &Audit) -> Result<Vec<Hunt>> {
    let lease = Duration::from_secs(project.settings.audit.lease_s);
    let mut hunts = project.ledger.hunts_of(&audit.id)?;
    hunts.iter_mut().filter(|hunt| hunt.has_outlived(lease)).for_each(|hunt| hunt.state = HuntState::Expired);
    Ok(hunts)
}

fn count(hunts: &[Hunt], state: HuntState) -> usize {
    hunts.iter().filter(|hunt| hunt.state == state).count()
}

pub fn tally(hunts: &[Hunt]) -> BTreeMap<&'static str, usize> {
    HuntState::ALL.iter().map(|state| (state.as_str(), count(hunts, *state))).collect()
}

/// The queued hunts that have a free place.
pub fn startable(hunts: &[Hunt]) -> impl Iterator<Item = &Hunt> {
    let free = at_once(hunts.len()).saturating_sub(count(hunts, HuntState::Running));
    hunts.iter().filter(|hunt| hunt.state == HuntState::Queued).take(free)
}

/// Starts a hunt's lease, and records the content that its hunter will see.
pub fn lease(project: &Project, hunt: &Hunt) -> Result<()> {
    let mut hunt = hunt.clone();
    hunt.contents = hunt
        .target
        .paths
        .iter()
        .map(|path| project.tree.read(path).map(|file| file.content_id()).unwrap_or_default())
        .collect();
    hunt.enter(HuntState::Running);
    project.ledger.save_hunt(&hunt)
}

fn wait(project: &Project, audit: &Audit, progress: &Progress) -> Result<()> {
    let started = Instant::now();
    for round in 0.. {
        let hunts = hunts_now(project, audit)?;
        let running = count(&hunts, HuntState::Running);
        if running == 0
            || startable(&hunts).next().is_some()
            || project.ledger.has_news(&audit.id)?
            || started.elapsed() + POLL >= MAX_WAIT
        {
            break;
        }
        if round % 10 == 0 {
            progress.say(&format!(
                "{running} running, {} queued, of {}",
                count(&hunts, HuntState::Queued),
                text::count(hunts.len(), "hunt")
            ));
        }
        progress.check()?;
        std::thread::sleep(POLL);
    }
    Ok(())
}

/// Leases only the hunts that fit in this result, so that none is lost if the host never asks for the next.
fn hand_out(project: &Project, audit: &Audit) -> Result<Value> {
    // Prompts read the tree, which is too slow to do under the ledger's lock.
    let offer = |hunt: &Hunt| {
        Ok((
            hunt.id.clone(),
            json!({ "hunt": hunt.id, "paths": hunt.target.paths, "prompt": prompt::for_hunt(project, hunt)? }),
        ))
    };
    let mut offers: BTreeMap<String, Value> =
        startable(&hunts_now(project, audit)?).map(offer).collect::<Result<_>>()?;
    project.ledger.write(|| {
        let hunts = hunts_now(project, audit)?;
        let (starting, offers): (Vec<&Hunt>, Vec<Value>) = startable(&hunts).filter_map(|hunt| Some((hunt, offers.remove(&hunt.id)?))).unzip();
        let head = json!({
            "queued": count(&hunts, HuntState::Queued) - starting.len(),
            "running": count(&hunts, HuntState::Running) + starting.len(),
            "found": count(&hunts, HuntState::Found),
            "admitted_failure": count(&hunts, HuntState::AdmittedFailure),
            "unexamined": hunts.iter().filter(|hunt| hunt.state > HuntState::Running && !hunt.state.is_examined()).count(),
            "pending": super::triage::pending(project, audit)?.len(),
        });
        let mut page = Pages::new(head, None)?.list("hunts", offers)?.cut();
        starting[page.items].iter().try_for_each(|hunt| lease(project, hunt))?;
        if starting.is_empty() {
            let listed = |state: HuntState| {
                let entry = |hunt: &Hunt| json!({ "hunt": hunt.id, "target": text::clip(&hunt.target.label(), 60), "minutes": hunt.since.elapsed().as_secs() / 60 });
                hunts.iter().filter(|hunt| hunt.state == state).take(MAX_AT_ONCE).map(entry).collect::<Value>()
            };
            page.value["running_hunts"] = listed(HuntState::Running);
            page.value["expired_hunts"] = listed(HuntState::Expired);
        }
        project.ledger.announce(&audit.id)?;
        Ok(page.value)
    })
}
