//! Turns a tenant's kubeconfig into a client, without letting it run programs or read local files.

use ferrule_controller::Writer;
use k8s_openapi::api::core::v1::Secret;
use kube::config::Kubeconfig;
use serde_json::Value;

use super::client;

/// No variant includes a parser's own message, which could quote the Secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KubeconfigError {
    #[error("it has no key `value`")]
    NoValue,
    #[error("it is not a kubeconfig")]
    Malformed,
    #[error("it is refused, because `{0}` would run a program or read a file of the reconciler's")]
    Refused(&'static str),
    #[error("its current context, server or credentials are missing or cannot be used")]
    Unusable,
}

pub async fn connect(secret: Value) -> Result<Writer, KubeconfigError> {
    let secret: Secret = serde_json::from_value(secret).map_err(|_| KubeconfigError::Malformed)?;
    let value =
        secret.data.and_then(|mut data| data.remove("value")).ok_or(KubeconfigError::NoValue)?;
    let config = ferrule_api::kubeconfig::load(validate(&value.0)?).await;
    config
        .ok()
        .and_then(|config| Writer::new(config, client::new).ok())
        .ok_or(KubeconfigError::Unusable)
}

fn validate(bytes: &[u8]) -> Result<Kubeconfig, KubeconfigError> {
    let parsed = str::from_utf8(bytes).ok().and_then(|text| Kubeconfig::from_yaml(text).ok());
    let config = parsed.ok_or(KubeconfigError::Malformed)?;
    let clusters = config.clusters.iter().filter_map(|named| named.cluster.as_ref());
    let users = config.auth_infos.iter().filter_map(|named| named.auth_info.as_ref());
    let refused = clusters
        .map(|cluster| ("certificate-authority", cluster.certificate_authority.is_some()))
        .chain(users.flat_map(|user| {
            [
                ("exec", user.exec.is_some()),
                ("auth-provider", user.auth_provider.is_some()),
                ("tokenFile", user.token_file.is_some()),
                ("client-certificate", user.client_certificate.is_some()),
                ("client-key", user.client_key.is_some()),
            ]
        }))
        .find(|(_, present)| *present);
    match refused {
        Some((field, _)) => Err(KubeconfigError::Refused(field)),
        None => Ok(config),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn validated(cluster: &Value, user: &Value) -> Result<(), KubeconfigError> {
        let config = json!({
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "harmless", "user": {"token": "t"}}, {"name": "u", "user": user}],
        });
        validate(config.to_string().as_bytes()).map(drop)
    }

    #[test]
    fn programs_and_files_are_refused_in_any_entry() {
        for (field, value) in [
            ("exec", json!({"command": "true"})),
            ("auth-provider", json!({"name": "oidc"})),
            ("tokenFile", json!("token")),
            ("client-certificate", json!("tls.crt")),
            ("client-key", json!("tls.key")),
        ] {
            assert_eq!(
                validated(&json!({}), &json!({field: value})),
                Err(KubeconfigError::Refused(field))
            );
        }
        let field = "certificate-authority";
        assert_eq!(
            validated(&json!({field: "ca.crt"}), &json!({})),
            Err(KubeconfigError::Refused(field))
        );
    }

    #[test]
    fn embedded_credentials_are_accepted() {
        let user = json!({"client-certificate-data": "YQ==", "client-key-data": "YQ=="});
        assert_eq!(validated(&json!({"certificate-authority-data": "YQ=="}), &user), Ok(()));
    }

    #[test]
    fn an_error_does_not_quote_the_secret() {
        let error = validate(b"users: hunter2").map(drop).unwrap_err();
        assert_eq!(error.to_string(), "it is not a kubeconfig");
    }
}
