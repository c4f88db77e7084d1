//! From the name that someone typed to one machine or host, or to what they may have meant.

use std::{collections::BTreeSet, fmt, net::IpAddr};

use ferrule_api::{bmo::BareMetalHost, capi::Machine, openshift, v1beta2::Metal3Machine};

use crate::{
    chain::{Chain, OpenShiftChain, Query, is_name},
    objects::{Kind, Meta, Objects},
};

const KINDS: [Kind; 3] = [Kind::Machine, Kind::Metal3Machine, Kind::Host];
/// How many names an error lists.
const SHOWN: usize = 5;

/// `[NAMESPACE/][KIND/]NAME`, where the kind is `machine`, `metal3machine` or `host`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    namespace: Option<String>,
    kind: Option<Kind>,
    text: String,
}

/// Why a name does not stand for one machine.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each variant and field is")]
pub enum FindError {
    #[error("{0:?} is not of the form [NAMESPACE/][machine/|metal3machine/|host/]NAME")]
    Malformed(String),
    #[error("the name is in namespace {0}, but --namespace is {1}")]
    TwoNamespaces(String, String),
    #[error("there is no {name}{}", advice(.alike))]
    Unknown { name: Name, alike: Vec<String> },
    #[error("{name} could be {}", either(.matches))]
    Ambiguous { name: String, matches: Vec<String> },
    #[error("no pool, cluster, machine or host has {address}{}", .doubts.iter().flat_map(|it| ["; but ", it.as_str()]).collect::<String>())]
    Unused { address: IpAddr, doubts: Vec<String> },
    #[error("Machine {name} is another provider's: its infrastructure is of the kind {kind:?}")]
    Foreign { name: String, kind: String },
    #[error("{object} cannot be parsed: {problem}")]
    Unreadable { object: String, problem: String },
}

impl Name {
    /// Reads what was typed. Without a namespace in either argument, all are searched.
    pub fn parse(typed: &str, namespace: Option<&str>) -> Result<Self, FindError> {
        let (own, kind, text) = match typed.split('/').collect::<Vec<_>>()[..] {
            [text] => (None, None, text),
            [first, text] if kind(first).is_some() => (None, kind(first), text),
            [namespace, text] => (Some(namespace), None, text),
            [namespace, second, text] if kind(second).is_some() => {
                (Some(namespace), kind(second), text)
            }
            _ => (None, None, ""),
        };
        if text.is_empty() || own.is_some_and(|it| !is_name(it)) {
            return Err(FindError::Malformed(typed.to_owned()));
        }
        if let Some((own, flag)) = own.zip(namespace).filter(|(own, flag)| own != flag) {
            return Err(FindError::TwoNamespaces(own.to_owned(), flag.to_owned()));
        }
        Ok(Self { namespace: own.or(namespace).map(str::to_owned), kind, text: text.to_owned() })
    }

    /// Like [`Name::parse`], for a command that takes only a host.
    pub fn of_host(typed: &str, namespace: Option<&str>) -> Result<Self, FindError> {
        let name = Self::parse(typed, namespace)?;
        if !name.wants(Kind::Host) {
            return Err(FindError::Malformed(typed.to_owned()));
        }
        Ok(Self { kind: Some(Kind::Host), ..name })
    }

    /// The namespace that is searched, unless all are.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// What to read next. Ask again once that is among `objects`, until nothing new is wanted.
    pub fn queries(&self, objects: &Objects) -> Vec<Query> {
        let named = |kind| Query::named(kind, self.namespace.as_deref(), &self.text);
        let mut queries: Vec<_> = self.kinds(objects).filter_map(named).collect();
        queries.extend(objects.is_openshift.then(|| Query::shared_lease(self.namespace())));
        queries.extend(self.openshift_matches(objects).take(SHOWN).flat_map(|it| it.queries()));
        queries.extend(self.matches(objects).iter().take(SHOWN).flat_map(Chain::queries));
        queries
    }

