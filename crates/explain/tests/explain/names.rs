use ferrule_explain::{Kind, Report, Subject};
use serde_json::json;

use crate::fixture::*;

#[test]
fn a_name_gives_one_machine_or_host_or_says_why_not() {
    let mut site = Site::new()
        .pair("a", "b")
        .pair("b", "c")
        .add(Kind::Machine, "cloud", json!({"spec": {"infrastructureRef": {"kind": "AWSMachine"}}}))
        .add(Kind::Host, "spare", json!({}))
        .pair("broken", "broken-metal")
        .and(json!({"spec": 7}));
    for number in 0..7 {
        site = site.machine(&format!("worker-{number}"), ready());
    }
    let objects = site.objects();
    for (typed, namespace, outcome) in [
        ("a", None, "found a"),
        ("c", Some("ns"), "found b"),
        ("b", None, "b could be ns/machine/b or ns/metal3machine/b"),
        ("ns/machine/b", None, "found b"),
        ("metal3machine.infrastructure.cluster.x-k8s.io/b", None, "found a"),
        ("cloud", None, "Machine cloud is another provider's"),
        ("spare", None, "found host spare"),
        ("ns/bmh/spare", None, "found host spare"),
        ("machine/spare", None, "there is no machine \"spare\""),
        ("sprae", None, "did you mean ns/spare?"),
        ("broken", None, "Metal3Machine ns/broken-metal cannot be parsed"),
        ("broken-metal", None, "Metal3Machine ns/broken-metal cannot be parsed"),
        ("wokrer-3", None, "in any namespace; did you mean ns/worker-3?"),
        ("worker", None, "ns/worker-3, ns/worker-4 or 2 more?"),
        ("other/a", None, "there is no machine or host \"a\" in namespace other"),
        ("other/a", Some("ns"), "is in namespace other, but --namespace is ns"),
        ("", None, "is not of the form"),
        ("../a", None, "is not of the form"),
        ("ns/host/a", None, "there is no host \"a\""),
        ("ns/pool/a", None, "is not of the form"),
    ] {
        let found = Subject::parse(typed, namespace).and_then(|it| it.report(&objects, now()));
        let said = match found {
            Ok(Report::Machine(machine)) => format!("found {}", machine.name),
            Ok(Report::Other(lookup)) => format!("found host {}", lookup.host.unwrap().name),
            Err(error) => error.to_string(),
        };
        assert!(said.contains(outcome), "{typed}: {said}");
    }
}
