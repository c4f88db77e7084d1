//! What a rolling update or a scale-down would do to the disks of a group's hosts.

use std::collections::HashSet;

use ferrule_api::{
    bmo::{self, BareMetalHost},
    names::annotation,
    v1beta2::{CleaningMode, Metal3Machine, Metal3MachineSpec},
};
use kube::ResourceExt;
use serde::Serialize;

use super::{Error, Group, Question, Site, plan};

/// What is to happen to a group.
#[derive(Clone, Debug)]
pub struct Change {
    /// The group. By default it is the one that uses the template.
    pub group: Option<Group>,
    /// The Metal3MachineTemplate of its new machines. By default, and in a scale-down, it keeps the
    /// one that it has.
    pub template: Option<String>,
    /// Scale it down to this many machines, in place of replacing them all.
    pub replicas: Option<usize>,
    /// The reconciler names IP claims after hosts.
    pub enable_bmh_name_based_preallocation: bool,
}

/// The hosts that would lose their machine.
#[derive(Debug, Serialize)]
pub struct Rollout {
    /// Their group.
    pub group: Group,
    /// How many of its machines would be deleted.
    pub deletions: usize,
    /// By name.
    pub hosts: Vec<Affected>,
}

/// A host that has an image, and whose machine may be deleted.
#[derive(Debug, Serialize)]
pub struct Affected {
    /// Its name.
    pub name: String,
    /// Its Machine.
    pub machine: String,
    /// The machine is sure to go. In a scale-down, Cluster API chooses among the others.
    pub certain: bool,
    /// What then becomes of its disks.
    #[serde(flatten)]
    pub fate: Fate,
}

/// What a machine's deletion does to its host's disks. The next image always replaces the root disk.
#[derive(Debug, Serialize)]
pub struct Fate {
    /// The outcome.
    pub disks: Disks,
    /// Its cause, for people.
    pub reason: String,
}

/// The outcome for a host's disks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Disks {
    /// Their data is lost.
    Wiped,
    /// Their data is there for the group's next machine.
    Kept,
    /// Their data stays, but the group's next machine would not come up on the host.
    Stranded,
    /// Their data is there for whichever machine comes next.
    NotCleaned,
    /// The deletion is refused.
    Protected,
}

/// Lists what `change` would do. It writes nothing.
pub fn rollout(mut site: Site, change: &Change) -> Result<Rollout, Error> {
    let all = &site.objects;
    let named =
        change.template.as_ref().map(|it| site.find(&all.machine_templates, it)).transpose()?;
    let group = match (&change.group, &change.template) {
        (None, Some(template)) => Group::using(&site, template)?,
        (given, _) => given.clone(),
    };
    let group = group.ok_or(Error::NoGroup)?;
    // This fails for a group that does not exist.
    group.new_member(&site)?;
    let is_replaced = change.replicas.is_none();
    let current = || all.machine_templates.get(group.template(&site)?);
    let template = named.filter(|_| is_replaced).or_else(current);
    let next = template.map(|template| &template.spec.template.spec);

    let members = site.pairs().filter(|(_, it)| Group::of(it).as_ref() == Some(&group));
    let members: Vec<_> =
        members.filter(|(_, it)| it.metadata.deletion_timestamp.is_none()).collect();
    let deletions = members.len().saturating_sub(change.replicas.unwrap_or(0));
    let goes_first =
        |it: &ferrule_api::capi::Machine| it.annotations().contains_key(annotation::DELETE_MACHINE);
    let first = members.iter().filter(|(_, machine)| goes_first(machine)).count();
    let affected = members.iter().filter_map(|&(own, machine)| {
        let (is_possible, certain) = if goes_first(machine) {
            (deletions > 0, deletions >= first)
        } else {
            (deletions > first, deletions == members.len())
        };
        let host = all.hosts.get(bmo::local_host(&own.metadata)?)?;
        let is_running =
            host.has_deployment() && host.consumer::<Metal3Machine>() == Some(own.name());
        (is_possible && is_running).then(|| Affected {
            name: host.name_any(),
            machine: machine.name_any(),
            certain,
            fate: Fate::of(&site, own, host, next, is_replaced),
        })
    });
    let mut hosts: Vec<_> = affected.collect();
    hosts.sort_by(|a, b| a.name.cmp(&b.name));

    if let Some(template) = template.filter(|_| is_replaced).map(|it| it.name_any()) {
        let kept = hosts.iter_mut().filter(|it| it.fate.disks == Disks::Kept);
        let kept: Vec<_> = kept.collect();
        let question = Question {
            template,
            count: kept.len(),
            group: Some(group.clone()),
            failure_domain: None,
            enable_bmh_name_based_preallocation: change.enable_bmh_name_based_preallocation,
        };
        // Other groups' waiting machines cannot take a reserved host.
        let waiting = site.pairs().filter(|(own, _)| bmo::named_host(&own.metadata).is_none());
        let gone = members.into_iter().chain(waiting).map(|(own, _)| own.name_any()).collect();
        site.remove_machines(&gone);
        find_stranded(site, &question, kept)?;
    }
    Ok(Rollout { group, deletions, hosts })
}

