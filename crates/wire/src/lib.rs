//! Turns Kubernetes objects into requests to Ferrule's services.

pub mod ipam;
pub mod openshift;
pub mod renderer;
pub mod selector;
