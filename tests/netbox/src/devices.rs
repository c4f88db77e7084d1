//! Servers as NetBox's devices.

use serde_json::{Value, json};

use crate::{Method, NetBox, unique};

/// A device to add.
pub struct Server<'a> {
    /// Its name.
    pub name: &'a str,
    /// Such as `active`.
    pub status: &'a str,
    /// Its out-of-band address, with a prefix length.
    pub bmc: Option<&'a str>,
    /// Each interface's name, type and MAC address, and whether it has the tag `pxe`.
    pub nics: &'a [(&'a str, &'a str, &'a str, bool)],
}

impl NetBox {
    /// Adds a site with these servers in its rack `Rack 1`, and returns the site's slug.
    pub async fn add_site(&self, servers: &[Server<'_>]) -> String {
        let slug = unique("site-");
        if std::env::var_os("FERRULE_NETBOX_URL").is_some() {
            self.model(&slug, servers).await;
            return slug;
        }
        // The stand-in follows no references, so it is given each object as NetBox lists it.
        for Server { name, status, bmc, nics } in servers {
            let (rack, oob_ip) = (json!({"name": "Rack 1"}), bmc.map(|it| json!({"address": it})));
            let device = json!({"name": name, "status": status, "site": {"slug": slug}, "rack": rack, "oob_ip": oob_ip});
            let device = json!({"id": self.create("dcim/devices", device).await});
            for (name, kind, mac, is_pxe) in *nics {
                let tags = Vec::from_iter(is_pxe.then(|| json!({"slug": "pxe"})));
                let nic = json!({
                    "name": name, "device": device, "type": {"value": kind}, "mgmt_only": *name == "bmc",
                    "mac_address": mac.to_uppercase(), "tags": tags,
                });
                self.create("dcim/interfaces", nic).await;
            }
        }
        slug
    }

    async fn model(&self, slug: &str, servers: &[Server<'_>]) {
        let named = json!({"name": slug, "slug": slug});
        let site = self.create("dcim/sites", named.clone()).await;
        let role = self.create("dcim/device-roles", named.clone()).await;
        let maker = self.create("dcim/manufacturers", named).await;
        let model = self
            .create(
                "dcim/device-types",
                json!({"manufacturer": maker, "model": slug, "slug": slug}),
            )
            .await;
        let rack = self.create("dcim/racks", json!({"name": "Rack 1", "site": site})).await;
        let vrf = self.vrf(false, &[]).await.id;
        // Another test may have made it.
        self.call(Method::POST, "extras/tags/", Some(json!({"name": "pxe", "slug": "pxe"}))).await;
        for Server { name, status, bmc, nics } in servers {
            let device = json!({"name": name, "status": status, "site": site, "rack": rack, "role": role, "device_type": model});
            let device = self.create("dcim/devices", device).await;
            for (name, kind, mac, is_pxe) in *nics {
                let tags = Vec::from_iter(is_pxe.then(|| json!({"slug": "pxe"})));
                let nic = json!({"name": name, "device": device, "type": kind, "mgmt_only": *name == "bmc", "tags": tags});
                let nic = self.create("dcim/interfaces", nic).await;
                let on_nic = |mut object: Value| {
                    object["assigned_object_type"] = "dcim.interface".into();
                    object["assigned_object_id"] = nic.into();
                    object
                };
                let mac =
                    self.create("dcim/mac-addresses", on_nic(json!({"mac_address": mac}))).await;
                self.edit("dcim/interfaces", nic, json!({"primary_mac_address": mac})).await;
                if let Some(address) = bmc.filter(|_| *name == "bmc") {
                    let address = self
                        .create(
                            "ipam/ip-addresses",
                            on_nic(json!({"address": address, "vrf": vrf})),
                        )
                        .await;
                    self.edit("dcim/devices", device, json!({"oob_ip": address})).await;
                }
            }
        }
    }

    async fn edit(&self, path: &str, id: u64, patch: Value) {
        let (status, body) = self.call(Method::PATCH, &format!("{path}/{id}/"), Some(patch)).await;
        assert_eq!(status, 200, "{body}");
    }
}
