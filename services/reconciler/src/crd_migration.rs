//! Rewrites objects that are stored in an older API version, so that the version can later be
//! removed from the CRD.

use std::time::Duration;

use ferrule_api::{names::annotation, v1beta2};
use ferrule_common::lifecycle::CrdMeta;
use ferrule_controller::{
    ApiError, Controller, Executor, Key, Kind, Op, Plan, Requeue, Scope, View, Write,
};
use futures::future::join_all;
use kube::{
    api::ListParams,
    core::{ApiResource, GroupVersionKind},
};
use serde_json::{Value, json};

/// How long to wait before rewriting objects, so that every API server has loaded the changed CRD.
const SETTLING: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum Phase {
    StorageVersionMigration,
    CleanupManagedFields,
}

/// Runs a pass for each CRD.
pub struct CrdMigration {
    pub skipped: Vec<Phase>,
}

impl Controller for CrdMigration {
    const NAME: &'static str = "crd_migration";

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let pass = view.pass;
        let is_ours =
            pass.key.name.split_once('.').is_some_and(|(plural, group)| {
                plural.starts_with("metal3") && group == v1beta2::GROUP
            });
        if !is_ours {
            return Requeue::Idle;
        }
        self.migrate(executor).await.unwrap_or_else(|error| Requeue::Failed(error.to_string()))
    }
}

impl CrdMigration {
    async fn migrate(&self, executor: Executor<'_>) -> Result<Requeue, ApiError> {
        let (pass, writer) = (executor.pass, executor.management);
        let Some(crd) = writer.fetch(&Kind::of::<CrdMeta>(), &pass.key).await? else {
            return Ok(Requeue::Idle);
        };
        let Some(work) = Work::of(&crd, &self.skipped) else {
            return Ok(Requeue::Idle);
        };
        if work.restore && !pass.due {
            return Ok(Requeue::DelayStatus(SETTLING));
        }
        // List all namespaces, despite `--namespace`: `storedVersions` covers the whole cluster.
        let objects = writer.list(&work.kind, &ListParams::default()).await?;
        let rewrites = objects.iter().filter_map(|object| work.rewrite(object));
        for next in join_all(rewrites.map(|write| executor.apply(Plan::of([write])))).await {
            match next {
                Requeue::Failed(_) => return Ok(next),
                // The conflicting write stored the object in the new version, but did not clean its
                // managedFields.
                Requeue::Retry if work.clean => return Ok(next),
                _ => {}
            }
        }
        Ok(executor.apply(Plan::of([work.record(&crd)])).await)
    }
}

/// The migration phases that a CRD's objects still need.
struct Work<'a> {
    kind: Kind,
    /// Whether some objects may be stored in another version, and must be stored again.
    restore: bool,
    /// Whether the CRD has changed since the objects' managedFields were last checked.
    clean: bool,
    served: Vec<&'a str>,
}

impl<'a> Work<'a> {
    fn of(crd: &'a Value, skipped: &[Phase]) -> Option<Self> {
        let (meta, spec) = (&crd["metadata"], &crd["spec"]);
        let versions = || spec["versions"].as_array().into_iter().flatten();
        // With another storage version, this is not Ferrule's CRD, or it has been rolled back.
        versions()
            .find(|version| version["storage"] == true && version["name"] == v1beta2::VERSION)?;
        let is_recorded = meta["annotations"][annotation::CRD_MIGRATION_GENERATION]
            == *meta["generation"].to_string();
        let restore = crd["status"]["storedVersions"] != json!([v1beta2::VERSION])
            && !skipped.contains(&Phase::StorageVersionMigration);
        let clean = !is_recorded && !skipped.contains(&Phase::CleanupManagedFields);
        let gvk = GroupVersionKind::gvk(
            v1beta2::GROUP,
            v1beta2::VERSION,
            spec["names"]["kind"].as_str()?,
        );
        let kind = Kind(ApiResource::from_gvk_with_plural(&gvk, spec["names"]["plural"].as_str()?));
        let served = versions()
            .filter(|version| version["served"] == true)
            .filter_map(|it| it["name"].as_str());
        (meta["deletionTimestamp"].is_null() && (restore || clean)).then(|| Self {
            kind,
            restore,
            clean,
            served: served.collect(),
        })
    }

