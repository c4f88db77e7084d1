//! The data template, and its addresses.

use ferrule_api::{
    ipam::PoolRange,
    names::{annotation, phrase, reason},
};
use serde_json::json;

use super::{Action, Case, Remedy, mend_cause};
use crate::objects::{Kind, Meta};

const NO_EDITS: &str = "A data template cannot be edited, so";

impl Case<'_> {
    pub(super) fn data(&self) -> Vec<Remedy> {
        match (self.reason(), self.origin_reason()) {
            (reason::DELETING, _) => {
                vec![
                    Action::Wait
                        .by("Wait. If this lasts, check what set that object's other finalizers."),
                ]
            }
            (_, reason::TEMPLATE_NOT_FOUND) => vec![
                Action::CreateTemplate.by("Create that template."),
                self.use_template(Action::UseOtherTemplate, "Name the right one."),
            ],
            (_, reason::RENDER_FAILED) => self.misfit(),
            _ if self.blocker.fault => vec![mend_cause()],
            _ => vec![Action::Wait.by(
                "Wait. If this lasts, check that neither the template nor its data is paused.",
            )],
        }
    }

    pub(super) fn misfit(&self) -> Vec<Remedy> {
        let text = format!(
            "{NO_EDITS} create a corrected copy, which `ferrule render` tries offline, and name that."
        );
        vec![
            self.use_template(Action::UseOtherTemplate, &text),
            Action::FitHost
                .by("If the template is right, give a host what it names, or add one that has it."),
        ]
    }

    fn use_template(&self, action: Action, text: &str) -> Remedy {
        self.correct(action.by(text), &json!({"dataTemplate": {"name": "NAME"}}))
    }

    pub(super) fn address(&self) -> Vec<Remedy> {
        let Some(claim) = self.claim else { return vec![mend_cause()] };
        let (name, object) = (&claim.pool.name, self.chain.pool(claim));
        let pool = format!("{} {name}", claim.pool.kind);
        if self.says(phrase::POOL_PAUSED) {
            let cluster = object.filter(|it| it.annotation(annotation::PAUSED).is_none());
            return vec![match cluster.and_then(|it| it.spec.cluster_name.as_ref()) {
                Some(cluster) => self.unpause_cluster(cluster),
                None => self.unpause(Kind::Pool, name),
            }];
        }
        if claim.deleted.is_some() {
            vec![Action::Wait.by(format!(
                "Wait. If this lasts, check that {pool} is not paused, and what set the claim's other finalizers."
            ))]
        } else if self.says(phrase::UNKNOWN_PROVIDER) {
            let text = format!(
                "Give the reconciler that --ipam-provider, or correct spec.provider of {pool}."
            );
            vec![Action::RegisterProvider.by(text)]
        } else if !claim.pool.is_ip_pool() || self.says(&format!(" {} ", phrase::SERVICE)) {
            let text = format!("Start the IPAM provider of {pool}, or mend what its log names.");
            vec![Action::StartProvider.by(text)]
        } else if object.and_then(Meta::deleted).is_some() {
            let text = format!(
                "A deletion cannot be undone, and {pool} stays until its addresses are free. Create a copy with another name and namePrefix, which skips those. {NO_EDITS} create one that uses the copy, and name that."
            );
            vec![self.use_template(Action::ReplacePool, &text)]
        } else if self.origin_reason() == reason::POOL_EXHAUSTED {
            let last = object.and_then(|it| it.spec.pools.last());
            let patch = last.map(|last| {
                let add = json!([{"op": "add", "path": "/spec/pools/-", "value": beside(last)}]);
                self.kubectl("patch", Kind::Pool, name, &["--type", "json", "-p", &add.to_string()])
            });
            let text =
                format!("Add a range to {pool}. On another subnet, give it its own gateway.");
            let wait = self.says(phrase::REUSE_DELAY).then(|| Action::Wait.by("Wait until then."));
            wait.into_iter().chain([Action::AddRange.by(text).run(patch)]).collect()
        } else if self.says(&format!("{pool} {}", phrase::NOT_FOUND)) {
            let text =
                format!("{NO_EDITS} if the name is wrong, create a corrected copy and name that.");
            vec![
                Action::CreatePool.by(format!("Create {pool}.")),
                self.use_template(Action::UseOtherTemplate, &text),
            ]
        } else if self.blocker.fault {
            vec![mend_cause()]
        } else {
            vec![Action::Wait.by(format!("Wait. If this lasts, read the conditions of {pool}."))]
        }
    }
}

/// A range with the prefix length, gateway and DNS servers of another.
fn beside(range: &PoolRange) -> PoolRange {
    let of_subnet = || range.subnet.as_ref()?.split_once('/')?.1.parse().ok();
    PoolRange {
        start: Some("FIRST".into()),
        end: Some("LAST".into()),
        subnet: None,
        prefix: range.prefix.or_else(of_subnet),
        ..range.clone()
    }
}
