//! The part of NetBox's REST API that leases need, and in [`devices`] the part that an import reads.
//!
//! NetBox ignores a filter that it does not know, and matches others loosely. So a filter only
//! saves work here: each result is tested again.

pub mod devices;
mod error;
mod http;
mod objects;

use ipnet::IpNet;
use reqwest::Method;
use serde_json::json;

pub use self::{
    error::{Error, SettingsError},
    objects::{Block, Record, Vrf},
};
use self::{
    http::Http,
    objects::{Address, Listed, NamedVrf, Page, Prefix, Range},
};
use crate::{NetBoxArgs, span::Span};

/// The most that NetBox gives by default. It gives fewer if it is set to.
const PAGE_SIZE: &str = "1000";

type Filters = Vec<(String, String)>;

#[derive(Debug)]
pub struct NetBox {
    http: Http,
    /// The custom field for marks.
    field: String,
}

impl NetBox {
    pub async fn new(args: &NetBoxArgs) -> Result<Self, SettingsError> {
        let field = args.lease_field.clone();
        let plain = field.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if field.is_empty() || !plain || field.contains("__") {
            return Err(SettingsError::Field);
        }
        Ok(Self { http: Http::new(&args.connection).await?, field })
    }

    /// NetBox lets VRFs share a name.
    pub async fn vrfs_named(&self, name: &str) -> Result<Vec<Vrf>, Error> {
        let vrfs = self.http.all::<NamedVrf>(&vec![filter("name", name)]).await?;
        Ok(vrfs.into_iter().filter(|vrf| vrf.name == name).map(|vrf| Vrf::Id(vrf.id)).collect())
    }

    /// The prefixes that are or contain `network`, but for containers, which hosts are not on.
    pub async fn prefixes_around(&self, vrf: Vrf, network: IpNet) -> Result<Vec<IpNet>, Error> {
        let filters = vec![filter("vrf_id", vrf), filter("contains", network)];
        let prefixes = self.http.all::<Prefix>(&filters).await?.into_iter();
        let usable = prefixes.filter(|found| found.vrf == vrf && found.status.value != "container");
        Ok(usable.map(|found| found.prefix).filter(|prefix| prefix.contains(&network)).collect())
    }

    /// The prefix length of the IP range that has exactly these addresses.
    pub async fn range_length(&self, vrf: Vrf, span: Span) -> Result<Option<u8>, Error> {
        let filters = vec![filter("vrf_id", vrf), filter("start_address", span.first())];
        let mut ranges = self.http.all::<Range>(&filters).await?.into_iter();
        let found = ranges.find(|range| range.vrf == vrf && range.span() == Some(span));
        Ok(found.map(|range| range.start_address.prefix_len()))
    }

    /// The VRF's IP ranges that are taken, some perhaps twice.
    pub async fn taken_ranges(&self, vrf: Vrf) -> Result<Vec<Block>, Error> {
        // NetBox has no way to ask for any of several filters.
        let having = async |name, value| {
            self.http.all::<Range>(&vec![filter("vrf_id", vrf), filter(name, value)]).await
        };
        let lists = tokio::try_join!(
            having("mark_populated", "true"),
            having("mark_utilized", "true"),
            having("status", "reserved"),
        )?;
        let ranges = <[_; 3]>::from(lists).into_iter().flatten();
        Ok(ranges.filter(|range| range.vrf == vrf).filter_map(|range| range.block()).collect())
    }

    /// The prefixes that are taken, of those that are or lie within `network`.
    pub async fn taken_prefixes(&self, vrf: Vrf, network: IpNet) -> Result<Vec<Block>, Error> {
        let filters = vec![filter("vrf_id", vrf), filter("within_include", network)];
        let prefixes = self.http.all::<Prefix>(&filters).await?.into_iter();
        let within = prefixes.filter(|found| found.vrf == vrf && network.contains(&found.prefix));
        Ok(within.filter_map(|found| found.block()).collect())
    }

    /// Everyone's records in these networks.
    pub async fn records_in(&self, vrf: Vrf, networks: &[IpNet]) -> Result<Vec<Record>, Error> {
        let mut records = Vec::new();
        // A few at a time, as web servers limit the length of a URL.
        for some in networks.chunks(32) {
            let mut filters = vec![filter("vrf_id", vrf)];
            filters.extend(some.iter().map(|network| filter("parent", network)));
            let found = self.records(self.http.all(&filters).await?)?;
            records.extend(found.into_iter().filter(|record| record.is_in(vrf, some)));
        }
        Ok(records)
    }

