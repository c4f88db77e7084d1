//! Where the API server finds the webhooks.

/// The namespace of [`SERVICE`].
pub const NAMESPACE: &str = "ferrule-system";
/// The Service in front of the reconciler's webhook port.
pub const SERVICE: &str = "ferrule-webhook";
/// The path of the conversion webhook.
pub const CONVERT_PATH: &str = "/convert";
