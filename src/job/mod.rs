//! Several loads from one file.
