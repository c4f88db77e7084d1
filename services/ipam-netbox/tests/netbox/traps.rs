//! What NetBox does that an adapter could trip over. These hold the stand-in to the real server.

use ferrule_netbox_testkit::{FIELD, Method, NetBox, Vrf, unique};
use serde_json::{Value, json};

async fn post(netbox: &NetBox, vrf: &Vrf, address: &str, fields: Value) -> (u16, Value) {
    let record = json!({"address": address, "vrf": vrf.id, "custom_fields": fields});
    netbox.call(Method::POST, "ipam/ip-addresses/", Some(record)).await
}

#[tokio::test]
async fn a_wrong_token_is_403_the_keyword_is_free_and_the_last_slash_is_not() {
    let netbox = NetBox::start().await;
    for (authorization, path, status) in [
        ("Token wrong".to_owned(), "ipam/vrfs/", 403),
        (String::new(), "ipam/vrfs/", 403),
        (format!("Token {}", netbox.token), "ipam/vrfs/", 200),
        (format!("Bearer {}", netbox.v1_token), "ipam/vrfs/", 200),
        (format!("Bearer {}", netbox.token), "ipam/vrfs", 301),
    ] {
        assert_eq!(
            netbox.call_as(&authorization, Method::GET, path, None).await.0,
            status,
            "{path}"
        );
    }
}

#[tokio::test]
async fn a_repeat_makes_a_second_record_unless_something_is_unique() {
    let netbox = NetBox::start().await;
    let (strict, lax) = (netbox.vrf(true, &[]).await, netbox.vrf(false, &[]).await);
    let mark = json!({FIELD: unique("mark-")});
    for (vrf, address, fields, status) in [
        (&lax, "192.0.2.1/24", json!({}), 201),
        (&lax, "192.0.2.1/24", json!({}), 201),
        (&strict, "192.0.2.1/24", mark.clone(), 201),
        (&strict, "192.0.2.1/32", json!({}), 400),
        (&strict, "192.0.2.2/24", mark, 400),
        (&strict, "192.0.2.2/24", json!({"undefined": "x"}), 400),
    ] {
        assert_eq!(
            post(&netbox, vrf, address, fields.clone()).await.0,
            status,
            "{address} {fields}"
        );
    }
    let path = format!("ipam/ip-addresses/{}/", netbox.records(&lax).await[0]["id"]);
    assert_eq!(netbox.call(Method::DELETE, &path, None).await.0, 204);
    let (status, body) = netbox.call(Method::DELETE, &path, None).await;
    assert!(status == 404 && body["detail"].is_string(), "{status} {body}");
}

#[tokio::test]
async fn filters_match_loosely_or_not_at_all_and_next_is_absolute() {
    let netbox = NetBox::start().await;
    let (vrf, name) = (netbox.vrf(true, &[]).await, unique("loose_"));
    let field = json!({"name": name, "type": "text", "object_types": ["ipam.ipaddress"]});
    netbox.create("extras/custom-fields", field).await;
    for (address, mark) in [("192.0.2.3/24", "c-1"), ("192.0.2.2/8", "C-10"), ("192.0.2.1/32", "d")]
    {
        post(&netbox, &vrf, address, json!({&name: mark, FIELD: format!("{name}{mark}")})).await;
    }
    let path = format!("ipam/ip-addresses/?vrf_id={}", vrf.id);
    for (filter, count) in [
        (format!("cf_{name}=c-1"), 2),
        (format!("cf_{name}__isw=c-"), 3),
        (format!("cf_{FIELD}={name}c-1"), 1),
        (format!("cf_{FIELD}__isw={name}c-"), 2),
        ("cf_undefined=c-1".into(), 3),
        ("undefined=c-1".into(), 3),
        ("parent=192.0.2.2/31".into(), 2),
    ] {
        assert_eq!(netbox.list(&format!("{path}&{filter}")).await.len(), count, "{filter}");
    }
    let (_, page) = netbox.call(Method::GET, &format!("{path}&limit=1"), None).await;
    assert_eq!(page["results"][0]["address"], "192.0.2.1/32");
    assert!(page["next"].as_str().unwrap().starts_with(&netbox.url), "{page}");
}

#[tokio::test]
async fn a_record_beyond_a_constraint_seems_gone_but_its_mark_is_still_taken() {
    let netbox = NetBox::start().await;
    let (vrf, mark) = (netbox.vrf(true, &[]).await, unique("mark-"));
    let id = post(&netbox, &vrf, "192.0.2.1/24", json!({FIELD: mark})).await.1["id"].clone();
    for (token, seen) in [(&netbox.no_delete_token, 1), (&netbox.no_view_token, 0)] {
        let call = async |method, path: &str, body| {
            let path = format!("ipam/ip-addresses/{path}");
            netbox.call_as(&format!("Bearer {token}"), method, &path, body).await
        };
        assert_eq!(call(Method::GET, &format!("?id={id}"), None).await.1["count"], seen);
        let (status, body) = call(Method::DELETE, &format!("{id}/"), None).await;
        assert!(status == 404 && body["detail"].is_string(), "{status} {body}");

        // Custom fields are judged before the mask, and no record can have this one.
        for (mark, words) in [(mark.clone(), "must have a unique value"), (unique("free-"), "/0")] {
            let record = json!({"address": "192.0.2.0/0", "custom_fields": {FIELD: mark}});
            let (status, body) = call(Method::POST, "", Some(record)).await;
            assert!(status == 400 && body.to_string().contains(words), "{status} {body}");
        }
    }
    assert_eq!(netbox.addresses(&vrf).await, ["192.0.2.1/24"]);
}

#[tokio::test]
async fn only_a_populated_range_refuses_a_record() {
    let netbox = NetBox::start().await;
    for (fields, status) in [
        (json!({"mark_populated": true}), 400),
        (json!({"mark_utilized": true}), 201),
        (json!({"status": "reserved"}), 201),
    ] {
        let vrf = netbox.vrf(true, &[]).await;
        netbox.add_range(&vrf, "192.0.2.1", "192.0.2.9", fields).await;
        assert_eq!(post(&netbox, &vrf, "192.0.2.5/24", json!({})).await.0, status);
    }
}
