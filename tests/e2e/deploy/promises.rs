//! What docs/reference/installation.md says of every installation, and no API server checks.

use std::{collections::BTreeSet, fs};

use clap::Parser;

use super::kustomize::{Rendered, root};
use ferrule_harness::*;

const RECONCILER: &str = "ferrule-reconciler";
/// The monitoring overlay's, and none of Ferrule's programs.
const COLLECTOR: &str = "ferrule-collector";
const NETBOX: &str = "ferrule-ipam-netbox";
const HETZNER: &str = "ferrule-hetzner-driver";
const NAME: &str = "app.kubernetes.io/name";

/// Each promise that `rendered` breaks, with the object that breaks it.
pub fn broken(rendered: &Rendered) -> Vec<String> {
    let mut broken = Vec::new();
    let mut note = |subject: &str, promises: Vec<(bool, &str)>| {
        let unkept = promises.into_iter().filter(|(is_kept, _)| !is_kept);
        broken.extend(unkept.map(|(_, promise)| format!("{subject} should {promise}")));
    };
    note("the output", of_the_whole(rendered));
    for deployment in rendered.all("Deployment").filter(|it| it.name() != COLLECTOR) {
        note(deployment.name(), of_a_server(rendered, deployment));
        if ![RECONCILER, HETZNER].contains(&deployment.name()) {
            note(deployment.name(), of_a_service(rendered, deployment));
        }
    }
    for object in &rendered.objects {
        note(object.name(), of_any_object(rendered, object));
    }
    broken
}

fn of_the_whole(rendered: &Rendered) -> Vec<(bool, &'static str)> {
    let args = [vec![RECONCILER], rendered.args(RECONCILER)].concat();
    let clients = rendered.all("Certificate").filter(|it| has(it, "/spec/usages", "client auth"));
    let client_names: BTreeSet<_> =
        clients.flat_map(|it| it.items("/spec/dnsNames")).map(|name| name.text("")).collect();
    let has_own = rendered.find("Secret", "ferrule-reconciler-tls").is_some();
    vec![
        (rendered.all(CRD.name).count() == ferrule_api::crds().len(), "have each CRD once"),
        (rendered.all("ValidatingAdmissionPolicyBinding").count() == 1, "protect hosts"),
        (rendered.all("Deployment").count() >= 4, "have the four servers"),
        (ferrule_reconciler::Args::try_parse_from(args).is_ok(), "give the reconciler valid flags"),
        (has_own || client_names == [RECONCILER].into(), "make only the reconciler a client"),
    ]
}

fn of_a_server(rendered: &Rendered, deployment: &Value) -> Vec<(bool, &'static str)> {
    let (pod, labels) = (deployment.at("/spec/template/spec"), pod_labels(deployment));
    let container = pod.at("/containers/0");
    let tolerates = |key: &str| pod.items("/tolerations").iter().any(|it| it["key"] == key);
    let budgets = rendered.all("PodDisruptionBudget");
    let budgets: Vec<_> = budgets.filter(|it| selects(it.at("/spec/selector"), labels)).collect();
    let secrets = pod.items("/volumes").iter().map(|volume| volume.text("/secret/secretName"));
    let is_provided = |secret: &str| {
        rendered.find("Secret", secret).is_some()
            || rendered.all("Certificate").any(|it| it["spec"]["secretName"] == secret)
    };
    let image = container.text("/image").rsplit('/').next().unwrap();
    let program = image.strip_suffix(concat!(":v", env!("CARGO_PKG_VERSION"))).unwrap_or("?");
    let containerfile = fs::read_to_string(root().join("deploy/Containerfile")).unwrap();
    let strategy = deployment.at("/spec/strategy");
    let is_alone = strategy["type"] == "Recreate";
    let has_token = pod["automountServiceAccountToken"] != false;
    vec![
        (
            has_token == [RECONCILER, HETZNER].contains(&deployment.name()),
            "have a token only as the reconciler or a driver",
        ),
        (tolerates("node-role.kubernetes.io/control-plane"), "run on a control-plane node"),
        (matches!(budgets[..], [it] if it["spec"]["maxUnavailable"] == 1), "be drainable alone"),
        (
            is_alone == [NETBOX, HETZNER].contains(&deployment.name()),
            "never run twice, if it acts on another system",
        ),
        (is_alone || strategy.at("/rollingUpdate/maxUnavailable") == 0, "outlast a rollout"),
        (is_alone || container.at("/lifecycle/preStop").is_object(), "serve while it is delisted"),
        (container["readinessProbe"].is_object(), "have a readiness probe"),
        (container["livenessProbe"].is_object(), "have a liveness probe"),
        (container.at("/resources/requests/memory").is_string(), "request resources"),
        (secrets.filter(|it| it.ends_with("-tls")).all(is_provided), "get its certificates"),
        (containerfile.contains(&format!("[\"/{program}\"]")), "run an image of this version"),
    ]
}