    /// The patch that migrates one object, if it needs one. Even an empty patch makes the API
    /// server store the object in the new version.
    fn rewrite(&self, object: &Value) -> Option<Write> {
        let meta = &object["metadata"];
        let mut patch = json!({"metadata": {"resourceVersion": meta["resourceVersion"]}});
        let entries = meta["managedFields"].as_array().map(Vec::as_slice).unwrap_or_default();
        let is_served = |entry: &&Value| {
            let version = entry["apiVersion"].as_str().and_then(|text| text.rsplit('/').next());
            version.is_some_and(|version| self.served.contains(&version))
        };
        let mut kept: Vec<_> = entries.iter().filter(is_served).cloned().collect();
        if self.clean && kept.len() < entries.len() {
            // The API server ignores an empty list, so keep one minimal entry.
            if kept.is_empty() {
                kept.push(json!({
                    "manager": entries[0]["manager"], "operation": entries[0]["operation"], "time": entries[0]["time"],
                    "apiVersion": self.kind.0.api_version,
                    "fieldsType": "FieldsV1", "fieldsV1": {"f:metadata": {"f:name": {}}},
                }));
            }
            patch["metadata"]["managedFields"] = kept.into();
        } else if !self.restore {
            return None;
        }
        Some(Write {
            purpose: "migrate the object",
            kind: self.kind.clone(),
            key: key(object),
            op: Op::Patch(patch),
            is_for_workload: false,
            scope: Scope::new("", None),
        })
    }

    /// Records on the CRD that one phase is done. The write fails if the CRD has changed meanwhile.
    fn record(&self, crd: &Value) -> Write {
        let mut patch =
            json!({"metadata": {"resourceVersion": crd["metadata"]["resourceVersion"]}});
        let op = if self.restore {
            patch["status"] = json!({"storedVersions": [v1beta2::VERSION]});
            Op::PatchStatus(patch)
        } else {
            let generation = crd["metadata"]["generation"].to_string();
            patch["metadata"]["annotations"] =
                json!({annotation::CRD_MIGRATION_GENERATION: generation});
            Op::Patch(patch)
        };
        Write {
            purpose: "record the migration",
            kind: Kind::of::<CrdMeta>(),
            key: key(crd),
            op,
            is_for_workload: false,
            scope: Scope::new("", None),
        }
    }
}

fn key(object: &Value) -> Key {
    let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default();
    Key::new(text("namespace"), text("name"))
}

#[cfg(test)]
mod tests {
    use ferrule_fixtures as fixture;
    use ferrule_fixtures::merged;

    use super::*;

    fn crd(patch: &Value) -> Value {
        let settled = json!({
            "metadata": {"generation": 3, "annotations": {annotation::CRD_MIGRATION_GENERATION: "3"}},
            "spec": {
                "names": {"kind": "Metal3Data", "plural": "metal3datas"},
                "versions": [{"name": "v1beta1", "served": true}, {"name": "v1beta2", "served": true, "storage": true}],
            },
            "status": {"storedVersions": ["v1beta2"]},
        });
        merged(settled, patch)
    }

    #[test]
    fn each_phase_runs_only_when_it_is_needed_and_wanted() {
        let old = json!({"status": {"storedVersions": ["v1beta1", "v1beta2"]}});
        let rolled_back =
            json!({"spec": {"versions": [{"name": "v1beta1", "served": true, "storage": true}]}});
        for (patch, skipped, expected) in [
            (json!({}), vec![], None),
            (old.clone(), vec![], Some((true, false))),
            (old.clone(), vec![Phase::StorageVersionMigration], None),
            (json!({"metadata": {"generation": 4}}), vec![], Some((false, true))),
            (merged(old.clone(), &rolled_back), vec![], None),
            (merged(old, &fixture::deleting()), vec![], None),
        ] {
            let crd = crd(&patch);
            assert_eq!(
                Work::of(&crd, &skipped).map(|work| (work.restore, work.clean)),
                expected,
                "{patch}"
            );
        }
    }

    #[test]
    fn managed_fields_of_a_version_that_is_not_served_are_dropped() {
        let crd = crd(&json!({"metadata": {"generation": 4}}));
        let work = Work::of(&crd, &[]).unwrap();
        let left = |versions: &[&str]| {
            let entries: Vec<_> = versions
                .iter()
                .map(|it| json!({"apiVersion": format!("{}/{it}", v1beta2::GROUP)}))
                .collect();
            let plan = Plan::of([work.rewrite(&json!({"metadata": {"managedFields": entries}}))?]);
            Some(fixture::body(&plan, "migrate the object")["metadata"]["managedFields"].clone())
        };
        assert_eq!(left(&["v1beta1", "v1beta2"]), None);
        assert_eq!(left(&["v1alpha5", "v1beta2"]), Some(json!([{"apiVersion": fixture::INFRA}])));
        assert_eq!(
            left(&["v1alpha5"]).unwrap()[0]["fieldsV1"],
            json!({"f:metadata": {"f:name": {}}})
        );
    }
}
