//! What the details of a bug hold, in plain text, for every format that shows them.

use super::{Entry, Section};
use crate::text;

/// A longer impact is cut in the table, and given whole in the details.
pub const CELL_CHARS: usize = 400;
const SKETCH_CHARS: usize = 20_000;

impl Entry {
    /// Labelled sentences.
    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let (dossier, bug) = (&self.dossier, self.dossier.bug());
        let attacker = bug.attacker.map(|attacker| format!(", {attacker} attacker")).unwrap_or_default();
        let related = dossier
            .case
            .sightings()
            .flat_map(|sighting| &sighting.finding.related)
            .map(|related| format!("{} ({})", related.citation, related.role));
        let merged = dossier.case.duplicates.iter().map(|merged| format!("{} (merged {})", merged.citation, merged.id));
        let mut places: Vec<String> = related.chain(merged).collect();
        places.dedup();
        let verification = bug.verification.clone().unwrap_or_default();
        let origin =
            bug.origin.as_ref().and_then(|origin| Some(format!("{}, by {}", origin.fixes.as_ref()?, origin.method)));
        let facts = [
            ("Where", Some(format!("{}, {} {}{attacker}", self.citation, bug.severity, bug.finding().class))),
            ("Also at", Some(places.join("; "))),
            (
                "Impact",
                Some(bug.finding().impact.clone())
                    .filter(|impact| self.section() != Section::Tables || impact.chars().count() > CELL_CHARS),
            ),
            ("Evidence", Some(dossier.evidence())),
            ("Crash", dossier.run.as_ref().and_then(|run| Some(run.failure.as_ref()?.title.clone()))),
            ("Data flow", verification.data_flow),
            ("Guards checked", verification.guards),
            ("Reason", verification.reason.or_else(|| bug.reason.clone())),
            ("Suspected origin", origin),
            ("Run it again", dossier.run.as_ref().map(|_| format!("`bugs repro {}`", bug.id))),
        ];
        facts.into_iter().filter_map(|(label, fact)| Some((label, text::stated(fact)?))).collect()
    }

    /// Code and proofs, each with a heading. Every sighting's proof is here, also those of merged bugs.
    pub(super) fn exhibits(&self) -> Vec<(String, String)> {
        let dossier = &self.dossier;
        let mut exhibits = vec![("Cited code".to_owned(), self.citation.quote.clone())];
        for (index, finding) in dossier.case.sightings().map(|sighting| &sighting.finding).enumerate() {
            let heading = if index == 0 {
                "Proof, as the hunter gave it".to_owned()
            } else {
                format!("Also reported as \"{}\"", finding.title)
            };
            let sketch = text::clip(&finding.proof, SKETCH_CHARS);
            if exhibits[1..].iter().all(|(_, known)| *known != sketch) {
                exhibits.push((heading, sketch));
            }
        }
        exhibits
            .extend(dossier.run.as_ref().map(|run| ("The command that fails".to_owned(), run.proof.command.clone())));
        let patch = dossier.patch().map(|(patch, tested)| {
            (
                format!("Suggested patch ({}; needs human review)", if tested { "tested" } else { "not tested" }),
                patch.to_owned(),
            )
        });
        exhibits.extend(patch);
        exhibits
    }
}
