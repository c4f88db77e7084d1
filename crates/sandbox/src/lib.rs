//! A local control plane with Ferrule's four servers and simulated neighbours.
