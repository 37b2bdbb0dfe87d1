//! Values to COPY binary.
