//! Offline preview of the cloud-init data that each machine would get.
