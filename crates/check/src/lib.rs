//! Tests a cluster's objects against Ferrule's invariants.
