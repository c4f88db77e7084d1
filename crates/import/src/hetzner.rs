//! Hosts for the servers of a Robot account. None is enrolled, as that reboots it.

use ferrule_api::{
    bmo,
    names::{HETZNER, annotation, label},
};
use ferrule_hetzner_driver::robot::Server;

use crate::manifest::{head, line, map};

/// The hosts' manifests, and which servers are left out. `secret` names the driver's credentials.
pub fn hosts(servers: &[Server], namespace: Option<&str>, secret: &str) -> (String, Vec<String>) {
    let (mut yaml, mut left_out) = (String::new(), Vec::new());
    for server @ Server { number, .. } in servers {
        let obstacles = [
            (server.cancelled, "is cancelled"),
            (server.status != "ready", "is not ready at Hetzner yet"),
            (server.address.is_none(), "has no IPv4 address"),
        ];
        if let Some((_, fact)) = obstacles.iter().find(|it| it.0) {
            left_out.push(format!("server {number} {fact}, so it is left out"));
            continue;
        }
        // Not its name in Robot, which the driver changes.
        let name = format!("hetzner-{number}");
        yaml +=
            &head(&format!("{}/{}", bmo::GROUP, bmo::VERSION), "BareMetalHost", &name, namespace);
        yaml += &map(
            "labels",
            [(label::DRIVER, HETZNER.to_owned())].into_iter().chain(server.labels()),
        );
        yaml += &map(
            "annotations",
            [
                (annotation::HETZNER_SERVER, &*number.to_string()),
                (annotation::HETZNER_SECRET, secret),
            ],
        );
        yaml += "spec:\n  online: true\n  disablePowerOff: true\n";
        yaml.extend(server.address.map(|it| line(2, "description", &it.to_string())));
    }
    (yaml, left_out)
}

#[test]
fn a_server_that_cannot_be_driven_is_left_out_and_named() {
    let server = |number, cancelled, address: &str| Server {
        number,
        cancelled,
        address: address.parse().ok(),
        product: "Server Auction\u{2122}".into(),
        dc: "FSN1-DC14".into(),
        status: "ready".into(),
    };
    let all = [server(1, false, "192.0.2.1"), server(2, true, "192.0.2.2"), server(3, false, "")];
    let (yaml, left_out) = hosts(&all, Some("metal"), "robot");
    let host: serde_json::Value = serde_saphyr::from_str(&yaml).unwrap();
    assert_eq!(host["metadata"]["labels"][label::HETZNER_PRODUCT], "Server-Auction");
    assert_eq!(
        host["metadata"]["annotations"],
        serde_json::json!({annotation::HETZNER_SERVER: "1", annotation::HETZNER_SECRET: "robot"})
    );
    assert_eq!(
        left_out,
        [
            "server 2 is cancelled, so it is left out",
            "server 3 has no IPv4 address, so it is left out"
        ]
    );
}
