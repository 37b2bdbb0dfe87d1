//! `--mode replace`
