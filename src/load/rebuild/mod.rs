//! `--rebuild-indexes`
