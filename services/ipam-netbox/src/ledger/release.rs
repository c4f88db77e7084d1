//! Ends leases, so that no record of them is left or can still appear.

use std::{sync::Arc, time::Duration};

use ferrule_proto::ipam::v1::{Failure, LeaseRelease};

use super::Ledger;
use crate::{
    mark::Marks,
    netbox::{Error, Record},
};

/// How often to look for the records of an earlier process's late writes.
const LATE_RECORD_INTERVAL: Duration = Duration::from_secs(3);
/// How long one such look may keep a pool's calls waiting.
const LATE_RECORD_DEADLINE: Duration = Duration::from_secs(10);

const IN_DOUBT: &str = "NetBox did not answer a request to record this lease, and may yet do so";
const CUT_OFF: &str =
    "the adapter has just started, and NetBox may yet record this lease for an earlier one";
const HIDDEN: &str = "NetBox has a record of this lease that the token may not see";

impl Ledger {
    /// For each release, why the lease may still be held.
    pub async fn release(
        &self,
        marks: &Marks,
        releases: &[LeaseRelease],
    ) -> Result<Vec<Option<Failure>>, Error> {
        let _turn = self.turn(marks).await;
        let records = self.records_of(marks).await?;
        let mut failures = Vec::new();
        for release in releases {
            let message = self.end(marks, release, &records).await?;
            if message.is_none() {
                self.restart.note_release(marks, &release.lease_key);
            }
            failures.push(message.map(|message| Failure { message, ..Failure::default() }));
        }
        Ok(failures)
    }

    /// Deletes a lease's records, which are among `records`, and says why it may still be held.
    async fn end(
        &self,
        marks: &Marks,
        release: &LeaseRelease,
        records: &[Record],
    ) -> Result<Option<String>, Error> {
        let mark = marks.mark(&release.lease_key);
        let own: Vec<_> = records.iter().filter(|record| record.mark == mark).collect();
        let mut message = self.doubts.remain(&mark).then(|| IN_DOUBT.to_owned());
        let mut are_deleted = !own.is_empty();
        for record in &own {
            match self.delete(record).await {
                Err(Error::Refused(why)) => {
                    message = Some(format!("NetBox refused to delete record {}: {why}", record.id));
                }
                outcome => are_deleted &= outcome?,
            }
        }
        if message.is_some() || are_deleted {
            return Ok(message);
        }
        if own.is_empty() && self.restart.may_have_cut_off(marks, release) {
            return Ok(Some(CUT_OFF.into()));
        }
        match self.netbox.is_taken(&mark).await {
            // Nothing says that it ever had a record, and a NetBox that takes no writes is the
            // likely reason. Its claim must be able to go.
            Err(Error::Failed(_)) if own.is_empty() && release.address.is_empty() => Ok(None),
            taken => Ok(taken?.then(|| HIDDEN.into())),
        }
    }

    /// Deletes the records that an earlier process sent, and that appear after their release.
    pub async fn delete_late_records(self: Arc<Self>) {
        loop {
            let mut is_done = !self.restart.is_recent();
            for marks in self.restart.watched_pools() {
                let attempt =
                    tokio::time::timeout(LATE_RECORD_DEADLINE, self.delete_released(&marks));
                is_done &= matches!(attempt.await, Ok(Ok(()) | Err(Error::Refused(_))));
            }
            if is_done {
                return self.restart.forget();
            }
            tokio::time::sleep(LATE_RECORD_INTERVAL).await;
        }
    }

    async fn delete_released(&self, marks: &Marks) -> Result<(), Error> {
        let _turn = self.turn(marks).await;
        for record in self.records_of(marks).await? {
            if marks.key(&record.mark).is_some_and(|key| self.restart.is_released(marks, key)) {
                self.delete(&record).await?;
            }
        }
        Ok(())
    }
}
