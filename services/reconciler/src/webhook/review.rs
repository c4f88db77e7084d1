//! AdmissionReviews and ConversionReviews. Their v1 and v1beta1 have the same shape, so a response
//! just repeats the request's `apiVersion`.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrule_admission::{
    Addition, AddressEdit, Deletion, Phase, Request, Verdict, defaults, validate,
};
use ferrule_api::ipam::IPPool;
use ferrule_controller::Raw;
use ferrule_service::error_chain;
use kube::{Resource, core::Status};
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::{Value, json, value::RawValue};
use tracing::warn;

use super::lookup::Lookup;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<R> {
    api_version: String,
    kind: String,
    request: R,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Admission {
    uid: String,
    operation: String,
    namespace: Option<String>,
    dry_run: Option<bool>,
    #[serde(default)]
    object: Object,
    old_object: Option<Object>,
}

#[derive(Deserialize)]
struct Conversion<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired_api_version: String,
    #[serde(borrow)]
    objects: Vec<&'a RawValue>,
}

#[derive(Default)]
struct Object(Value);

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let object = <&RawValue>::deserialize(deserializer)?;
        trimmed(object, |text| serde_json::from_str(text)).map(Self).map_err(D::Error::custom)
    }
}

/// Reads an object without its `managedFields`, which take longer to parse than everything else. No
/// validation reads them, and after a conversion the API server restores its own.
fn trimmed<T>(object: &RawValue, read: impl FnOnce(&str) -> T) -> T {
    // JSON that is not an object is passed on unchanged, for `read` to reject.
    read(<Raw>::new(object.get()).as_ref().map_or(object.get(), Raw::json))
}

/// An AdmissionReview after the checks that need no request to the API server.
pub struct Pending {
    api_version: String,
    kind: String,
    uid: String,
    namespace: String,
    finding: Finding,
}

enum Finding {
    Nothing,
    Defaults(Vec<Addition>),
    Write { object: Value, verdict: Verdict, edit: Option<AddressEdit> },
    Deletion(Deletion),
}

/// Parses an AdmissionReview and runs those checks. `pools` returns a namespace's cached IPPools.
pub fn admit(
    phase: Phase,
    body: &[u8],
    pools: impl FnOnce(&str) -> Vec<Arc<IPPool>>,
) -> serde_json::Result<Pending> {
    let Review::<Admission> { api_version, kind, request } = serde_json::from_slice(body)?;
    let Admission { uid, operation, object: Object(mut object), .. } = request;
    let namespace = request.namespace.unwrap_or_default();
    let old = request.old_object.as_ref().map(|it| &it.0);
    let finding = match (operation.as_str(), phase) {
        ("CREATE" | "UPDATE", Phase::Mutate) => Finding::Defaults(defaults(&object)),
        ("CREATE" | "UPDATE", Phase::Validate) => {
            if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
                metadata.entry("namespace").or_insert_with(|| json!(namespace));
            }
            let is_pool = object["kind"] == *IPPool::kind(&());
            let pools = if is_pool { pools(&namespace) } else { Vec::new() };
            let dry_run = request.dry_run == Some(true);
            let request = Request { object: &object, old, dry_run, pools: &pools };
            let (verdict, edit) = (validate(&request), AddressEdit::of(&request));
            Finding::Write { object, verdict, edit }
        }
        ("DELETE", Phase::Validate) => {
            old.and_then(Deletion::of).map_or(Finding::Nothing, Finding::Deletion)
        }
        _ => Finding::Nothing,
    };
    Ok(Pending { api_version, kind, uid, namespace, finding })
}

