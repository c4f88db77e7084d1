//! The gRPC contracts between Ferrule's reconciler and its services.
