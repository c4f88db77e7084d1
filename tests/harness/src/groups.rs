//! MachineDeployments. The sandbox makes no Machines of them, so the test does.

use super::*;

pub const REUSE_LABEL: &str = "infrastructure.cluster.x-k8s.io/node-reuse";
const DEPLOYMENT_LABEL: &str = "cluster.x-k8s.io/deployment-name";

impl T {
    /// A MachineDeployment and its MachineSet, on the machine template of the same name, which gets
    /// `spec`. Returns a patch for a Machine of theirs.
    pub async fn add_deployment(&self, cluster: &str, name: &str, spec: Value) -> Value {
        self.apply(machine_template(name, spec)).await;
        let own = json!({"clusterName": cluster, "infrastructureRef": reference(METAL3_MACHINE_TEMPLATE, name)});
        let selector = json!({"matchLabels": {"group": name}});
        let template = json!({"spec": machine(name)["spec"].clone().with(own)});
        let spec =
            json!({"spec": {"clusterName": cluster, "selector": selector, "template": template}});
        self.apply(object(MACHINE_DEPLOYMENT, name).with(spec.clone())).await;
        let owned_by = |owner: Value| with_metadata("ownerReferences", &[owner.as_owner()]);
        let (set, owner) = (format!("{name}-1"), self.get(MACHINE_DEPLOYMENT, name).await);
        self.apply(object(MACHINE_SET, &set).with(spec).with(owned_by(owner))).await;
        owned_by(self.get(MACHINE_SET, &set).await)
    }

    /// Points a MachineDeployment at a copy of its template, with `spec` as a patch.
    pub async fn retemplate(&self, deployment: &str, name: &str, spec: Value) {
        let old = self.template_of(deployment).await;
        self.apply(with_spec(METAL3_MACHINE_TEMPLATE, name, old["spec"].clone().with(spec))).await;
        let patch = json!({"spec": for_machines(json!({"infrastructureRef": {"name": name}}))});
        self.patch(MACHINE_DEPLOYMENT, deployment, patch).await;
    }

    async fn template_of(&self, deployment: &str) -> Value {
        let deployment = self.get(MACHINE_DEPLOYMENT, deployment).await;
        self.get(
            METAL3_MACHINE_TEMPLATE,
            deployment.text("/spec/template/spec/infrastructureRef/name"),
        )
        .await
    }

    /// A machine as the MachineDeployment would make it now.
    pub async fn add_member(&self, deployment: &str, name: &str) {
        let template = self.template_of(deployment).await;
        let set = self.get(MACHINE_SET, &format!("{deployment}-1")).await;
        let label = labelled(DEPLOYMENT_LABEL, deployment);
        let own = with_spec(METAL3_MACHINE, name, template.at("/spec/template/spec").clone());
        self.apply(own.with(cloned_from(template.name())).with(label.clone())).await;
        let member =
            machine(name).with(json!({"spec": {"clusterName": set.at("/spec/clusterName")}}));
        self.apply(member.with(label).with(with_metadata("ownerReferences", &[set.as_owner()])))
            .await;
    }

    /// [`T::add_member`], until it runs. Returns its host's name.
    pub async fn run_member(&self, deployment: &str, name: &str) -> String {
        self.add_member(deployment, name).await;
        self.running(name).await;
        self.host_of(name).await
    }

    /// Deletes a Machine, and waits until it is gone.
    pub async fn retire(&self, machine: &str) {
        self.delete(MACHINE, machine).await;
        self.gone(MACHINE, machine).await;
    }
}
