//! The one Tokio runtime of a test binary.

use std::sync::LazyLock;

use tokio::runtime::Runtime;

/// Outlives every test, as a shared sandbox and its clients must.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
