//! A bond's parameters, checked and spelled as the kernel and cloud-init take them.

use std::{borrow::Cow, collections::BTreeMap};

use ferrule_proto::renderer::v1::{Bond, BondParameter, Value, value::Kind};

use super::bond_options::{ARP_MODES, BondOption, Form, HASH_POLICIES, MODES, Netplan, OPTIONS};
use crate::{
    address::parse_mac,
    finding::{Findings, Path, shown},
    yaml::Node,
};

/// Names that would overwrite a field of the bond itself, and that field.
const TAKEN: [(&str, &str); 4] = [
    ("mode", "bondMode"),
    ("links", "bondLinks"),
    ("xmit_hash_policy", "bondXmitHashPolicy"),
    ("transmit_hash_policy", "bondXmitHashPolicy"),
];

/// What the kernel itself takes in the modes that need the MII monitor.
const DEFAULT_MIIMON: i64 = 100;

/// By the kernel's name, or as written if the kernel has no such option.
pub(super) struct Parameters<'a>(BTreeMap<&'a str, Parameter<'a>>);

struct Parameter<'a> {
    at: Path,
    value: Node<'a>,
    /// Neither zero nor the first of its words.
    is_on: bool,
}

impl<'a> Parameters<'a> {
    pub(super) fn read(at: &Path, bond: &'a Bond, found: &mut Findings) -> Self {
        for (field, value, words) in [
            ("bondMode", Some(&bond.mode), &MODES[..]),
            (
                "bondXmitHashPolicy",
                Some(&bond.xmit_hash_policy).filter(|it| !it.is_empty()),
                &HASH_POLICIES,
            ),
        ] {
            if value.is_some_and(|value| !words.contains(&value.as_str())) {
                found.unworkable(at.field(field).says(one_of(words)));
            }
        }
        let mut parameters = Self(BTreeMap::new());
        for (at, parameter) in at.each("parameters", &bond.parameters) {
            parameters.add(at, parameter, bond, found);
        }
        parameters.settle_monitor(&bond.mode, found);
        parameters
    }

    fn add(&mut self, at: Path, given: &'a BondParameter, bond: &Bond, found: &mut Findings) {
        let name = given.name.replace('-', "_");
        if let Some((_, field)) = TAKEN.iter().find(|(taken, _)| *taken == name) {
            let id = shown(bond.link.as_ref().map_or("", |link| &link.id));
            let fault = at.says(format_args!(
                "illegal params \"{}\" into bond params blob into link id={id}; use {field}",
                given.name
            ));
            if ["mode", "links", "xmit_hash_policy"].contains(&given.name.as_str()) {
                return found.fault(fault);
            }
            return found.unworkable(fault);
        }
        let Some(value) = given.value.as_ref().map_or(Some(Node::Null), node) else {
            let why = "is nested too deeply, or holds a number that is not finite";
            return found.fault(at.field("value").says(why));
        };
        let mut parameter = Parameter { at, value, is_on: true };
        let is_it = |option: &&BondOption| option.name == name || option.aliases.contains(&&*name);
        let Some(option) = OPTIONS.iter().find(is_it) else {
            found.unworkable(parameter.at.field("name").says(unknown(&name)));
            self.0.insert(&given.name, parameter);
            return;
        };
        if let Err(expected) = parameter.fit(option) {
            found.unworkable(parameter.at.field("value").says(expected));
        } else if parameter.is_on && !option.modes.contains(&bond.mode.as_str()) {
            found.unworkable(parameter.at.says(format_args!(
                "the kernel takes {} only in mode {}, not {}; remove it",
                option.name,
                option.modes.join(" or "),
                shown(&bond.mode)
            )));
        } else if let Some(loss) = parameter.loss_under_netplan(option) {
            found.warn(parameter.at.says(loss));
        }
        if let Some(other) = self.0.get(option.name)
            && word(&other.value) != word(&parameter.value)
        {
            let why = format_args!("{} sets {} too; remove either", other.at, option.name);
            found.unworkable(parameter.at.says(why));
        }
        self.0.insert(option.name, parameter);
    }

    /// The kernel watches links by MII or by ARP, never both, and takes delays only with MII.
    fn settle_monitor(&mut self, mode: &str, found: &mut Findings) {
        let first_on = |names: [&str; 2]| {
            let mut set = names.into_iter().filter_map(|name| self.0.get_key_value(name));
            set.find(|(_, it)| it.is_on).map(|(name, it)| (*name, it.at.clone()))
        };
        let (arp, delay) =
            (first_on(["arp_interval", "arp_validate"]), first_on(["updelay", "downdelay"]));
        match (self.0.get("miimon").map(|miimon| miimon.is_on), arp, delay) {
            (Some(true), Some((name, at)), _) => found.unworkable(
                at.says(format_args!("the kernel takes {name} or miimon, not both; remove either")),
            ),
            (Some(false), _, Some((name, at))) | (None, Some(_), Some((name, at))) => found
                .unworkable(
                    at.says(format_args!("the kernel takes {name} only with miimon; remove it")),
                ),
            (None, None, Some((_, at))) if ARP_MODES.contains(&mode) => {
                let value = Node::Integer(DEFAULT_MIIMON);
                self.0.insert("miimon", Parameter { at, value, is_on: true });
            }
            _ => {}
        }
    }

    pub(super) fn sets_all_of(&self, other: &Self) -> bool {
        other.0.keys().all(|name| self.0.contains_key(name))
    }