fn of_a_service(rendered: &Rendered, deployment: &Value) -> Vec<(bool, &'static str)> {
    let (name, labels) = (deployment.name(), pod_labels(deployment));
    let service = rendered.find("Service", name).unwrap_or(&Value::Null);
    let url = format!("https://{name}:{}", service.at("/spec/ports/0/port"));
    let secret = format!("{name}-tls");
    let mut issued = rendered.all("Certificate").filter(|it| it["spec"]["secretName"] == *secret);

    let policies = rendered.all("NetworkPolicy");
    let policies = policies.filter(|it| selects(it.at("/spec/podSelector"), labels));
    let opens_grpc = |rule: &&Value| {
        let is_grpc = |port: &Value| [json!(50051), json!("grpc")].contains(&port["port"]);
        rule.items("/ports").is_empty() || rule.items("/ports").iter().any(is_grpc)
    };
    let rules = policies.flat_map(|it| it.items("/spec/ingress")).filter(opens_grpc);
    let callers: Vec<_> = rules.map(|rule| &rule["from"]).collect();
    let reconciler = json!([{"podSelector": {"matchLabels": {NAME: RECONCILER}}}]);
    vec![
        (service["spec"]["clusterIP"] == "None", "have a headless Service"),
        (service["spec"]["selector"][NAME] == labels[NAME], "be behind its Service"),
        (rendered.args(RECONCILER).iter().any(|arg| arg.contains(&url)), "be called by that name"),
        (issued.all(|it| has(it, "/spec/dnsNames", name)), "have that name in its certificate"),
        (
            !callers.is_empty() && callers.iter().all(|from| **from == reconciler),
            "let only the reconciler reach its gRPC port",
        ),
    ]
}

fn of_any_object(rendered: &Rendered, object: &Value) -> Vec<(bool, &'static str)> {
    let conversion = Some(object.at("/spec/conversion/webhook")).filter(|it| it.is_object());
    let mut hooks = object.items("/webhooks").iter().chain(conversion);
    let injected = object.annotation("cert-manager.io/inject-ca-from").unwrap_or_default();
    let is_trusted = |hook: &Value| {
        let service = hook.at("/clientConfig/service");
        let (name, namespace) = (service.text("/name"), service.text("/namespace"));
        let issued = rendered.all("Certificate").any(|it| {
            injected == format!("{namespace}/{}", it.name())
                && has(it, "/spec/dnsNames", &format!("{name}.{namespace}.svc"))
        });
        rendered.find("Service", name).is_some()
            && (issued || !hook.text("/clientConfig/caBundle").is_empty())
    };
    let is_crd = object["kind"] == CRD.name;
    let is_found = object["metadata"]["namespace"].is_string()
        || object.label("app.kubernetes.io/part-of") == Some("ferrule");
    let is_kept = object.annotation("kustomize.toolkit.fluxcd.io/prune") == Some("disabled")
        && object.annotation("argocd.argoproj.io/sync-options") == Some("Prune=false,Delete=false");
    // Other programs' configuration files have variables of their own.
    let is_whole = object["kind"] == "ConfigMap" || !object.to_string().contains("${");
    vec![
        (is_whole, "have no variables"),
        (hooks.all(is_trusted), "call a Service that exists, and know its CA"),
        (is_found != is_crd, "have the label by which an uninstall finds it, unless it is a CRD"),
        (is_kept == is_crd, "tell Flux and Argo CD to keep it, if it is a CRD"),
    ]
}

fn pod_labels(deployment: &Value) -> &Value {
    deployment.at("/spec/template/metadata/labels")
}

fn has(object: &Value, list: &str, item: &str) -> bool {
    object.items(list).iter().any(|it| it == item)
}

/// Expressions are taken to match, which errs towards a broken promise.
fn selects(selector: &Value, labels: &Value) -> bool {
    let mut wanted = selector["matchLabels"].as_object().into_iter().flatten();
    wanted.all(|(key, value)| labels[key] == *value)
}
