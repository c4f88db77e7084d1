//! Observes Kubernetes, asks the services, and makes every write.