/// Plans the new machines on the kept hosts alone, and marks the hosts that none would get.
fn find_stranded(
    mut site: Site,
    question: &Question,
    kept: Vec<&mut Affected>,
) -> Result<(), Error> {
    if kept.is_empty() {
        return Ok(());
    }
    site.release_only(&kept.iter().map(|it| it.name.clone()).collect());
    let plan = plan(&site, question)?;
    let taken: HashSet<_> = plan.hosts.iter().map(|it| &it.name).collect();
    let why = plan.waiting.first().map_or("", |it| &it.reason);
    for host in kept.into_iter().filter(|it| !taken.contains(&it.name)) {
        let reason = format!("no new machine would come up on this host: {why}");
        host.fate = Fate { disks: Disks::Stranded, reason };
    }
    Ok(())
}

impl Fate {
    /// For a machine of a group that stays. `next` is what the group's next machine would be, and
    /// `is_replaced` says that this would get the same host.
    pub(super) fn of(
        site: &Site,
        machine: &Metal3Machine,
        host: &BareMetalHost,
        next: Option<&Metal3MachineSpec>,
        is_replaced: bool,
    ) -> Self {
        let cloned = machine.annotations().get(annotation::CLONED_FROM_NAME);
        let cloned = cloned.and_then(|name| site.objects.machine_templates.get(name));
        let specs = || [&machine.spec].into_iter().chain(cloned.map(|it| &it.spec.template.spec));
        let is_kept = specs().chain(next).any(Metal3MachineSpec::keeps_disks_within_group);
        let is_uncleaned = host.spec.automated_cleaning_mode == Some(CleaningMode::Disabled)
            && host.kept_disks().is_none()
            || specs().any(Metal3MachineSpec::disables_cleaning);
        let (disks, reason) = if host.annotations().contains_key(annotation::PROTECTED) {
            (Disks::Protected, "the host is protected, so its Machine cannot be deleted")
        } else if !is_kept && !is_uncleaned {
            (Disks::Wiped, "neither keepDisks nor automatedCleaningMode keeps them")
        } else if is_replaced && next.is_some_and(|it| host.would_change_raid(it.raid.as_ref())) {
            (Disks::Wiped, "the template changes the host's RAID")
        } else if is_replaced
            && next.is_some_and(|it| host.would_change_root_disk(it.root_device_hints.as_ref()))
        {
            (
                Disks::Wiped,
                "the template changes rootDeviceHints, so the image may go to a data disk",
            )
        } else if !is_uncleaned {
            (Disks::Kept, "keepDisks reserves the host for its group")
        } else {
            (
                Disks::NotCleaned,
                "automatedCleaningMode is disabled, so the next machine sees the data",
            )
        };
        Self { disks, reason: reason.into() }
    }
}
