//! Turns Kubernetes objects into requests to Ferrule's services.
