//! `pghaul recover`
