//! Decides which host a machine gets, or why none.
