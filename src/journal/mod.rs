//! Durable state for runs that span several transactions.
