//! A cleaning mode of `disabled` that Ferrule keeps, and CAPM3 would overwrite with the one above.

use std::collections::HashSet;

use ferrule_api::{names::annotation, v1beta2::CleaningMode};
use kube::api::DynamicObject;

use super::loss;
use crate::{
    ObjectId, Snapshot, Violation,
    index::machine_of,
    metadata::{annotation_of, key},
};

pub(super) fn losses(snapshot: &Snapshot, objects: &[DynamicObject]) -> Vec<Violation> {
    let cleaning_templates: HashSet<_> = (objects.iter())
        .filter(|it| it.data["spec"]["template"]["spec"]["automatedCleaningMode"] == "metadata")
        .map(|template| key(&template.metadata))
        .collect();
    let (mut cleaning_machines, mut losses) = (HashSet::new(), Vec::new());
    let mut add = |object, source: &str| {
        let why =
            format!("CAPM3 would replace disabled with {source}'s mode, and so wipe the disks");
        losses.push(loss(object, "spec.automatedCleaningMode".into(), &why));
    };
    for machine in &snapshot.machines {
        let (name, mode) = (key(&machine.metadata), &machine.spec.automated_cleaning_mode);
        let is_overruled = annotation_of(&machine.metadata, annotation::CLONED_FROM_NAME)
            .is_some_and(|template| cleaning_templates.contains(&(name.0, template)));
        if is_overruled && *mode == Some(CleaningMode::Disabled) {
            add(ObjectId::of(machine), "its template");
        } else if *mode == Some(CleaningMode::Metadata) {
            cleaning_machines.insert(name);
        }
    }
    for host in &snapshot.hosts {
        if host.spec.automated_cleaning_mode == Some(CleaningMode::Disabled)
            && machine_of(host).is_some_and(|machine| cleaning_machines.contains(&machine))
        {
            add(ObjectId::of(host), "its machine");
        }
    }
    losses
}
