//! Where a host's machine would go if Cluster API replaced it.

use std::collections::HashSet;

use ferrule_api::{capi::Machine, names::annotation, v1beta2::Metal3Machine};
use kube::ResourceExt;

use super::{Error, Fate, Group, Plan, Question, Site, plan};

/// What evacuating a host would do.
#[derive(Debug)]
pub struct Evacuation {
    /// The Machine that would be replaced.
    pub machine: Machine,
    /// The plan for its one replacement, which has a host.
    pub plan: Plan,
    /// What becomes of the evacuated host's disks.
    pub fate: Fate,
}

/// Fails unless the machine would be replaced, and its replacement would come up.
pub fn evacuation(mut site: Site, name: &str, claims_by_host: bool) -> Result<Evacuation, Error> {
    let refuse = |why: String| Error::Immovable { host: name.to_owned(), why };
    let host = site.find(&site.objects.hosts, name)?;
    let consumer = host.consumer::<Metal3Machine>();
    let Some((own, machine)) = site.pairs().find(|(own, _)| Some(own.name()) == consumer) else {
        return Err(refuse("no Machine is on it; to keep it so, cordon it".into()));
    };
    if host.annotations().contains_key(annotation::PROTECTED) {
        return Err(refuse(format!("it has the annotation {}", annotation::PROTECTED)));
    }
    let group = Group::of(machine);
    let cloned = own.annotations().get(annotation::CLONED_FROM_NAME).map(String::as_str);
    let template = group.as_ref().and_then(|it| it.template(&site)).or(cloned);
    let template = replaceable(&site, machine, template).map_err(refuse)?;
    let next = &site.find(&site.objects.machine_templates, template)?.spec.template.spec;
    let fate = Fate::of(&site, own, host, Some(next), false);
    let question = Question {
        template: template.to_owned(),
        count: 1,
        // A control plane fills the domain that the old machine has left.
        failure_domain: machine
            .spec
            .failure_domain
            .clone()
            .filter(|_| matches!(group, Some(Group::ControlPlane(_)))),
        group,
        enable_bmh_name_based_preallocation: claims_by_host,
    };

    let (machine, own) = (machine.clone(), own.name_any());
    // The replacement is made once the old machine is gone.
    site.remove_machines(&[own].into());
    site.renew_machines(&being_evacuated(&site));
    let plan = plan(&site, &question)?;
    match plan.waiting.first() {
        Some(it) => {
            Err(refuse(format!("Machine {} has nowhere to go: {}", machine.name_any(), it.reason)))
        }
        None => Ok(Evacuation { machine, plan, fate }),
    }
}

/// The template of the Machine's replacement, or why its owner would make none.
fn replaceable<'a>(
    site: &Site,
    machine: &Machine,
    template: Option<&'a str>,
) -> Result<&'a str, String> {
    let (name, group) = (machine.name_any(), Group::of(machine));
    let is_live = |it: &Machine| it.metadata.deletion_timestamp.is_none();
    let mut peers = site.objects.machines.iter().filter(|it| it.name() != name && is_live(it));
    if !is_live(machine) {
        Err(format!("Machine {name} is already being deleted"))
    } else if machine.annotations().contains_key(annotation::PAUSED) {
        Err(format!("Machine {name} is paused"))
    } else if !machine.owner_references().iter().any(|it| it.controller == Some(true)) {
        Err(format!("Machine {name} has no MachineSet or control plane that would replace it"))
    } else if matches!(group, Some(Group::ControlPlane(_)))
        && !peers.any(|it| Group::of(it) == group)
    {
        Err(format!("Machine {name} is its control plane's only machine; scale that up first"))
    } else {
        template.ok_or(format!("Machine {name} was not made from a Metal3MachineTemplate"))
    }
}

/// The Metal3Machines that are leaving hosts in maintenance. Each is owed another host.
fn being_evacuated(site: &Site) -> HashSet<String> {
    let hosts = site.objects.hosts.iter().filter(|it| it.maintenance().is_some());
    let serviced: HashSet<_> = hosts.filter_map(|it| it.consumer::<Metal3Machine>()).collect();
    let leaving = site.pairs().filter(|(own, machine)| {
        let request = machine.annotations().get(annotation::REMEDIATE_MACHINE);
        serviced.contains(own.name())
            && (machine.metadata.deletion_timestamp.is_some()
                || request.is_some_and(|it| it == annotation::MAINTENANCE))
    });
    leaving.map(|(own, _)| own.name_any()).collect()
}
