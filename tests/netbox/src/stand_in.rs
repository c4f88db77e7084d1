//! NetBox's API in memory, with its traps. `traps.rs` in the adapter's tests holds the two
//! servers to the same answers.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::IntoResponse,
};
use ipnet::IpNet;
use parking_lot::Mutex;
use reqwest::Url;
use serde_json::{Map, Value, json};

pub const V1: &str = "0123456789abcdef0123456789abcdef01234567";
pub const V2: &str = "nbt_standinkey00.0123456789standin0123456789standin012345";
pub const NO_DELETE: &str = "nbt_nodeletekey0.0123456789standin0123456789standin012345";
pub const NO_VIEW: &str = "nbt_noviewkey000.0123456789standin0123456789standin012345";

const ADDRESSES: &str = "ipam/ip-addresses";
const DEVICES: &str = "dcim/devices";
const FIELDS: &str = "extras/custom-fields";
const INTERFACES: &str = "dcim/interfaces";
const PREFIXES: &str = "ipam/prefixes";
const RANGES: &str = "ipam/ip-ranges";
const VRFS: &str = "ipam/vrfs";

type Answer = (u16, Value);

/// Objects by kind, oldest first, as the API shows them.
struct Store {
    objects: HashMap<&'static str, Vec<Value>>,
    last_id: u64,
}

pub fn router() -> Router {
    let objects = [ADDRESSES, DEVICES, FIELDS, INTERFACES, PREFIXES, RANGES, VRFS]
        .map(|kind| (kind, Vec::new()))
        .into();
    let store = Arc::new(Mutex::new(Store { objects, last_id: 0 }));
    Router::new().fallback(
        async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
            let url = Url::parse(&format!("http://{}{uri}", header("host"))).unwrap();
            if !url.path().ends_with('/') {
                let location = [("location", format!("{}/", url.path()))];
                return (StatusCode::MOVED_PERMANENTLY, location).into_response();
            }
            let (status, body) = match header("authorization").split_once(' ') {
                Some(("Token" | "Bearer", token @ (V1 | V2 | NO_DELETE | NO_VIEW))) => {
                    store.lock().answer(token, &method, &url, &body)
                }
                _ => (403, json!({"detail": "Invalid token"})),
            };
            (StatusCode::from_u16(status).unwrap(), body.to_string()).into_response()
        },
    )
}

impl Store {
    fn answer(&mut self, token: &str, method: &Method, url: &Url, body: &[u8]) -> Answer {
        let path = url.path().trim_start_matches("/api/").trim_end_matches('/');
        let Some(&kind) = self.objects.keys().find(|kind| path.starts_with(**kind)) else {
            return (404, Value::Null);
        };
        let id = path[kind.len()..].trim_start_matches('/').parse::<u64>().ok();
        // A constraint narrows what a request looks among, so the rest seems not to exist.
        let is_constrained = kind == ADDRESSES
            && (token == NO_VIEW || token == NO_DELETE && method == Method::DELETE);
        let in_reach =
            |object: &Value| !is_constrained || object["status"]["value"] == "deprecated";
        match (method.as_str(), id) {
            ("GET", None) => self.list(kind, url, in_reach),
            ("POST", None) => self.create(kind, serde_json::from_slice(body).unwrap()),
            ("DELETE", Some(id)) => {
                let objects = self.objects.get_mut(kind).unwrap();
                match objects
                    .extract_if(.., |object| object["id"] == id && in_reach(object))
                    .count()
                {
                    0 => (404, json!({"detail": "No such object."})),
                    _ => (204, Value::Null),
                }
            }
            _ => (405, json!({"detail": "The stand-in cannot do that."})),
        }
    }

    fn create(&mut self, kind: &'static str, mut object: Value) -> Answer {
        if let Some(errors) = self.errors(kind, &object) {
            return (400, errors);
        }
        self.last_id += 1;
        object["id"] = self.last_id.into();
        object["vrf"] = object["vrf"].as_u64().map(|id| json!({"id": id})).into();
        object["status"] = json!({"value": object["status"].as_str().unwrap_or("active")});
        self.objects.get_mut(kind).unwrap().push(object.clone());
        (201, self.show(&object))
    }

