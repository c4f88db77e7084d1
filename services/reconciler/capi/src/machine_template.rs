//! Passes a Metal3MachineTemplate's cleaning mode and `keepDisks` to the machines that were cloned
//! from it.

use ferrule_api::{
    names::annotation,
    v1beta2::{self, Metal3Machine, Metal3MachineTemplate},
};
use ferrule_common::{ClusterPause, Pause, WatchFilter};
use ferrule_controller::{Controller, Executor, Meta, Mode, Plan, Requeue, View};
use ferrule_hosts::cleaning;

use crate::{index, owners};

/// Runs a pass for each Metal3MachineTemplate.
pub struct MachineTemplateController {
    pub filter: WatchFilter,
}

impl Controller for MachineTemplateController {
    const NAME: &'static str = "machine_template";
    const MODE: Mode = Mode::Batch;

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        match view.subject::<Metal3MachineTemplate>().filter(|it| self.filter.acts_on(&**it)) {
            Some(template) => executor.apply(decide(view, &template)).await,
            None => Requeue::Idle,
        }
    }
}

/// The name of the template that the machine was cloned from.
pub fn of(machine: &Metal3Machine) -> Option<&str> {
    let group_kind = machine.annotation(annotation::CLONED_FROM_GROUP_KIND)?.split_once('.')?;
    let is_ours = group_kind == ("Metal3MachineTemplate", v1beta2::GROUP);
    machine.annotation(annotation::CLONED_FROM_NAME).filter(|_| is_ours)
}

fn decide(view: View<'_>, template: &Metal3MachineTemplate) -> Plan {
    let mut plan = Plan::default();
    let spec = &template.spec.template.spec;
    let mode = spec.automated_cleaning_mode.as_ref();
    if is_paused(view, template) {
        return plan;
    }
    for machine in view.find::<Metal3Machine>(index::TEMPLATE, template.name()) {
        // A blocked deletion may outlast the template, so a deleting machine still follows it, but
        // only to disable cleaning.
        let follows = !machine.is_deleting() || cleaning::is_disabled(mode);
        if !is_paused(view, &*machine) {
            plan.patch("copy the cleaning mode", &*machine, |it| {
                if follows {
                    cleaning::follow(&mut it.metadata, &mut it.spec.automated_cleaning_mode, mode);
                }
                // Never removed, as the machine's own could not be told from a copy.
                it.spec.keep_disks = spec.keep_disks.clone().or(it.spec.keep_disks.take());
            });
        }
    }
    plan
}

fn is_paused(view: View<'_>, object: &impl Meta) -> bool {
    object.is_paused() || view.is_cluster_paused(owners::cluster_of(object))
}
