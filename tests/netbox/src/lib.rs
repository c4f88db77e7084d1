//! A NetBox for tests.
//!
//! Under `tests/netbox/run` it is the real server, which all tests share. Otherwise each test gets
//! a stand-in of its own. A [`Proxy`] adds faults to either.

#![allow(clippy::unwrap_used, clippy::missing_panics_doc, reason = "a panic is how a test fails")]

mod devices;
mod proxy;
mod stand_in;

use std::{env, fs, path::PathBuf};

use axum::Router;
pub use devices::Server;
pub use proxy::{Fault, Gate, Proxy};
pub use reqwest::Method;
use serde_json::{Value, json};
use tokio::net::TcpListener;

/// The adapter's default custom field, which every [`NetBox`] has.
pub const FIELD: &str = "ferrule_lease";

/// A NetBox, and an administrator's hands on it.
pub struct NetBox {
    /// Without `/api`.
    pub url: String,
    /// A version 2 token. On the real server it has only the rights that docs/how-to/netbox.md lists.
    pub token: String,
    /// A version 1 token of the same user.
    pub v1_token: String,
    /// A token whose right to delete IP addresses is constrained to deprecated ones.
    pub no_delete_token: String,
    /// A token whose right to view them is constrained too.
    pub no_view_token: String,
    /// A token that may only view devices and interfaces.
    pub devices_token: String,
    admin_token: String,
    client: reqwest::Client,
}

impl NetBox {
    /// With the custom field that docs/how-to/netbox.md asks for.
    pub async fn start() -> Self {
        let (url, tokens) = match env::var("FERRULE_NETBOX_URL") {
            Ok(url) => {
                let folder = PathBuf::from(env::var_os("FERRULE_NETBOX_TOKENS").unwrap());
                (
                    url,
                    ["admin", "v2", "v1", "no-delete", "no-view", "devices"]
                        .map(|name| fs::read_to_string(folder.join(name)).unwrap()),
                )
            }
            Err(_) => (
                serve(stand_in::router()).await,
                [
                    stand_in::V2,
                    stand_in::V2,
                    stand_in::V1,
                    stand_in::NO_DELETE,
                    stand_in::NO_VIEW,
                    stand_in::V2,
                ]
                .map(Into::into),
            ),
        };
        let [admin_token, token, v1_token, no_delete_token, no_view_token, devices_token] = tokens;
        let client = client();
        let netbox = Self {
            url,
            token,
            v1_token,
            no_delete_token,
            no_view_token,
            devices_token,
            admin_token,
            client,
        };
        let field = json!({
            "name": FIELD, "type": "text", "object_types": ["ipam.ipaddress"],
            "unique": true, "filter_logic": "exact", "ui_editable": "no",
        });
        // Another test may have made it, or be making it.
        netbox.call(Method::POST, "extras/custom-fields/", Some(field)).await;
        assert_eq!(netbox.list(&format!("extras/custom-fields/?name={FIELD}")).await.len(), 1);
        netbox
    }

    /// The status and body of a request. `path` is below `/api/`.
    pub async fn call(&self, method: Method, path: &str, body: Option<Value>) -> (u16, Value) {
        self.call_as(&format!("Bearer {}", self.admin_token), method, path, body).await
    }

    /// As [`Self::call`], with this `Authorization` header.
    pub async fn call_as(
        &self,
        authorization: &str,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> (u16, Value) {
        let mut request = self.client.request(method, format!("{}/api/{path}", self.url));
        if let Some(body) = body {
            request = request.json(&body);
        }
        let response = request.header("authorization", authorization).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    /// Makes an object, and returns its id.
    pub async fn create(&self, path: &str, object: Value) -> u64 {
        let (status, body) = self.call(Method::POST, &format!("{path}/"), Some(object)).await;
        assert_eq!(status, 201, "{body}");
        body["id"].as_u64().unwrap()
    }

    /// The first page of a list.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let (status, body) = self.call(Method::GET, path, None).await;
        assert_eq!(status, 200, "{body}");
        body["results"].as_array().unwrap().clone()
    }

    /// A VRF that no other test knows, with these prefixes.
    pub async fn vrf(&self, enforce_unique: bool, prefixes: &[&str]) -> Vrf {
        let name = unique("vrf-");
        let id =
            self.create("ipam/vrfs", json!({"name": name, "enforce_unique": enforce_unique})).await;
        for prefix in prefixes {
            self.create("ipam/prefixes", json!({"prefix": prefix, "vrf": id})).await;
        }
        Vrf { id, name }
    }

    /// Records an address as a person would.
    pub async fn add(&self, vrf: &Vrf, address: &str) -> u64 {
        self.create("ipam/ip-addresses", json!({"address": address, "vrf": vrf.id})).await
    }

    /// Adds an IP range between two addresses of a /24, with further `fields`.
    pub async fn add_range(&self, vrf: &Vrf, first: &str, last: &str, mut fields: Value) {
        fields["start_address"] = format!("{first}/24").into();
        fields["end_address"] = format!("{last}/24").into();
        fields["vrf"] = vrf.id.into();
        self.create("ipam/ip-ranges", fields).await;
    }

    /// A VRF's IP address records, oldest first.
    pub async fn records(&self, vrf: &Vrf) -> Vec<Value> {
        self.list(&format!("ipam/ip-addresses/?vrf_id={}&ordering=id&limit=1000", vrf.id)).await
    }

    /// The addresses of [`Self::records`], with their prefix lengths.
    pub async fn addresses(&self, vrf: &Vrf) -> Vec<String> {
        self.records(vrf).await.iter().map(|r| r["address"].as_str().unwrap().to_owned()).collect()
    }
}

/// A VRF in NetBox.
#[allow(missing_docs, reason = "as in NetBox")]
pub struct Vrf {
    pub id: u64,
    pub name: String,
}

/// A name that no other test has.
pub fn unique(stem: &str) -> String {
    format!("{stem}{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}

fn client() -> reqwest::Client {
    ferrule_service::install_crypto();
    let builder =
        reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
    builder.redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

/// Serves on loopback for as long as the runtime lasts, and returns the URL.
async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}
