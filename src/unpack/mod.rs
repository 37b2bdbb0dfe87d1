//! Stored bytes to inputs.
