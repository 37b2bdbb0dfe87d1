//! Google Cloud Storage, with application default credentials.

use std::sync::Arc;

use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};
use object_store::{HeaderMap, HeaderValue, StaticCredentialProvider};
use reqwest::header::ACCEPT_ENCODING;

use super::bucket::{Clients, client_options, no_retries};
use super::fault::Fault;
use super::transfer::retried;
use super::{is_true, settings, variable};
use crate::model::{Error, Result};

pub async fn connect(bucket: &str, anonymous: bool) -> Result<Clients> {
    let anonymous = anonymous || is_true(variable("GOOGLE_SKIP_SIGNATURE"));
    let configured = |options| {
        let builder = GoogleCloudStorageBuilder::new().with_client_options(options).with_retry(no_retries());
        let builder =
            settings("GOOGLE_").fold(builder, |builder, (key, value)| builder.with_config(key, value));
        builder.with_bucket_name(bucket).with_skip_signature(anonymous)
    };
    let mut builder = configured(client_options());
    if anonymous {
        // Keeps the builder from reading credentials that may be broken, and aren't needed.
        builder = builder.with_credentials(Arc::new(StaticCredentialProvider::new(GcpCredential {
            bearer: String::new(),
        })));
    }
    let listings = builder.build().map_err(|cause| no_credentials(cause.into()))?;
    if !anonymous {
        retried(async || Ok(listings.credentials().get_credential().await?)).await.map_err(no_credentials)?;
    }
    // Without this header, the server unpacks an object that was uploaded with gzip encoding, and
    // ignores ranges. Listings and tokens must come unpacked, so they have a client of their own.
    let as_stored = HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("gzip"))]);
    let objects = configured(client_options().with_default_headers(as_stored));
    let objects = objects.with_credentials(listings.credentials().clone()).build().map_err(Fault::from)?;
    Ok(Clients { objects: Arc::new(objects), listings: Arc::new(listings), region_url: None })
}

fn no_credentials(fault: Fault) -> Error {
    Error::refused("found no usable Google Cloud credentials").with_detail(fault.error.to_string()).with_hint(
        "set GOOGLE_APPLICATION_CREDENTIALS, or run gcloud auth application-default login; \
         for a public bucket, pass --anonymous",
    )
}
