//! Requests to the renderer service.