impl Pending {
    /// Runs the checks that need other objects, and returns the response as JSON.
    pub async fn conclude(self, lookup: &Lookup) -> String {
        let Self { api_version, kind, uid, namespace, finding } = self;
        let mut response = json!({"uid": uid});
        let (refusal, warnings) = match finding {
            Finding::Defaults(patch) if !patch.is_empty() => {
                response["patchType"] = json!("JSONPatch");
                response["patch"] = json!(BASE64_STANDARD.encode(json!(patch).to_string()));
                (None, Vec::new())
            }
            Finding::Nothing | Finding::Defaults(_) => (None, Vec::new()),
            Finding::Write { object, verdict, edit } => {
                validate_write(lookup, &namespace, &object, verdict, edit).await
            }
            Finding::Deletion(deletion) => validate_deletion(lookup, &namespace, &deletion).await,
        };
        response["allowed"] = json!(refusal.is_none());
        if let Some(status) = refusal {
            response["status"] = json!(status);
        }
        if !warnings.is_empty() {
            response["warnings"] = json!(warnings);
        }
        json!({"apiVersion": api_version, "kind": kind, "response": response}).to_string()
    }
}

/// Fails closed: an edit that cannot be checked against the addresses in use is refused.
async fn validate_write(
    lookup: &Lookup,
    namespace: &str,
    object: &Value,
    mut verdict: Verdict,
    edit: Option<AddressEdit>,
) -> (Option<Status>, Vec<String>) {
    let mut unchecked = None;
    if let Some(edit) = edit {
        match lookup.faults(&edit, namespace).await {
            Ok(faults) => verdict.faults.extend(faults),
            Err(error) => {
                let cause = error_chain(&error);
                let message = format!("cannot read which addresses are in use; try again: {cause}");
                unchecked = Some(Status::failure(&message, "ServiceUnavailable").with_code(503));
            }
        }
    }
    let text = |path| object.pointer(path).and_then(Value::as_str).unwrap_or_default();
    let group = text("/apiVersion").split('/').next().unwrap_or_default();
    (verdict.refusal(group, text("/kind"), text("/metadata/name")).or(unchecked), verdict.warnings)
}

/// Fails open: a deletion that cannot be checked is allowed, as it is while Ferrule is down.
/// Otherwise a failure in Ferrule would block the deletion of every Machine and namespace.
async fn validate_deletion(
    lookup: &Lookup,
    namespace: &str,
    deletion: &Deletion,
) -> (Option<Status>, Vec<String>) {
    match lookup.hosts(deletion, namespace).await {
        Ok(hosts) => {
            let refusal = deletion.refusal(&hosts);
            (refusal.map(|why| Status::failure(&why, "Forbidden").with_code(403)), Vec::new())
        }
        Err(error) => {
            const UNCHECKED: &str = "Ferrule could not check this deletion for protected hosts";
            warn!(namespace, ?deletion, cause = error_chain(&error), "{UNCHECKED}");
            (None, vec![UNCHECKED.into()])
        }
    }
}

/// Answers a ConversionReview. The protocol has no way to fail one object alone.
pub fn convert(body: &[u8]) -> serde_json::Result<String> {
    let Review::<Conversion> { api_version, kind, request } = serde_json::from_slice(body)?;
    let converted = request.objects.iter().map(|object| {
        trimmed(object, |text| ferrule_api::convert_as_written(text, &request.desired_api_version))
            .map_err(|error| format!("{}: {}", name_of(object), error_chain(&error)))
    });
    let (result, objects) = match converted.collect::<Result<Vec<_>, _>>() {
        Ok(objects) => (Status::success(), objects.join(",")),
        Err(message) => (Status::failure(&message, "Invalid"), String::new()),
    };
    // The converted objects are already text, and serde would parse them again. So build by hand.
    let [api_version, kind, uid] = [api_version, kind, request.uid].map(Value::String);
    let result = json!(result);
    Ok(format!(
        r#"{{"apiVersion":{api_version},"kind":{kind},"response":{{"uid":{uid},"result":{result},"convertedObjects":[{objects}]}}}}"#
    ))
}

fn name_of(object: &RawValue) -> Value {
    json!(<Raw>::new(object.get()).ok().and_then(|it| it.meta().name.clone()))
}