    fn errors(&self, kind: &str, new: &Value) -> Option<Value> {
        if kind == FIELDS && self.field(text(&new["name"])).is_some() {
            return Some(json!({"name": ["A custom field has this name."]}));
        }
        if kind != ADDRESSES {
            return None;
        }
        if text(&new["description"]).chars().count() > 200 {
            return Some(json!({"description": ["At most 200 characters."]}));
        }
        for (name, value) in new["custom_fields"].as_object().into_iter().flatten() {
            let Some(field) = self.field(name) else {
                return Some(json!({"__all__": [format!("Unknown field name '{name}'.")]}));
            };
            let mut others = self.objects[ADDRESSES].iter();
            if field["unique"] == true && others.any(|old| old["custom_fields"][name] == *value) {
                return Some(
                    json!({"__all__": [format!("Custom field '{name}' must have a unique value.")]}),
                );
            }
        }
        if net(&new["address"]).prefix_len() == 0 {
            return Some(json!({"address": ["Cannot create IP address with /0 mask."]}));
        }
        let address = net(&new["address"]).addr();
        let in_vrf = |kind| self.objects[kind].iter().filter(|old| old["vrf"]["id"] == new["vrf"]);
        let lax = self.objects[VRFS]
            .iter()
            .any(|v| v["id"] == new["vrf"] && v["enforce_unique"] == false);
        if !lax && in_vrf(ADDRESSES).any(|old| net(&old["address"]).addr() == address) {
            return Some(json!({"address": ["Duplicate IP address found."]}));
        }
        let populated =
            in_vrf(RANGES).filter(|range| range["mark_populated"] == true).any(|range| {
                (net(&range["start_address"]).addr()..=net(&range["end_address"]).addr())
                    .contains(&address)
            });
        populated.then(|| json!({"address": ["It is inside a populated range."]}))
    }

    fn list(&self, kind: &str, url: &Url, in_reach: impl Fn(&Value) -> bool) -> Answer {
        let mut query: HashMap<String, Vec<String>> = HashMap::new();
        for (name, value) in url.query_pairs() {
            query.entry(name.into()).or_default().push(value.into());
        }
        let one = |name: &str| query.get(name).map(|values| values[0].as_str());
        let passes = |object: &&Value| {
            in_reach(object)
                && query
                    .iter()
                    .all(|(name, values)| values.iter().any(|v| self.matches(object, name, v)))
        };
        let mut found: Vec<_> = self.objects[kind].iter().filter(passes).collect();
        if kind == ADDRESSES && one("ordering") != Some("id") {
            found.sort_by_key(|object| net(&object["address"]).addr());
        }
        let limit = one("limit").map_or(50, |limit| limit.parse::<usize>().unwrap().min(1000));
        let offset = one("offset").map_or(0, |offset| offset.parse().unwrap());
        let next = (offset + limit < found.len()).then(|| {
            let mut next = url.clone();
            let kept = url.query_pairs().filter(|(name, _)| name != "offset");
            let offset = (offset + limit).to_string();
            next.query_pairs_mut().clear().extend_pairs(kept).append_pair("offset", &offset);
            next.to_string()
        });
        let results = found.iter().skip(offset).take(limit).map(|object| {
            let mut shown = self.show(object);
            let wanted =
                |name: &str| one("fields").is_none_or(|all| all.split(',').any(|f| f == name));
            shown.as_object_mut().unwrap().retain(|name, _| wanted(name));
            shown
        });
        (200, json!({"count": found.len(), "next": next, "results": results.collect::<Vec<_>>()}))
    }

    /// Everything matches a filter that is not known.
    fn matches(&self, object: &Value, filter: &str, value: &str) -> bool {
        if let Some(filter) = filter.strip_prefix("cf_") {
            let (name, lookup) = filter.split_once("__").unwrap_or((filter, ""));
            let Some(field) = self.field(name) else { return true };
            let own = text(&object["custom_fields"][name]);
            return match (text(&field["filter_logic"]), lookup) {
                ("exact", "isw") => own.to_lowercase().starts_with(&value.to_lowercase()),
                ("exact", _) => own == value,
                (_, "") => own.to_lowercase().contains(&value.to_lowercase()),
                // Only an exact field has further lookups.
                _ => true,
            };
        }
        let network = || value.parse::<IpNet>().unwrap();
        match filter {
            "id__gt" => object["id"].as_u64() > value.parse().ok(),
            "vrf_id" => object["vrf"]["id"].as_u64() == value.parse().ok(),
            "device_id" => object["device"]["id"].as_u64() == value.parse().ok(),
            "site" => object["site"]["slug"] == value,
            "name" => object["name"] == value,
            "parent" => network().contains(&net(&object["address"]).addr()),
            "contains" => net(&object["prefix"]).contains(&network()),
            "start_address" => net(&object[filter]).addr().to_string() == value,
            "within_include" => network().contains(&net(&object["prefix"])),
            "status" => object["status"]["value"] == value,
            "id" => object["id"].as_u64() == value.parse().ok(),
            "mark_populated" | "mark_utilized" => (object[filter] == true) == (value == "true"),
            _ => true,
        }
    }

    fn field(&self, name: &str) -> Option<&Value> {
        self.objects[FIELDS].iter().find(|field| field["name"] == name)
    }

    /// With every custom field that is defined.
    fn show(&self, object: &Value) -> Value {
        let names = self.objects[FIELDS].iter().map(|field| text(&field["name"]));
        let fields: Map<_, _> =
            names.map(|n| (n.into(), object["custom_fields"][n].clone())).collect();
        let mut shown = object.clone();
        shown["custom_fields"] = fields.into();
        shown
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn net(value: &Value) -> IpNet {
    text(value).parse().unwrap()
}
