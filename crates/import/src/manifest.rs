//! Writes a host and its Secret as YAML.

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrule_api::bmo;
use serde_json::json;

use crate::{
    Options,
    server::{Credentials, Server, secret_name},
};

/// Every value is quoted, as kubectl's YAML 1.1 would take a rack `01` or `no` for something else.
pub fn line(indent: usize, key: &str, value: &str) -> String {
    format!("{:indent$}{key}: {}\n", "", json!(value))
}

/// A document, as far as its name.
pub fn head(api_version: &str, kind: &str, name: &str, namespace: Option<&str>) -> String {
    let namespace = namespace.map(|it| line(2, "namespace", it)).unwrap_or_default();
    format!(
        "---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n{}{namespace}",
        line(2, "name", name)
    )
}

/// Its labels or annotations, unless there are none.
pub fn map(
    field: &str,
    pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> String {
    let lines = pairs
        .into_iter()
        .map(|(key, value)| line(4, &json!(key.as_ref()).to_string(), value.as_ref()));
    let lines: String = lines.collect();
    if lines.is_empty() { lines } else { format!("  {field}:\n{lines}") }
}

pub fn of(server: &Server<'_>, options: &Options) -> String {
    let head = |api_version: &str, kind, name: &str| {
        head(api_version, kind, name, options.namespace.as_deref())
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
    yaml += &map("labels", server.labels.iter().map(|(key, value)| (&**key, &**value)));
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
