//! Decides which address a claim gets.
