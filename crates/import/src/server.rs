//! Checks a row, and gives each value its one spelling.

use std::collections::BTreeMap;

use ferrule_api::names::{is_dns_subdomain, label_value};

use crate::{Options, bmc::Bmc, mac, row::Row};

/// The hints that the `disk` column takes as `HINT=VALUE`.
const HINTS: [&str; 6] = ["deviceName", "wwn", "serialNumber", "hctl", "model", "vendor"];
const NO_LABEL_VALUE: &str = "a label's value has at most 63 letters, digits and inner -, _ or .";

pub struct Server<'a> {
    pub place: &'a str,
    pub name: String,
    pub bmc: Bmc,
    pub mac: Option<String>,
    pub credentials: Credentials<'a>,
    pub labels: BTreeMap<&'a str, String>,
    /// A field of `rootDeviceHints`, and its value.
    pub disk: Option<(&'static str, String)>,
}

pub enum Credentials<'a> {
    /// They are in this Secret already.
    Existing(&'a str),
    New {
        username: &'a str,
        password: &'a str,
    },
}

impl<'a> Server<'a> {
    /// Each fault starts with its column.
    pub fn read(row: &'a Row, options: &'a Options) -> Result<Self, Vec<String>> {
        let mut faults = Faults::default();
        let name = faults.check("name", given(&row.name).ok_or("it is empty").and_then(name));
        let bmc = faults.check("bmc", given(&row.bmc).ok_or("it is empty").and_then(Bmc::parse));
        let mac = faults.check(
            "mac",
            match given(&row.mac) {
                None if bmc.as_ref().is_none_or(Bmc::has_virtual_media) => Ok(None),
                None => Err("it is empty, and only a host with virtual media can do without"),
                Some(text) => mac::parse(text).map(Some),
            },
        );
        let credentials = credentials(row, options);
        let credentials = credentials.map_err(|fault| faults.0.push(fault.to_owned())).ok();
        let disk = faults.check("disk", given(&row.disk).map(disk).transpose());

        // A rack's name is often of several words.
        let rack = row.rack.split_whitespace().collect::<Vec<_>>().join("-");
        let rack = given(&rack).map(|_| ("rack".to_owned(), &*options.rack_label, rack.clone()));
        let others =
            row.labels.iter().map(|(key, value)| (format!("label:{key}"), &**key, value.clone()));
        let mut labels = BTreeMap::new();
        for (column, key, value) in rack.into_iter().chain(others) {
            let is_valid = label_value(&value) == value;
            let is_contradicted = labels.insert(key, value.clone()).is_some_and(|old| old != value);
            faults.check(&column, if is_valid { Ok(()) } else { Err(NO_LABEL_VALUE) });
            faults.check(
                &column,
                if is_contradicted { Err("it differs from the rack") } else { Ok(()) },
            );
        }
        match (name, bmc, mac, credentials, disk) {
            (Some(name), Some(bmc), Some(mac), Some(credentials), Some(disk))
                if faults.0.is_empty() =>
            {
                Ok(Self { place: &row.place, name, bmc, mac, credentials, labels, disk })
            }
            _ => Err(faults.0),
        }
    }
}

#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn check<T>(&mut self, column: &str, result: Result<T, &str>) -> Option<T> {
        result.map_err(|fault| self.0.push(format!("{column}: {fault}"))).ok()
    }
}

fn given(cell: &str) -> Option<&str> {
    Some(cell).filter(|it| !it.is_empty())
}

/// The name of the Secret that is made for a host.
pub fn secret_name(host: &str) -> String {
    format!("{host}-bmc")
}

fn name(text: &str) -> Result<String, &'static str> {
    let name = text.to_ascii_lowercase();
    if is_dns_subdomain(&name) && is_dns_subdomain(&secret_name(&name)) {
        Ok(name)
    } else {
        Err("a name has at most 249 letters, digits and inner - or .")
    }
}

/// Whether Kubernetes takes this as a label's key.
pub fn is_label_key(key: &str) -> bool {
    let (prefix, name) =
        key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && label_value(name) == name
}

fn credentials<'a>(row: &'a Row, options: &'a Options) -> Result<Credentials<'a>, &'static str> {
    let username = given(&row.username).or(options.username.as_deref());
    let password = given(&row.password).or(options.password.as_deref());
    let secret = given(&row.secret).or(options.secret.as_deref().filter(|_| password.is_none()));
    match (secret, username, password) {
        (Some(_), ..) if !row.password.is_empty() => Err("secret: give it or a password, not both"),
        (Some(name), ..) if is_dns_subdomain(name) => Ok(Credentials::Existing(name)),
        (Some(_), ..) => Err("secret: it is not the name of a Secret"),
        (_, _, None) => {
            Err("password: it is empty; give it or secret, or the flag --password-file or --secret")
        }
        (_, None, _) => Err("username: it is empty; give it, or the flag --username"),
        (_, Some(username), Some(password))
            if [username, password].concat().contains(char::is_control) =>
        {
            Err("password: it or the username has a line break or a control character")
        }
        (_, Some(username), Some(password)) => Ok(Credentials::New { username, password }),
    }
}

fn disk(text: &str) -> Result<(&'static str, String), &'static str> {
    const FORMS: &str = "give a device in /dev/ or /dev/disk/by-path/, or wwn=, serialNumber=, hctl=, model= or vendor= and a value";
    let lower = text.to_ascii_lowercase();
    let (hint, value) = match text.split_once('=') {
        Some((hint, value)) => {
            let hint = HINTS.into_iter().find(|it| it.eq_ignore_ascii_case(hint.trim()));
            (hint.ok_or(FORMS)?, value.trim().to_owned())
        }
        None if ["0x", "eui."].iter().any(|start| lower.starts_with(start)) => ("wwn", lower),
        None if ["sd", "vd", "nvme"].iter().any(|start| lower.starts_with(start)) => {
            ("deviceName", format!("/dev/{lower}"))
        }
        None if lower.starts_with("/dev/disk/") => ("deviceName", text.to_owned()),
        None => ("deviceName", lower),
    };
    let is_valid = !value.is_empty()
        && value.bytes().all(|it| it.is_ascii_graphic() || it == b' ' && hint != "deviceName")
        && (hint != "deviceName" || ferrule_admission::is_device_name(&value));
    if is_valid { Ok((hint, value)) } else { Err(FORMS) }
}
