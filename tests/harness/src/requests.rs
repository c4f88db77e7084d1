//! Requests as `kubectl` and other clients make them, with all that the API server answers.

use super::*;

/// The query of a request that stores nothing.
pub const DRY_RUN: &str = "dryRun=All";
/// The query of a request that refuses unknown fields.
pub const STRICT: &str = "fieldValidation=Strict";

#[derive(Debug)]
pub struct Reply {
    pub code: u16,
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Reply {
    /// The object, of a request that has to succeed.
    pub fn accepted(&self) -> &Value {
        assert!(self.code < 300, "refused with {}: {}", self.code, self.message());
        &self.body
    }

    /// The fields that an `Invalid` status blames.
    pub fn blamed(&self) -> Vec<&str> {
        assert_eq!((self.code, self.body.text("/reason")), (422, "Invalid"), "{}", self.body);
        self.body.items("/details/causes").iter().map(|cause| cause.text("/field")).collect()
    }

    pub fn message(&self) -> &str {
        self.body.text("/message")
    }

    /// Requires a `Forbidden` status whose message has each of these.
    pub fn forbidden(&self, mentions: &[&str]) {
        let is_told = mentions.iter().all(|text| self.message().contains(text));
        assert!(self.code == 403 && is_told, "{}: {}", self.code, self.message());
    }

    pub fn warns(&self, text: &str) -> bool {
        self.warnings.iter().any(|warning| warning.contains(text))
    }
}

impl T {
    /// A plain create, which drops unknown fields unless `query` says otherwise.
    pub async fn post(&self, object: &Value, query: &[&str]) -> Reply {
        let url = format!("{}?{}", self.url(kind_of(object)), query.join("&"));
        self.send(http::Request::post(url).header("content-type", "application/json"), object).await
    }

    /// A merge patch with the whole object, much as `kubectl apply` and `kubectl diff` send.
    pub async fn merge(&self, object: &Value, query: &[&str]) -> Reply {
        self.send_patch("merge-patch+json", object, query).await
    }

    /// A server-side apply, under the manager of [`T::apply`].
    pub async fn server_apply(&self, object: &Value, query: &[&str]) -> Reply {
        self.send_patch("apply-patch+yaml", object, &[query, &["fieldManager=sandbox"]].concat())
            .await
    }

    /// A deletion that may be refused. With no name, it is of all the namespace's objects of the kind.
    pub async fn try_delete(&self, kind: Kind, name: &str, query: &[&str]) -> Reply {
        let path = format!("{}/{name}", self.url(kind));
        let url = format!("{}?{}", path.trim_end_matches('/'), query.join("&"));
        self.send(http::Request::delete(url), &Value::Null).await
    }

    /// An object's row of `kubectl get -o wide`, by heading.
    pub async fn row(&self, kind: Kind, name: &str) -> Value {
        let request = http::Request::get(format!("{}/{name}", self.url(kind)))
            .header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io");
        let reply = self.send(request, &Value::Null).await;
        let table = reply.accepted();
        let headings = table.items("/columnDefinitions").iter().map(|column| column.text("/name"));
        headings.zip(table.items("/rows/0/cells").iter().cloned()).collect()
    }

    fn url(&self, kind: Kind) -> String {
        kind.api(&self.client, &self.ns).resource_url().to_owned()
    }

    async fn send_patch(&self, sort: &str, object: &Value, query: &[&str]) -> Reply {
        let url = format!("{}/{}?{}", self.url(kind_of(object)), object.name(), query.join("&"));
        let request =
            http::Request::patch(url).header("content-type", format!("application/{sort}"));
        self.send(request, object).await
    }

    async fn send(&self, request: http::request::Builder, body: &Value) -> Reply {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let response = self.client.send(request.body(body.into()).unwrap()).await.unwrap();
        let (head, body) = response.into_parts();
        let warnings = head.headers.get_all("warning").iter();
        Reply {
            code: head.status.as_u16(),
            warnings: warnings.map(|warning| warning.to_str().unwrap().to_owned()).collect(),
            body: serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default(),
        }
    }
}

pub fn kind_of(object: &Value) -> Kind {
    Kind::of(object).unwrap_or_else(|| panic!("not a kind and version that is served: {object}"))
}

/// An object with a name and a spec.
pub fn with_spec(kind: Kind, name: &str, spec: Value) -> Value {
    let mut object = object(kind, name);
    object["spec"] = spec;
    object
}
