//! What tells a lease's record from all others.

use ferrule_proto::ipam::v1::Pool;
use ferrule_service::InvalidArgument;

/// Makes and reads one pool's marks, which are `namespace/pool/key`.
///
/// The pool is part of a mark because a claim that is copied to another pool brings its original's
/// key along, and must neither share nor release its address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Marks {
    stem: String,
}

impl Marks {
    pub fn of(pool: &Pool) -> Result<Self, InvalidArgument> {
        if pool.name.is_empty() {
            return Err(InvalidArgument::new("pool.name", "is required"));
        }
        for (field, text) in [("pool.namespace", &pool.namespace), ("pool.name", &pool.name)] {
            if text.contains('/') {
                return Err(InvalidArgument::new(field, "must not contain a slash"));
            }
        }
        Ok(Self { stem: format!("{}/{}/", pool.namespace, pool.name) })
    }

    /// What all of the pool's marks start with, and no others.
    pub fn stem(&self) -> &str {
        &self.stem
    }

    pub fn mark(&self, key: &str) -> String {
        format!("{}{key}", self.stem)
    }

    /// The lease key in a mark, if the mark is this pool's.
    pub fn key<'a>(&self, mark: &'a str) -> Option<&'a str> {
        mark.strip_prefix(&self.stem).filter(|key| !key.is_empty())
    }
}
