//! Turns a spreadsheet, NetBox's devices or Hetzner's servers into BareMetalHosts: `ferrule hosts import`, without I/O.
//!
//! ```text
//! CSV ------ sheet ---+--> Row ---> Server ---> manifest
//! devices -- netbox --+    as       checked     YAML
//!                          written
//! ```
//!
//! No message quotes a cell that is wrong. A stray separator can put a password in any column.

mod bmc;
pub mod hetzner;
mod mac;
mod manifest;
mod netbox;
mod row;
mod server;
mod sheet;

use std::collections::HashMap;

pub use self::server::is_label_key;
use self::{row::Row, server::Server};

/// Far above any one namespace's hosts.
const MAX_HOSTS: usize = 100_000;

/// What holds for every host. It has no `Debug`, because of the password.
#[derive(Clone)]
pub struct Options {
    /// The objects' namespace. By default they name none.
    pub namespace: Option<String>,
    /// The key of the label for the rack.
    pub rack_label: String,
    /// For a host that has no Secret or user name of its own.
    pub username: Option<String>,
    /// For a host that has no Secret or password of its own.
    pub password: Option<String>,
    /// An existing Secret, for a host that has no credentials of its own.
    pub secret: Option<String>,
    /// Accept any certificate from a BMC.
    pub disable_certificate_verification: bool,
}

/// Hosts that have been read, and what was wrong with them.
#[derive(Default)]
pub struct Import {
    rows: Vec<Row>,
    errors: Vec<String>,
    /// What was left out.
    pub warnings: Vec<String>,
}

impl Import {
    /// The manifests of all hosts, or every reason why there are none.
    pub fn finish(self, options: &Options) -> Result<String, Vec<String>> {
        let Self { rows, mut errors, .. } = self;
        if rows.len() > MAX_HOSTS {
            return Err(vec![format!(
                "there are more than {MAX_HOSTS} hosts; import them in parts"
            )]);
        }
        let mut servers = Vec::with_capacity(rows.len());
        for row in &rows {
            match Server::read(row, options) {
                Ok(server) => servers.push(server),
                Err(faults) => {
                    errors.extend(faults.iter().map(|it| format!("{}: {it}", row.place)))
                }
            }
        }
        errors.extend(repeats(&servers));
        if errors.is_empty() && servers.is_empty() {
            errors.push("there are no hosts to import".into());
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        Ok(servers.iter().map(|server| manifest::of(server, options)).collect())
    }
}

/// Two hosts with one BMC or MAC address would be one server, which each could wipe.
fn repeats(servers: &[Server<'_>]) -> Vec<String> {
    let (mut names, mut macs, mut bmcs) = (HashMap::new(), HashMap::new(), bmc::Seen::default());
    let mut errors = Vec::new();
    for (index, server) in servers.iter().enumerate() {
        let firsts = [
            ("name", *names.entry(&server.name).or_insert(index)),
            ("mac", server.mac.as_ref().map_or(index, |mac| *macs.entry(mac).or_insert(index))),
            ("bmc", bmcs.first(&server.bmc, index)),
        ];
        for (column, first) in firsts.into_iter().filter(|(_, first)| *first != index) {
            let [first, second] =
                [&servers[first], server].map(|it| format!("{} ({})", it.place, it.name));
            errors.push(format!("{first} and {second} have the same {column}"));
        }
    }
    errors
}
