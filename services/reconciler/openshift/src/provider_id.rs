//! A Machine's `spec.providerID`: `baremetalhost:///<namespace>/<host>/<host's UID>`.

use ferrule_api::bmo::BareMetalHost;
use ferrule_controller::{Key, Meta};

pub const SCHEME: &str = "baremetalhost:///";

#[derive(Debug, PartialEq)]
pub struct ProviderId<'a> {
    pub host: Key,
    /// Early versions of OpenShift left this out.
    pub uid: Option<&'a str>,
}

impl<'a> ProviderId<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let parts: Vec<_> = text.strip_prefix(SCHEME)?.split('/').collect();
        let (namespace, name, uid) = match parts[..] {
            _ if parts.contains(&"") => return None,
            [namespace, name] => (namespace, name, None),
            [namespace, name, uid] => (namespace, name, Some(uid)),
            _ => return None,
        };
        Some(Self { host: Key::new(namespace, name), uid })
    }
}

pub fn of(host: &BareMetalHost) -> String {
    format!("{SCHEME}{}/{}", host.key(), host.uid())
}

#[test]
fn both_forms_are_read_and_no_other() {
    let id = |uid| Some(ProviderId { host: Key::new("ns", "h"), uid });
    assert_eq!(ProviderId::parse("baremetalhost:///ns/h/u"), id(Some("u")));
    assert_eq!(ProviderId::parse("baremetalhost:///ns/h"), id(None));
    for rest in ["", "h", "ns/", "ns/h/", "ns/h/u/x"] {
        assert_eq!(ProviderId::parse(&format!("{SCHEME}{rest}")), None, "{rest}");
    }
    assert_eq!(ProviderId::parse("metal3://ns/h/m"), None);
}
