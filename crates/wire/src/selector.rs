//! Requests to the selector service.