    /// The records whose marks start with `stem`.
    pub async fn records_marked(&self, stem: &str) -> Result<Vec<Record>, Error> {
        let (mut records, mut next) = (Vec::new(), Some(0));
        while let Some(after) = next {
            let page;
            (page, next) = self.page_of_marked(stem, after).await?;
            records.extend(page);
        }
        Ok(records)
    }

    /// Some of [`Self::records_marked`], and the `after` for the rest.
    pub async fn page_of_marked(
        &self,
        stem: &str,
        after: u64,
    ) -> Result<(Vec<Record>, Option<u64>), Error> {
        let filters = vec![filter(&format!("cf_{}__isw", self.field), stem)];
        let (addresses, next) = self.http.page(&filters, after).await?;
        let mut records = self.records(addresses)?;
        records.retain(|record| record.mark.starts_with(stem));
        Ok((records, next))
    }

    /// Makes a record and marks it, in one write. Not safe to repeat.
    pub async fn create(
        &self,
        vrf: Vrf,
        address: &str,
        mark: &str,
        description: &str,
    ) -> Result<Record, Error> {
        let body = json!({
            "address": address,
            "vrf": vrf.id(),
            "status": "active",
            "description": description,
            "custom_fields": {&self.field: mark},
        });
        let path = format!("{}/", Address::PATH);
        let answer = self.http.call(Method::POST, &path, &[], Some(&body)).await?;
        Ok(parse::<Address>(&answer)?.into_record(&self.field))
    }

    /// False if the record is already gone, or the token may not see it.
    pub async fn delete(&self, id: u64) -> Result<bool, Error> {
        match self.http.call(Method::DELETE, &format!("{}/{id}/", Address::PATH), &[], None).await {
            // NetBox says the same of a record that a permission's constraint leaves out.
            Err(Error::NotFound { by_netbox: true }) => {
                let found = self.http.all::<Address>(&vec![filter("id", id)]).await?;
                if found.iter().any(|address| address.id() == id) {
                    return Err(Error::Refused("the token may not delete it".into()));
                }
                Ok(false)
            }
            outcome => outcome.map(|_| true),
        }
    }

    /// Whether a record has this mark, even one that the token may not see.
    ///
    /// No list shows such a record, but it still makes a second one with its mark invalid. So this
    /// sends one that is refused either way, as no address can have the mask /0, and reads why.
    pub async fn is_taken(&self, mark: &str) -> Result<bool, Error> {
        match self.create(Vrf::Global, "192.0.2.0/0", mark, "").await {
            Err(Error::Refused(why)) => Ok(why.contains(&self.field) && why.contains("unique")),
            Err(error) => Err(error),
            Ok(record) => self.delete(record.id).await.map(|_| false),
        }
    }

    pub fn no_field(&self) -> Error {
        Error::NoField(self.field.clone())
    }

    /// Without the field, every lease would look as if it had been released.
    fn records(&self, addresses: Vec<Address>) -> Result<Vec<Record>, Error> {
        if addresses.iter().any(|address| !address.custom_fields.contains_key(&self.field)) {
            return Err(self.no_field());
        }
        Ok(addresses.into_iter().map(|address| address.into_record(&self.field)).collect())
    }
}

impl Http {
    async fn all<T: Listed>(&self, filters: &Filters) -> Result<Vec<T>, Error> {
        let (mut all, mut next) = (Vec::new(), Some(0));
        while let Some(after) = next {
            let page;
            (page, next) = self.page(filters, after).await?;
            all.extend(page);
        }
        Ok(all)
    }

    /// Pages by id. NetBox's `next` is never followed: it may name any host, and its offset skips
    /// a record whenever an earlier one is deleted meanwhile.
    async fn page<T: Listed>(
        &self,
        filters: &Filters,
        after: u64,
    ) -> Result<(Vec<T>, Option<u64>), Error> {
        let mut query = filters.clone();
        query.extend([
            filter("fields", T::FIELDS),
            filter("ordering", "id"),
            filter("id__gt", after),
            filter("limit", PAGE_SIZE),
        ]);
        let answer = self.call(Method::GET, &format!("{}/", T::PATH), &query, None).await?;
        let page: Page<T> = parse(&answer)?;
        let rising = |last, item: &T| (item.id() > last).then_some(item.id());
        let last = page.results.iter().try_fold(after, rising).ok_or(Error::Malformed)?;
        if page.next.is_some() && last == after {
            return Err(Error::Malformed);
        }
        Ok((page.results, page.next.map(|_| last)))
    }
}

#[allow(clippy::needless_pass_by_value, reason = "the values are small")]
fn filter(name: &str, value: impl ToString) -> (String, String) {
    (name.into(), value.to_string())
}

fn parse<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(|_| Error::Malformed)
}
