//! Loads that the journal knows of.
