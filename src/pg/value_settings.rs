//! The session settings that decide how the server reads a value.
