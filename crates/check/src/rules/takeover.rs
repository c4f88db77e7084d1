//! What stands in the way of a takeover from CAPM3 or CAPBM, or of a move.

use ferrule_api::{
    lease,
    names::{self, label},
    openshift,
};
use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};

use super::Report;
use crate::{Installation, ObjectId, Rule, Snapshot};

const UPSTREAM_LEASES: [&str; 2] =
    ["controller-leader-election-capm3", "controller-leader-election-ipam-capm3"];

pub(super) fn check(snapshot: &Snapshot, installation: &Installation, report: &mut Report) {
    if snapshot.openshift_machines.is_some() {
        return capbm(installation, report);
    }
    controllers(installation, report);
    webhooks(installation, report);
    pools(snapshot, installation, report);
}

fn controllers(installation: &Installation, report: &mut Report) {
    let held = || installation.leases.iter().filter(|lease| is_held(lease, installation.read_at));
    let (rule, consequence) = if held().any(|it| lease::is_ferrules(&it.name_any())) {
        (
            Rule::TwoControllers,
            "and so is Ferrule: both may claim one host or address, so stop one of them",
        )
    } else {
        (Rule::UpstreamRunning, "so scale it to zero before Ferrule starts")
    };
    let running = installation.deployments.iter().filter(|it| is_upstream(it) && has_pods(it));
    for object in
        running.chain(held().filter(|lease| UPSTREAM_LEASES.contains(&&*lease.name_any())))
    {
        report.add(
            rule,
            [ObjectId::of_dynamic(object)],
            format!("an upstream controller is running, {consequence}"),
        );
    }
}

fn capbm(installation: &Installation, report: &mut Report) {
    let held = installation.leases.iter().filter(|lease| is_held(lease, installation.read_at));
    for lease in held.filter(|it| it.name_any() == openshift::names::LEASE) {
        let holder = lease.data["spec"]["holderIdentity"].as_str().unwrap_or_default();
        if !lease::is_ferrule(holder) {
            let message =
                format!("{holder:?} holds it, so Ferrule does not act, and no host is protected");
            report.add(Rule::CapbmLeading, [ObjectId::of_dynamic(lease)], message);
        }
    }
}

fn is_held(lease: &DynamicObject, now: Timestamp) -> bool {
    let spec = &lease.data["spec"];
    let renewed = spec["renewTime"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
    let seconds = spec["leaseDurationSeconds"].as_i64().unwrap_or(0);
    spec["holderIdentity"].as_str().is_some_and(|holder| !holder.is_empty())
        && renewed.is_some_and(|renewed| !lease::has_lapsed(renewed, seconds, now))
}

/// The IPAM's names are common ones, so another provider's object of that name is let be.
fn is_upstream(object: &DynamicObject) -> bool {
    let provider = object.labels().get(label::PROVIDER).map(String::as_str);
    provider
        .is_none_or(|name| [names::INFRASTRUCTURE_PROVIDER, names::IPAM_PROVIDER].contains(&name))
}

fn has_pods(deployment: &DynamicObject) -> bool {
    let replicas = |part: &str| deployment.data[part]["replicas"].as_i64();
    replicas("spec") != Some(0) || replicas("status").is_some_and(|pods| pods > 0)
}

fn webhooks(installation: &Installation, report: &mut Report) {
    let is_named = |name: String| {
        let parts =
            name.strip_suffix("-webhook-configuration").and_then(|stem| stem.split_once('-'));
        matches!(parts, Some(("capm3" | "ipam", "mutating" | "validating")))
    };
    for object in
        installation.webhooks.iter().filter(|it| is_named(it.name_any()) && is_upstream(it))
    {
        let message = "once the upstream controller is stopped, this refuses every write of its kinds; delete it then";
        report.add(Rule::UpstreamWebhook, [ObjectId::of_dynamic(object)], message);
    }
}

fn pools(snapshot: &Snapshot, installation: &Installation, report: &mut Report) {
    fn moves(object: &impl ResourceExt) -> bool {
        [label::MOVE, label::MOVE_HIERARCHY].iter().any(|key| object.labels().contains_key(*key))
    }
    if installation.pool_crds.iter().any(moves) {
        return;
    }
    for pool in &snapshot.pools {
        let is_owned = pool.owner_references().iter().any(|owner| owner.kind == "Cluster");
        if !is_owned && pool.spec.cluster_name.is_none() && !moves(pool) {
            let message = format!(
                "`clusterctl move` would leave this pool and its addresses behind; set spec.clusterName, or the label {}",
                label::MOVE_HIERARCHY
            );
            report.add(Rule::PoolLeftBehind, [ObjectId::of(pool)], message);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    const NOW: &str = "2031-04-05T12:00:00Z";

    fn object(name: &str, labels: &Value, spec: &Value) -> DynamicObject {
        from_value(json!({"metadata": {"name": name, "labels": labels}, "spec": spec})).unwrap()
    }

    fn lease(name: &str, renewed: &str) -> DynamicObject {
        object(
            name,
            &json!({}),
            &json!({"holderIdentity": "a", "leaseDurationSeconds": 15, "renewTime": renewed}),
        )
    }

    fn rules(snapshot: &Snapshot, installation: Installation) -> Vec<Rule> {
        let installation = Installation { read_at: NOW.parse().unwrap(), ..installation };
        crate::check_installation(snapshot, &installation).iter().map(|found| found.rule).collect()
    }

    #[test]
    fn an_upstream_controller_shows_by_its_deployment_or_its_lease() {
        let deployment = |provider, replicas| {
            vec![object(
                "ipam-controller-manager",
                &json!({label::PROVIDER: provider}),
                &json!({"replicas": replicas}),
            )]
        };
        let upstream = UPSTREAM_LEASES[0];
        for (deployments, leases, expected) in [
            (deployment("ipam-metal3", 1), vec![], vec![Rule::UpstreamRunning]),
            (deployment("ipam-metal3", 0), vec![lease("ferrule", NOW)], vec![]),
            (deployment("ipam-another", 1), vec![], vec![]),
            (vec![], vec![lease(upstream, NOW), lease("ferrule", NOW)], vec![Rule::TwoControllers]),
            (vec![], vec![lease(upstream, "2031-04-05T11:00:00Z")], vec![]),
        ] {
            let installation = Installation { deployments, leases, ..Installation::default() };
            assert_eq!(rules(&Snapshot::default(), installation), expected);
        }
    }

    #[test]
    fn a_pool_moves_with_a_cluster_or_by_a_label_on_it_or_its_crd() {
        let moving = json!({label::MOVE_HIERARCHY: ""});
        for (pool, crd_labels, is_left) in [
            (json!({}), json!({}), true),
            (json!({"spec": {"clusterName": "c"}}), json!({}), false),
            (json!({"metadata": {"labels": moving}}), json!({}), false),
            (json!({}), moving, false),
        ] {
            let snapshot =
                Snapshot { pools: vec![from_value(pool).unwrap()], ..Snapshot::default() };
            let pool_crds = vec![object("ippools", &crd_labels, &json!({}))];
            let found = rules(&snapshot, Installation { pool_crds, ..Installation::default() });
            assert_eq!(found, Vec::from_iter(is_left.then_some(Rule::PoolLeftBehind)));
        }
    }
}
