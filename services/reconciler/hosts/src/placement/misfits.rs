//! Remembers which hosts do not fit which template, so that each pair is tried once.

use std::collections::HashMap;

use ferrule_controller::{Meta, View};

use super::Hardware;

/// Why a host does not fit a template, by template and host. An entry is valid until the host
/// changes.
#[derive(Default)]
pub struct Misfits(HashMap<String, HashMap<String, (Hardware, String)>>);

impl Misfits {
    pub fn add(&mut self, template: &str, hardware: Hardware, fault: String) {
        let hosts = self.0.entry(template.to_owned()).or_default();
        hosts.insert(hardware.host.name().to_owned(), (hardware, fault));
    }

    pub fn fault(&self, template: &str, host: &str) -> Option<&str> {
        Some(&self.0.get(template)?.get(host)?.1)
    }

    pub fn hosts(&self) -> impl Iterator<Item = (&String, Vec<String>)> {
        self.0.iter().map(|(id, hosts)| (id, hosts.keys().cloned().collect()))
    }

    /// Forgets the templates that no waiting machine uses, and the hosts that have changed.
    pub fn refresh(&mut self, view: View<'_>, is_wanted: impl Fn(&str) -> bool) {
        self.0.retain(|id, _| is_wanted(id));
        for hosts in self.0.values_mut() {
            hosts.retain(|name, (tried, _)| {
                view.get(name).is_some_and(|host| Hardware::observe(view, &host) == *tried)
            });
        }
    }
}
