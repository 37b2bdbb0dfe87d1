//! Compares insert strategies on one server.