    /// The options that name a member: each with its field and that name.
    pub(super) fn naming_members(&self) -> Vec<(&'static str, Path, String)> {
        let options = OPTIONS.iter().filter(|option| matches!(option.form, Form::Member));
        let named = options.filter_map(|option| {
            let Parameter { at, value, .. } = self.0.get(option.name)?;
            Some((option.name, at.field("value"), word(value).filter(|it| !it.is_empty())?))
        });
        named.collect()
    }

    pub(super) fn replace(&mut self, option: &str, text: String) {
        if let Some(parameter) = self.0.get_mut(option) {
            parameter.value = Node::text(text);
        }
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = (Cow<'a, str>, Node<'a>)> {
        // cloud-init passes this one to netplan only under netplan's name.
        let again = self.0.get("lp_interval").map(|it| (&"learn_packet_interval", it));
        let all = self.0.iter().chain(again);
        all.map(|(name, it)| (format!("bond_{name}").into(), it.value.clone()))
    }
}

impl Parameter<'_> {
    /// Checks the value, and respells it where netplan takes only one of the kernel's spellings.
    fn fit(&mut self, option: &BondOption) -> Result<(), String> {
        let text = word(&self.value).unwrap_or_default();
        let within = |text: &str, least, most| {
            let number = text.parse::<i64>().ok().filter(|it| (least..=most).contains(it));
            number.ok_or_else(|| format!("must be a whole number from {least} to {most}"))
        };
        let place = |words: &[&str]| {
            let by_number = text.parse().ok().filter(|&place| place < words.len());
            words.iter().position(|word| *word == text).or(by_number)
        };
        self.is_on = match option.form {
            Form::Number(least, most) => within(&text, least, most)? != 0,
            // netplan takes a unit too.
            Form::Milliseconds => {
                let number = text.strip_suffix("ms").or(text.strip_suffix('s')).unwrap_or(&text);
                within(number, 0, i32::MAX.into())? != 0
            }
            Form::Word(words) => {
                let place = place(words).ok_or_else(|| one_of(words))?;
                self.value = Node::text(words[place]);
                place != 0
            }
            Form::Switch => {
                let spellings = [["false", "true"], ["off", "on"], ["no", "yes"]];
                let place = spellings.iter().find_map(|words| place(words));
                let is_on = place.ok_or("must be true, false, 1 or 0")? != 0;
                if option.netplan != Netplan::Lacks {
                    self.value = Node::Bool(is_on);
                }
                is_on
            }
            Form::Member if word(&self.value).is_none() => {
                return Err("must be the id of a member".to_owned());
            }
            Form::Member => !text.is_empty(),
            Form::Addresses(family) => {
                let texts = match &self.value {
                    Node::List(items) => {
                        items.iter().map(|it| word(it).unwrap_or_default()).collect()
                    }
                    _ => vec![text.replace(", ", ",")],
                };
                let mut addresses = texts.iter().flat_map(|text| text.split([',', ' ']));
                addresses.try_for_each(|it| family.parse(it).map(drop)).map(|()| true)?
            }
            Form::Mac => parse_mac(&text).map(|_| true)?,
            Form::Any => true,
        };
        Ok(())
    }

    fn loss_under_netplan(&self, option: &BondOption) -> Option<String> {
        let name = option.name;
        // systemd-networkd, which netplan drives, knows none of arp_validate's filters.
        let is_filter = word(&self.value).is_some_and(|it| it.starts_with("filter"));
        Some(match option.netplan {
            Netplan::Takes if !(name == "arp_validate" && is_filter) => return None,
            Netplan::Takes => format!("under netplan, systemd-networkd ignores this {name}"),
            Netplan::TakesLately => {
                format!("cloud-init up to 25.1 does not pass {name} on to netplan")
            }
            Netplan::Lacks => {
                format!(
                    "cloud-init does not pass {name} on to netplan, only to eni or NetworkManager"
                )
            }
            Netplan::Rejects => format!(
                "cloud-init writes {name} so that netplan rejects the whole configuration; \
                 it works only with eni, sysconfig or NetworkManager"
            ),
        })
    }
}

fn one_of(words: &[&str]) -> String {
    format!("must be one of {}", words.join(", "))
}

fn unknown(name: &str) -> String {
    let name = shown(name);
    let names = OPTIONS.iter().map(|option| option.name);
    let bare = name.strip_prefix("bond_").unwrap_or(&name).to_lowercase();
    let distances = names.map(|known| (strsim::damerau_levenshtein(&bare, known), known));
    let remedy = match distances.min() {
        Some((0..=2, near)) => format!("did you mean {near}?"),
        _ => "remove it".to_owned(),
    };
    format!("Linux's bonding driver has no option {name}; {remedy}")
}

/// A single value, as the kernel would read it.
fn word(value: &Node<'_>) -> Option<String> {
    match value {
        Node::Bool(value) => Some(value.to_string()),
        Node::Integer(value) => Some(value.to_string()),
        Node::Real(value) => Some(value.to_string()),
        Node::Text(text) => Some(text.to_string()),
        Node::Null | Node::List(_) | Node::Map(_) => None,
    }
}

fn node(value: &Value) -> Option<Node<'_>> {
    Some(match value.kind.as_ref()? {
        Kind::Null(_) => Node::Null,
        Kind::Boolean(value) => Node::Bool(*value),
        Kind::Integer(value) => Node::Integer(*value),
        Kind::Real(value) => value.is_finite().then_some(Node::Real(*value))?,
        Kind::Text(text) => Node::text(text),
        Kind::List(list) => Node::List(list.values.iter().map(node).collect::<Option<_>>()?),
        Kind::Map(map) => {
            let entries = map.entries.iter().map(|(key, value)| Some((key.into(), node(value)?)));
            Node::Map(entries.collect::<Option<_>>()?)
        }
    })
}
