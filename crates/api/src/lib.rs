//! The Kubernetes types that Ferrule serves and reads.
