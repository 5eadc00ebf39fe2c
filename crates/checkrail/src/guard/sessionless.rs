//! Checks that belong to no session, as a framework's mostly do.

use checkrail_core::event::{Event, Kind};
use checkrail_core::{Action, Verdict};

use super::Guard;
use crate::store::Record;

impl Guard<'_> {
    /// The same guardrails as [`Guard::handle`], short of those that need a session. Only what is
    /// found is journalled, so that a busy service does not fill the disk.
    pub fn examine(&self, event: &Event) -> Verdict {
        let mut verdict = Verdict::default();
        if let Kind::Call(call) = &event.kind {
            let (effects, judgement) = self.assess(&call.input);
            verdict.findings = judgement.findings;
            self.check_plan(call, &effects, true, &mut verdict);
        }
        self.read_text(event, &mut verdict);
        if verdict.action() >= Action::Warn {
            let mut record = Record::new(self.client, self.client, event.kind.name());
            self.describe(event, &verdict, &mut record);
            if let Err(error) = self.workspace.store.record(&record) {
                verdict.findings.push(self.unwritable(&error));
            }
        }
        verdict.findings.extend(self.settings.warnings());
        verdict
    }
}
