//! The options of Linux's bonding driver: their values, their modes, and how far cloud-init takes them.

use crate::address::Family;

pub(super) const MODES: [&str; 7] = [RR, BACKUP, XOR, BROADCAST, LACP, TLB, ALB];
pub(super) const HASH_POLICIES: [&str; 6] =
    ["layer2", "layer2+3", "layer3+4", "encap2+3", "encap3+4", "vlan+srcmac"];
/// The other modes have the kernel watch their links by MII unless told otherwise.
pub(super) const ARP_MODES: &[&str] = &[RR, BACKUP, XOR, BROADCAST];

const RR: &str = "balance-rr";
const BACKUP: &str = "active-backup";
const XOR: &str = "balance-xor";
const BROADCAST: &str = "broadcast";
const LACP: &str = "802.3ad";
const TLB: &str = "balance-tlb";
const ALB: &str = "balance-alb";
const MOST: i64 = i32::MAX as i64;

pub(super) struct BondOption {
    /// The kernel's name.
    pub(super) name: &'static str,
    /// Its other names, such as netplan's, with `_` for `-`.
    pub(super) aliases: &'static [&'static str],
    pub(super) form: Form,
    /// The modes in which the kernel lets it be set.
    pub(super) modes: &'static [&'static str],
    pub(super) netplan: Netplan,
}

#[derive(Clone, Copy)]
pub(super) enum Form {
    Number(i64, i64),
    Milliseconds,
    /// One of these, or its place among them.
    Word(&'static [&'static str]),
    Switch,
    Member,
    Addresses(Family),
    Mac,
    /// Passed on unread.
    Any,
}

/// What comes of the option where cloud-init writes netplan.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Netplan {
    Takes,
    /// cloud-init leaves it out up to 25.1, and passes it on in 26.2.
    TakesLately,
    Lacks,
    /// cloud-init misspells it.
    Rejects,
}

const fn option(name: &'static str, form: Form, netplan: Netplan) -> BondOption {
    BondOption { name, aliases: &[], form, modes: &MODES, netplan }
}

impl BondOption {
    const fn or(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn only_in(self, modes: &'static [&'static str]) -> Self {
        Self { modes, ..self }
    }
}

pub(super) static OPTIONS: [BondOption; 31] = {
    use Form::{Addresses, Any, Mac, Member, Milliseconds, Number, Switch, Word};
    use Netplan::{Lacks, Rejects, Takes, TakesLately};
    const CHECKS: &[&str] =
        &["none", "active", "backup", "all", "filter", "filter_active", "filter_backup"];
    [
        option("active_slave", Member, Lacks).only_in(&[BACKUP, TLB, ALB]),
        option("ad_actor_sys_prio", Number(1, 65535), Lacks).only_in(&[LACP]),
        option("ad_actor_system", Mac, Lacks).only_in(&[LACP]),
        option("ad_select", Word(&["stable", "bandwidth", "count"]), Takes),
        option("ad_user_port_key", Number(0, 1023), Lacks).only_in(&[LACP]),
        option("all_slaves_active", Switch, TakesLately).or(&["all_members_active"]),
        option("arp_all_targets", Word(&["any", "all"]), TakesLately),
        option("arp_interval", Milliseconds, Takes).only_in(ARP_MODES),
        option("arp_ip_target", Addresses(Family::V4), Rejects),
        option("arp_missed_max", Number(1, 255), Lacks).only_in(ARP_MODES),
        option("arp_validate", Word(CHECKS), Takes).only_in(ARP_MODES),
        option("broadcast_neighbor", Switch, Lacks).only_in(&[LACP]),
        option("coupled_control", Switch, Lacks).only_in(&[LACP]),
        option("downdelay", Milliseconds, Takes).or(&["down_delay"]),
        option("fail_over_mac", Word(&["none", "active", "follow"]), Takes)
            .or(&["fail_over_mac_policy"]),
        option("lacp_active", Switch, Lacks).only_in(&[LACP]),
        option("lacp_rate", Word(&["slow", "fast"]), Takes).only_in(&[LACP]),
        option("lp_interval", Number(1, MOST), TakesLately).or(&["learn_packet_interval"]),
        option("miimon", Milliseconds, Takes).or(&["mii_monitor_interval"]),
        option("min_links", Number(0, MOST), Takes),
        option("ns_ip6_target", Addresses(Family::V6), Lacks),
        option("num_grat_arp", Number(0, 255), Takes).or(&["gratuitous_arp", "num_unsol_na"]),
        option("packets_per_slave", Number(0, 65535), TakesLately)
            .or(&["packets_per_member"])
            .only_in(&[RR]),
        option("peer_notif_delay", Number(0, 300_000), Lacks),
        option("primary", Member, Takes).only_in(&[BACKUP, TLB, ALB]),
        option("primary_reselect", Word(&["always", "better", "failure"]), Takes)
            .or(&["primary_reselect_policy"]),
        option("queue_id", Any, Lacks),
        option("resend_igmp", Number(0, 255), Lacks),
        option("tlb_dynamic_lb", Switch, Lacks).only_in(&[TLB, ALB]),
        option("updelay", Milliseconds, Takes).or(&["up_delay"]),
        option("use_carrier", Switch, Lacks),
    ]
};
