//! Requests to the ipam service.
