//! Writes a host and its Secret as YAML.

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrule_api::bmo;
use serde_json::json;

use crate::{
    Options,
    server::{Credentials, Server, secret_name},
};

/// Every value is quoted, as kubectl's YAML 1.1 would take a rack `01` or `no` for something else.
pub fn of(server: &Server<'_>, options: &Options) -> String {
    let line =
        |indent: usize, key: &str, value: &str| format!("{:indent$}{key}: {}\n", "", json!(value));
    let head = |api_version: &str, kind: &str, name: &str| {
        let namespace =
            options.namespace.as_ref().map(|it| line(2, "namespace", it)).unwrap_or_default();
        format!(
            "---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n{}{namespace}",
            line(2, "name", name)
        )
    };
    let mut yaml = String::new();
    let secret = match server.credentials {
        Credentials::Existing(name) => name.to_owned(),
        Credentials::New { username, password } => {
            let name = secret_name(&server.name);
            yaml += &head("v1", "Secret", &name);
            yaml += "type: Opaque\ndata:\n";
            yaml += &line(2, "username", &BASE64_STANDARD.encode(username));
            yaml += &line(2, "password", &BASE64_STANDARD.encode(password));
            name
        }
    };
    yaml += &head(&format!("{}/{}", bmo::GROUP, bmo::VERSION), "BareMetalHost", &server.name);
    if !server.labels.is_empty() {
        yaml += "  labels:\n";
        yaml.extend(
            server.labels.iter().map(|(key, value)| line(4, &json!(key).to_string(), value)),
        );
    }
    // The field is required. With `false`, applying the output again would stop running machines.
    yaml += "spec:\n  online: true\n";
    yaml.extend(server.mac.iter().map(|mac| line(2, "bootMACAddress", mac)));
    yaml += "  bmc:\n";
    yaml += &line(4, "address", &server.bmc.address);
    yaml += &line(4, "credentialsName", &secret);
    if options.disable_certificate_verification {
        yaml += "    disableCertificateVerification: true\n";
    }
    if let Some((hint, value)) = &server.disk {
        yaml += "  rootDeviceHints:\n";
        yaml += &line(4, hint, value);
    }
    yaml
}
