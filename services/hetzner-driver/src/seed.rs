//! The config drive that cloud-init finds on the new system.

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrule_controller::Meta;
use serde_json::{Map, Value, json};

use crate::host::Host;

/// It has no `Debug`, as it holds Secrets. For the same reason no message quotes a parser's.
pub struct Seed {
    pub hostname: String,
    files: Vec<(&'static str, Vec<u8>)>,
}

impl Seed {
    /// From the contents of the host's userData, metaData and networkData.
    pub fn new(host: &Host, [user, meta, network]: [Option<Vec<u8>>; 3]) -> Result<Self, String> {
        let read = |field: &str, bytes: &[u8]| {
            let parsed = serde_saphyr::from_slice::<Option<Map<String, Value>>>(bytes);
            parsed
                .map(Option::unwrap_or_default)
                .map_err(|_| format!("its {field} is not a YAML or JSON map"))
        };
        let given = meta.map(|it| read("metaData", &it)).transpose()?.unwrap_or_default();
        let names = ["local-hostname", "local_hostname", "hostname"];
        let hostname = names
            .iter()
            .find_map(|key| given.get(*key)?.as_str())
            .unwrap_or(host.name())
            .to_lowercase();
        let is_label = |it: &str| {
            (1..64).contains(&it.len())
                && !it.starts_with('-')
                && it.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
        };
        if !hostname.split('.').all(is_label) {
            return Err("the local-hostname in its metaData is not a host name".into());
        }
        let mut meta = json!({"uuid": host.uid(), "metal3-namespace": host.namespace(), "metal3-name": host.name(), "name": host.name()});
        for key in &names[..2] {
            meta[key] = json!(hostname);
        }
        given.into_iter().for_each(|(key, value)| meta[key] = value);

        let mut files = vec![("meta_data.json", meta.to_string().into_bytes())];
        files.extend(user.map(|it| ("user_data", it)));
        if let Some(network) = network {
            files.push((
                "network_data.json",
                json!(read("networkData", &network)?).to_string().into_bytes(),
            ));
        }
        Ok(Self { hostname, files })
    }

    /// What installimage runs inside the new system. That can reach no other file, so the script has them
    /// all, as base64, which no shell can take for anything else.
    pub fn script(&self) -> String {
        let files = self.files.iter().map(|(name, bytes)| {
            format!("seed {name} <<'#'\n{}\n#\n", BASE64_STANDARD.encode(bytes))
        });
        include_str!("scripts/post-install.sh")
            .replace("# The files go here.\n", &files.collect::<String>())
    }
}
