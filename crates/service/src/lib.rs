//! What every Ferrule server shares: TLS, health, logs, shutdown and call limits.
