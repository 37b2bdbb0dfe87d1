//! Brazilian SPED EFD files and NF-e invoices.
