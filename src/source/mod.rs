//! Arguments to stored bytes.
