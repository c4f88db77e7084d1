//! Copies a Metal3MachineTemplate's cleaning mode to the machines that were cloned from it.

use ferrule_api::v1beta2::{Metal3Machine, Metal3MachineTemplate};

use crate::{
    cache::View,
    context::Context,
    engine::{Next, Pass, Plan},
    index, lineage,
    meta::Meta,
};

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let view = context.view(pass);
    match view.subject::<Metal3MachineTemplate>().filter(|it| context.settings.acts_on(&**it)) {
        Some(template) => context.effects(pass).apply(decide(view, &template)).await,
        None => Next::Idle,
    }
}

fn decide(view: View<'_>, template: &Metal3MachineTemplate) -> Plan {
    let mut plan = Plan::default();
    let mode = &template.spec.template.spec.automated_cleaning_mode;
    if mode.is_none() || is_paused(view, template) {
        return plan;
    }
    for machine in view.find::<Metal3Machine>(index::TEMPLATE, template.name()) {
        if machine.spec.automated_cleaning_mode != *mode && !is_paused(view, &*machine) {
            plan.patch("copy the cleaning mode", &*machine, |it| {
                it.spec.automated_cleaning_mode.clone_from(mode)
            });
        }
    }
    plan
}

fn is_paused(view: View<'_>, object: &impl Meta) -> bool {
    object.is_paused() || view.is_cluster_paused(lineage::cluster_of(object))
}
