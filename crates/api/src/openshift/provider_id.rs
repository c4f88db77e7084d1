//! A Machine's `spec.providerID`: `baremetalhost:///<namespace>/<host>/<host's UID>`.

use std::fmt;

use crate::bmo::BareMetalHost;

/// The host that a Machine or a Node runs on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProviderId<'a> {
    /// Its namespace.
    pub namespace: &'a str,
    /// Its name.
    pub name: &'a str,
    /// Its UID. Early versions of OpenShift left this out.
    pub uid: Option<&'a str>,
}

impl<'a> ProviderId<'a> {
    /// What each begins with.
    pub const SCHEME: &'static str = "baremetalhost:///";

    /// `None` for a text of any other form.
    pub fn parse(text: &'a str) -> Option<Self> {
        let parts: Vec<_> = text.strip_prefix(Self::SCHEME)?.split('/').collect();
        match parts[..] {
            _ if parts.contains(&"") => None,
            [namespace, name] => Some(Self { namespace, name, uid: None }),
            [namespace, name, uid] => Some(Self { namespace, name, uid: Some(uid) }),
            _ => None,
        }
    }

    /// That of a Machine on this host.
    pub fn of(BareMetalHost { metadata, .. }: &'a BareMetalHost) -> Self {
        Self {
            namespace: metadata.namespace.as_deref().unwrap_or_default(),
            name: metadata.name.as_deref().unwrap_or_default(),
            uid: metadata.uid.as_deref(),
        }
    }
}

impl fmt::Display for ProviderId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}/{}", Self::SCHEME, self.namespace, self.name)?;
        self.uid.iter().try_for_each(|uid| write!(f, "/{uid}"))
    }
}

#[test]
fn both_forms_are_read_and_no_other() {
    for (text, uid) in [("baremetalhost:///ns/h/u", Some("u")), ("baremetalhost:///ns/h", None)] {
        let id = ProviderId { namespace: "ns", name: "h", uid };
        assert_eq!((ProviderId::parse(text), &*id.to_string()), (Some(id), text));
    }
    for rest in ["", "h", "ns/", "ns/h/", "ns/h/u/x"] {
        assert_eq!(ProviderId::parse(&format!("baremetalhost:///{rest}")), None, "{rest}");
    }
    assert_eq!(ProviderId::parse("metal3://ns/h/m"), None);
}