    /// Whose names to read, if [`Name::find`] says [`FindError::Unknown`], for it to suggest some.
    pub fn searches(&self, objects: &Objects) -> Vec<Query> {
        self.kinds(objects).map(|kind| Query::all(kind, self.namespace.as_deref())).collect()
    }

    fn kinds(&self, objects: &Objects) -> impl Iterator<Item = Kind> + use<> {
        let all: &[_] =
            if objects.is_openshift { &[Kind::OpenShiftMachine, Kind::Host] } else { &KINDS };
        // A machine needs both of its kinds.
        let is_host_alone = self.kind == Some(Kind::Host);
        all.iter().copied().filter(move |kind| *kind == Kind::Host || !is_host_alone)
    }

    fn wants(&self, kind: Kind) -> bool {
        self.kind.is_none_or(|own| own == kind)
    }

    /// The one host that has this name.
    pub fn find_host<'a>(&self, objects: &'a Objects) -> Result<&'a BareMetalHost, FindError> {
        let hosts =
            objects.all::<BareMetalHost>().filter(|it| self.wants(Kind::Host) && self.is(*it));
        match hosts.collect::<Vec<_>>()[..] {
            [] => Err(self.miss(objects)),
            [only] => Ok(only),
            ref several => {
                let matches = several.iter().map(|it| format!("{}/{}", it.namespace(), it.name()));
                Err(FindError::Ambiguous { name: self.text.clone(), matches: matches.collect() })
            }
        }
    }

    /// The one machine that has this name.
    pub fn find<'a>(&self, objects: &'a Objects) -> Result<Chain<'a>, FindError> {
        match &self.matches(objects)[..] {
            [] => Err(self.miss(objects)),
            [only] if only.metal3.is_none() => {
                self.unreadable(objects, only).map_or(Ok(*only), Err)
            }
            [only] => Ok(*only),
            several => {
                let spell = |chain: &Chain| {
                    let is_alone =
                        several.iter().filter(|it| it.namespace == chain.namespace).count() == 1;
                    let kind = match chain.machine_name() {
                        _ if is_alone => "",
                        Some(name) if name == self.text => "machine/",
                        _ => "metal3machine/",
                    };
                    format!("{}/{kind}{}", chain.namespace, self.text)
                };
                let mut matches: Vec<_> = several.iter().map(spell).collect();
                matches.sort();
                Err(FindError::Ambiguous { name: self.text.clone(), matches })
            }
        }
    }

    /// The one of OpenShift's Machines that has this name, if any has.
    pub(crate) fn find_openshift<'a>(
        &self,
        objects: &'a Objects,
    ) -> Result<Option<OpenShiftChain<'a>>, FindError> {
        let mut all: Vec<_> = self.openshift_matches(objects).collect();
        if all.len() < 2 {
            return Ok(all.pop());
        }
        let matches = all.iter().map(|it| format!("{}/{}", it.machine.namespace(), self.text));
        Err(FindError::Ambiguous { name: self.text.clone(), matches: matches.collect() })
    }

    fn openshift_matches<'a>(
        &self,
        objects: &'a Objects,
    ) -> impl Iterator<Item = OpenShiftChain<'a>> {
        OpenShiftChain::all(objects).filter(|it| self.wants(Kind::Machine) && self.is(it.machine))
    }

    fn is(&self, object: &impl Meta) -> bool {
        object.name() == self.text && self.covers(object.namespace())
    }

    fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_deref().is_none_or(|own| own == namespace)
    }

    fn matches<'a>(&self, objects: &'a Objects) -> Vec<Chain<'a>> {
        let wants = |kind| self.wants(kind);
        let machines = objects.all::<Machine>().filter(|it| wants(Kind::Machine) && self.is(*it));
        let metal3 =
            objects.all::<Metal3Machine>().filter(|it| wants(Kind::Metal3Machine) && self.is(*it));
        let mut seen = BTreeSet::new();
        (machines.filter_map(|it| Chain::of_machine(objects, it)))
            .chain(metal3.map(|it| Chain::of_metal3(objects, it)))
            .filter(|chain| seen.insert((chain.namespace, chain.metal3_name())))
            .collect()
    }

    fn unreadable(&self, objects: &Objects, chain: &Chain) -> Option<FindError> {
        let namespace = Some(chain.namespace.to_owned());
        Self { namespace, text: chain.metal3_name()?.to_owned(), ..*self }.parse_error(objects)
    }

    fn parse_error(&self, objects: &Objects) -> Option<FindError> {
        let ((kind, namespace, name), problem) = (objects.unreadable.iter()).find(|(it, _)| {
            self.kinds(objects).any(|kind| kind == it.0) && self.covers(&it.1) && it.2 == self.text
        })?;
        let object = format!("{} {namespace}/{name}", kind.name());
        Some(FindError::Unreadable { object, problem: problem.clone() })
    }

    fn miss(&self, objects: &Objects) -> FindError {
        let name = self.text.clone();
        if let Some(error) = self.parse_error(objects) {
            error
        } else if let Some(machine) = objects.all::<Machine>().find(|it| {
            let reference = &it.spec.infrastructure_ref;
            self.is(*it) && !reference.kind.is_empty() && !reference.is::<Metal3Machine>()
        }) {
            FindError::Foreign { name, kind: machine.spec.infrastructure_ref.kind.clone() }
        } else {
            FindError::Unknown { name: self.clone(), alike: self.alike(objects) }
        }
    }

    /// The nearest names: those that contain this one, as most end in a random suffix, or else
    /// those that are fewest edits away.
    fn alike(&self, objects: &Objects) -> Vec<String> {
        let typed = self.text.to_lowercase();
        let edits = (typed.len() / 3).clamp(1, 3);
        let machines = objects.all::<Machine>().map(|it| (it.namespace(), it.name()));
        let metal3 = objects.all::<Metal3Machine>().map(|it| (it.namespace(), it.name()));
        let hosts = objects.all::<BareMetalHost>().map(|it| (it.namespace(), it.name()));
        let theirs = objects.all::<openshift::Machine>().map(|it| (it.namespace(), it.name()));
        let score = |name: &str| match name {
            _ if name == self.text => None,
            _ if name == typed => Some(0),
            _ if name.contains(&typed) => Some(1),
            _ if name.len().abs_diff(typed.len()) > edits => None,
            _ => {
                Some(strsim::osa_distance(&typed, name)).filter(|it| *it <= edits).map(|it| it + 1)
            }
        };
        let scored: BTreeSet<_> = (machines.chain(metal3).chain(theirs).chain(hosts))
            .filter_map(|(namespace, name)| Some((score(name)?, namespace, name)))
            .collect();
        let best = scored.first().map(|it| it.0);
        let nearest = scored.iter().take_while(|it| Some(it.0) == best);
        nearest.map(|(_, namespace, name)| format!("{namespace}/{name}")).collect()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            None => "machine or host",
            Some(Kind::Host) => "host",
            Some(_) => "machine",
        };
        write!(f, "{what} {:?} in ", self.text)?;
        match &self.namespace {
            Some(namespace) => write!(f, "namespace {namespace}"),
            None => f.write_str("any namespace"),
        }
    }
}

/// Also as `kubectl get -o name` spells it, with the group.
fn kind(text: &str) -> Option<Kind> {
    let word = text.split('.').next()?;
    let short = ["host", "bmh"].contains(&word).then_some(Kind::Host);
    short.or(KINDS.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(word)))
}

fn advice(alike: &[String]) -> String {
    if alike.is_empty() { String::new() } else { format!("; did you mean {}?", either(alike)) }
}

/// "a, b or c".
fn either(names: &[String]) -> String {
    match names {
        _ if names.len() > SHOWN => {
            format!("{} or {} more", names[..SHOWN].join(", "), names.len() - SHOWN)
        }
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => names.concat(),
    }
}
