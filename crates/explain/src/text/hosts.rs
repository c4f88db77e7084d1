//! `ferrule hosts`, and `ferrule explain` of a host or an address, for people.

use jiff::Timestamp;

use super::{BAD, BOLD, Cell, DIM, GOOD, Look, PLAIN, SLOW, Table, paragraphs, tame};
use crate::{
    inventory::{Availability, HostEntry, Inventory, Power, detailed},
    subject::{Lookup, Report},
};

impl Inventory {
    /// The table, without a final line break. Namespaces show only if there are several.
    pub fn text(&self, look: Look, is_wide: bool) -> String {
        let is_mixed = self.hosts.windows(2).any(|pair| pair[0].namespace != pair[1].namespace);
        let mut table = Table::new([
            "NAMESPACE",
            "NAME",
            "STATE",
            "POWER",
            "RACK",
            "HARDWARE",
            "TENANT",
            "MACHINE",
            "CLUSTER",
            "ADDRESS",
            "DOMAIN",
            "VENDOR",
            "BMC",
            "MAC",
            "NOTE",
        ]);
        for host in &self.hosts {
            let text = |it: &Option<String>| Cell::from(it.as_deref().unwrap_or_default());
            let wide = |it: &Option<String>| if is_wide { text(it) } else { Cell::default() };
            let shown = if is_wide { usize::MAX } else { 1 };
            let tone = if host.error.is_some() { BAD } else { SLOW };
            table.rows.push([
                if is_mixed || is_wide { Cell::from(&host.namespace) } else { Cell::default() },
                Cell::from(&host.name),
                text(&host.state),
                Cell::from(host.power_in_words()),
                text(&host.rack),
                Cell::from(host.hardware()),
                text(&host.tenant),
                text(&host.machine),
                text(&host.cluster),
                Cell::from(host.addresses[..host.addresses.len().min(shown)].join(",")),
                wide(&host.failure_domain),
                wide(&host.vendor),
                wide(&host.bmc),
                wide(&host.mac),
                Cell::new(tone, host.note()),
            ]);
        }
        // A wide table is asked for whole.
        let look = Look { width: look.width.filter(|_| !is_wide), ..look };
        let lines =
            if self.hosts.is_empty() { vec!["No hosts.".into()] } else { table.lines(look) };
        paragraphs([lines, look.warnings(&self.warnings)])
    }
}

impl HostEntry {
    /// `on`, `off`, or nothing.
    pub fn power_in_words(&self) -> &'static str {
        self.power.map_or("", |power| if power == Power::On { "on" } else { "off" })
    }

    /// Why it cannot be chosen, and whatever else someone should know of it.
    pub fn note(&self) -> String {
        let maintenance = self.maintenance.as_ref().map(|why| detailed("in maintenance", why));
        let error = self.error.as_ref().map(|error| detailed("in error", error));
        let others = [maintenance, error, self.protected.then(|| "protected".to_owned())];
        let others = others.into_iter().filter(|it| *it != self.reason);
        [self.reason.clone()].into_iter().chain(others).flatten().collect::<Vec<_>>().join("; ")
    }

    fn hardware(&self) -> String {
        let counted =
            |count: String, what| format!("{count} {what}{}", if count == "1" { "" } else { "s" });
        let parts = [
            self.cpus.map(|it| counted(it.to_string(), "CPU")),
            self.memory.clone(),
            self.disks.map(|it| counted(it.to_string(), "disk")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    fn lines(&self, look: Look) -> Vec<String> {
        let (style, verdict) = match (self.availability, &self.machine) {
            (_, Some(machine)) => (PLAIN, format!("belongs to machine {machine}")),
            (Availability::Free, _) => (GOOD, "is free".into()),
            (Availability::Reserved, _) => (SLOW, "is reserved".into()),
            (Availability::Claimed | Availability::Unavailable, _) => {
                (SLOW, "cannot be chosen".into())
            }
        };
        let name = look.paint(BOLD, &tame(&format!("{}/{}", self.namespace, self.name)));
        let text = |it: &Option<String>| it.clone().unwrap_or_default();
        let facts = [
            ("Note", self.note()),
            ("State", text(&self.state)),
            ("Power", self.power_in_words().into()),
            ("Rack", text(&self.rack)),
            ("Hardware", self.hardware()),
            ("BMC", text(&self.bmc)),
            ("Tenant", text(&self.tenant)),
            ("Cluster", text(&self.cluster)),
            ("Address", self.addresses.join(", ")),
        ];
        let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
        let facts = facts.map(|(title, value)| {
            format!("  {} {}", look.paint(DIM, &format!("{title:9}")), tame(&value))
        });
        [format!("Host {name} {}", look.paint(style.bold(), &tame(&verdict)))]
            .into_iter()
            .chain(facts)
            .collect()
    }
}

impl Report {
    /// The report, without a final line break.
    pub fn text(&self, look: Look, now: Timestamp) -> String {
        let Lookup { address, uses, host, machine, warnings } = match self {
            Self::Machine(machine) => return machine.text(look, now),
            Self::Other(lookup) => &**lookup,
        };
        let uses = uses.iter().map(|it| {
            format!(
                "  {}",
                tame(&format!("{} {}/{}: {}", it.kind, it.namespace, it.name, it.message))
            )
        });
        let title = address.map(|ip| format!("Address {}", look.paint(BOLD, &ip.to_string())));
        paragraphs([
            title.into_iter().chain(uses).collect(),
            host.as_ref().map(|it| it.lines(look)).unwrap_or_default(),
            // A machine's report ends with the same warnings.
            machine.as_ref().map_or_else(|| look.warnings(warnings), |it| vec![it.text(look, now)]),
        ])
    }
}
