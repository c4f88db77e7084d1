//! One host as its source has it.

/// An empty cell gives nothing. It has no `Debug`, because of the password.
#[derive(Default)]
pub struct Row {
    /// Where it is, for messages.
    pub place: String,
    pub name: String,
    pub bmc: String,
    pub mac: String,
    pub username: String,
    pub password: String,
    pub secret: String,
    pub rack: String,
    pub disk: String,
    /// Keys, which are valid, and values.
    pub labels: Vec<(String, String)>,
}
