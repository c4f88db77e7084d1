//! Which of NetBox's addresses a pool stands for.

use ferrule_proto::ipam::v1::{InvalidPool, Pool, PoolRange};
use ipnet::IpNet;

use crate::{
    netbox::{self, NetBox, Vrf},
    parameters::{Parameters, Parent, invalid},
    policy::{self, Grant},
    span::Span,
};

/// A pool whose place in NetBox is known, and allowed.
#[derive(Clone, Debug)]
pub struct Scope {
    /// The pool, with ranges that lie within NetBox's objects and all have a prefix length.
    pub pool: Pool,
    pub vrf: Vrf,
    /// Together they cover the ranges.
    pub networks: Vec<IpNet>,
    /// Those of the objects that the ranges lie within.
    pub parents: Vec<IpNet>,
}

/// Why a call has no ordinary answer.
#[derive(Debug)]
pub enum Fault {
    Pool(InvalidPool),
    NetBox(netbox::Error),
}

impl From<InvalidPool> for Fault {
    fn from(invalid: InvalidPool) -> Self {
        Self::Pool(invalid)
    }
}

impl From<netbox::Error> for Fault {
    fn from(error: netbox::Error) -> Self {
        Self::NetBox(error)
    }
}

/// One range that a pool asks for.
struct Wish {
    /// The field to blame.
    field: String,
    range: PoolRange,
    span: Span,
    /// The part that must be in NetBox. It is less for a range with no end, which stops where
    /// its prefix does.
    needed: Span,
}

impl Wish {
    fn fault(&self, message: String) -> InvalidPool {
        InvalidPool { field: self.field.clone(), message }
    }
}

impl Scope {
    /// Looks up a pool whose own text is valid.
    pub async fn resolve(netbox: &NetBox, grants: &[Grant], pool: &Pool) -> Result<Self, Fault> {
        let Parameters { parent, vrf: vrf_name } = Parameters::parse(&pool.provider_parameters)?;
        let permit = |wish: &Wish, span| {
            if policy::allows(grants, &pool.namespace, vrf_name.as_deref(), span) {
                return Ok(());
            }
            let table = vrf_name.as_ref().map_or("the global table".into(), |v| format!("VRF {v}"));
            Err(wish.fault(format!("namespace {} may not use {span} in {table}", pool.namespace)))
        };
        let wishes = wishes(pool, parent)?;
        // Before any look-up, so that a refusal tells nothing of what NetBox holds.
        wishes.iter().try_for_each(|wish| permit(wish, wish.needed))?;

        let vrf = find_vrf(netbox, vrf_name.as_deref()).await?;
        let named = match parent {
            Some(parent) => Some(find_parent(netbox, vrf, parent).await?),
            None => None,
        };
        let (mut ranges, mut networks, mut parents) = (Vec::new(), Vec::new(), Vec::new());
        for wish in wishes {
            let (outer, length) = match named {
                Some(named) => named,
                None => find_prefix_around(netbox, vrf, &wish).await?,
            };
            let span = wish.span.within(outer).unwrap_or(wish.needed);
            permit(&wish, span)?;
            let mut range = wish.range;
            (range.start, range.end) = (span.first().to_string(), span.last().to_string());
            if range.prefix == 0 && pool.prefix == 0 && range.subnet.is_empty() {
                range.prefix = length.into();
            }
            ranges.push(range);
            networks.push(span.network());
            if !parents.contains(&outer.network()) {
                parents.push(outer.network());
            }
        }
        let pool = Pool { ranges, ..pool.clone() };
        // Only now can the pool's prefix length be held against the family of its addresses.
        match ferrule_ipam::faults(&pool).into_iter().next() {
            Some(fault) => Err(fault.into()),
            None => Ok(Self { pool, vrf, networks: IpNet::aggregate(&networks), parents }),
        }
    }
}

/// The pool's ranges, cut to the parent if it names one; or else all of the parent.
fn wishes(pool: &Pool, parent: Option<Parent>) -> Result<Vec<Wish>, InvalidPool> {
    if let (Some(parent), []) = (parent, pool.ranges.as_slice()) {
        let (field, span) = (invalid(parent.parameter(), "").field, parent.span());
        return Ok(vec![Wish { field, range: PoolRange::default(), span, needed: span }]);
    }
    let wishes = pool.ranges.iter().enumerate().filter_map(|(index, range)| {
        let span = Span::of(range)?;
        let span = parent.map_or(Some(span), |parent| span.within(parent.span()))?;
        let endless = parent.is_none() && range.end.is_empty() && range.subnet.is_empty();
        let needed = if endless { span.first().into() } else { span };
        Some(Wish { field: format!("ranges[{index}]"), range: range.clone(), span, needed })
    });
    let wishes: Vec<_> = wishes.collect();
    match parent {
        _ if !wishes.is_empty() => Ok(wishes),
        Some(parent) => Err(invalid(parent.parameter(), "has no address of the pool's ranges")),
        None => Err(invalid("prefix", "is required, unless the pool has ranges or names a range")),
    }
}

async fn find_vrf(netbox: &NetBox, name: Option<&str>) -> Result<Vrf, Fault> {
    let Some(name) = name else { return Ok(Vrf::Global) };
    match netbox.vrfs_named(name).await?.as_slice() {
        [only] => Ok(*only),
        [] => Err(invalid("vrf", "NetBox has no VRF of this name").into()),
        _ => Err(invalid("vrf", "NetBox has several VRFs of this name").into()),
    }
}

/// The parent's addresses and prefix length.
async fn find_parent(netbox: &NetBox, vrf: Vrf, parent: Parent) -> Result<(Span, u8), Fault> {
    let (length, missing) = match parent {
        Parent::Prefix(network) => (
            netbox
                .prefixes_around(vrf, network)
                .await?
                .contains(&network)
                .then(|| network.prefix_len()),
            "NetBox has no such prefix in the pool's VRF, or it is a container",
        ),
        Parent::Range(span) => {
            (netbox.range_length(vrf, span).await?, "NetBox has no such IP range in the pool's VRF")
        }
    };
    Ok((parent.span(), length.ok_or_else(|| invalid(parent.parameter(), missing))?))
}

/// The addresses and length of the smallest prefix that holds a range.
async fn find_prefix_around(netbox: &NetBox, vrf: Vrf, wish: &Wish) -> Result<(Span, u8), Fault> {
    let prefixes = netbox.prefixes_around(vrf, wish.needed.network()).await?;
    let smallest = prefixes.into_iter().max_by_key(IpNet::prefix_len).ok_or_else(|| {
        wish.fault("NetBox has no prefix around it in the pool's VRF, but for containers".into())
    })?;
    Ok((smallest.into(), smallest.prefix_len()))
}
