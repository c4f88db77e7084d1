//! Which of an object's faults count against one request.

use std::{collections::HashSet, hash::Hash, sync::Arc};

use ferrule_api::{ConversionError, convert, ipam::IPPool, names::annotation};
use serde_json::{Value, json};

use crate::{Fault, Verdict, rules::Rules};

/// A create or an update.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The object to store, with its namespace set.
    pub object: &'a Value,
    /// The stored object, on an update.
    pub old: Option<&'a Value>,
    /// Whether nothing will be stored.
    pub dry_run: bool,
    /// The IPPools of the namespace, as far as they are known. They bear only on warnings.
    pub pools: &'a [Arc<IPPool>],
}

/// An update that touches nothing with a rule, or that lets a deleted object go, passes unread.
pub(crate) fn is_exempt(new: &Value, old: &Value) -> bool {
    let (meta, old_meta) = (&new["metadata"], &old["metadata"]);
    let mut held = old_meta["finalizers"].as_array().into_iter().flatten();
    let kept = meta["finalizers"].as_array().map_or(&[][..], Vec::as_slice);
    let lets_go = !old_meta["deletionTimestamp"].is_null() && held.any(|it| !kept.contains(it));
    let address = annotation::REQUESTED_ADDRESS;
    lets_go
        || (new["spec"] == old["spec"]
            && meta["annotations"][address] == old_meta["annotations"][address])
}

/// Has the API server pass most [exempt](is_exempt) updates by itself, which saves a call.
pub(crate) fn match_conditions(reads_annotation: bool) -> Value {
    let address = format!("metadata.?annotations[?'{}']", annotation::REQUESTED_ADDRESS);
    let fields = ["?spec"].into_iter().chain(reads_annotation.then_some(address.as_str()));
    let changes: Vec<_> = fields.map(|it| format!("object.{it} != oldObject.{it}")).collect();
    let expression = format!("oldObject == null || {}", changes.join(" || "));
    json!([{"name": "new-or-changed", "expression": expression}])
}

pub(crate) fn judge<K: Rules>(request: &Request<'_>, stored_version: &str) -> Verdict {
    let new: K = match read(request.object, stored_version) {
        Ok(new) => new,
        Err(fault) => return refuse(fault),
    };
    let mut verdict = Verdict { faults: new.faults(), warnings: new.warnings(request.pools) };
    // A stored object that cannot be read has to be replaceable by any that is valid.
    let old = request.old.and_then(|old| read::<K>(old, stored_version).ok());
    verdict.faults.extend(new.introduced_faults(old.as_ref()));
    if let Some(old) = old {
        excuse(&mut verdict.faults, old.faults());
        excuse(&mut verdict.warnings, old.warnings(request.pools));
        if !is_topology_trial(request) {
            verdict.faults.extend(new.forbidden_changes(&old));
        }
    }
    verdict
}

/// A ClusterClass tries a change in place to learn whether it needs a new template.
pub(crate) fn is_topology_trial(request: &Request<'_>) -> bool {
    let annotations = &request.object["metadata"]["annotations"];
    request.dry_run && annotations.get(annotation::TOPOLOGY_DRY_RUN).is_some()
}

fn excuse<T: Eq + Hash>(found: &mut Vec<T>, stored: Vec<T>) {
    let stored: HashSet<_> = stored.into_iter().collect();
    found.retain(|finding| !stored.contains(finding));
}

pub(crate) fn read<K: Rules>(object: &Value, stored_version: &str) -> Result<K, Fault> {
    let object = convert(object.clone(), stored_version).map_err(|error| match error {
        ConversionError::Field { path, problem } => Fault::unreadable(path, problem),
        ConversionError::ConversionData(_) => Fault::unreadable("metadata.annotations", error),
        _ => Fault::unreadable("apiVersion", error),
    })?;
    serde_path_to_error::deserialize(object)
        .map_err(|error| Fault::unreadable(error.path().to_string(), error.inner()))
}

pub(crate) fn refuse(fault: Fault) -> Verdict {
    Verdict { faults: vec![fault], warnings: Vec::new() }
}
