//! Where S3 is and who we are, by the conventions of AWS's own tools.

use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::client::{HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector};
use object_store::{Certificate, ClientConfigKey, ClientOptions};

use super::aws_profile::Profile;
use super::bucket::{Clients, client_options, no_retries};
use super::fault::Fault;
use super::transfer::retried;
use super::{is_true, settings, variable};
use crate::model::{Error, Result};

/// `region`, if given, is what the server has said, and wins over every setting.
pub async fn connect(bucket: &str, region: Option<String>, anonymous: bool) -> Result<Clients> {
    let profile = Profile::read()?;
    let mut builder = AmazonS3Builder::new().with_client_options(options(&profile)?).with_retry(no_retries());
    if let Some(endpoint) = profile.get("endpoint_url") {
        builder = builder.with_endpoint(endpoint);
    }
    if let Some(endpoint) = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
        builder = builder.with_metadata_endpoint(endpoint.trim_end_matches('/'));
    }
    builder = settings("AWS_").fold(builder, |builder, (key, value)| builder.with_config(key, value));
    let region = region.or_else(|| builder.get_config_value(&Key::Region));
    let region = region.or_else(|| profile.get("region")).unwrap_or_else(|| "us-east-1".into());
    let endpoint =
        builder.get_config_value(&Key::S3Endpoint).or_else(|| builder.get_config_value(&Key::Endpoint));
    let endpoint = endpoint.unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
    if !url::Url::parse(&endpoint).is_ok_and(|url| url.scheme().starts_with("http")) {
        return Err(Error::refused("the S3 endpoint (AWS_ENDPOINT_URL) must be an http:// or https:// URL"));
    }
    builder = builder.with_bucket_name(bucket).with_region(region);

    let anonymous = anonymous || is_true(builder.get_config_value(&Key::SkipSignature));
    let has = |key| builder.get_config_value(&key).is_some();
    let in_variables = has(Key::AccessKeyId)
        || has(Key::SecretAccessKey)
        || has(Key::WebIdentityTokenFile) && has(Key::RoleArn);
    let in_container = has(Key::ContainerCredentialsRelativeUri)
        || has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile);
    let mut from_instance = false;
    if anonymous {
        builder = builder.with_skip_signature(true);
    } else if !in_variables {
        match profile.credentials()? {
            Some(credentials) => builder = builder.with_credentials(credentials),
            None => from_instance = !in_container,
        }
    }
    if from_instance && is_true(variable("AWS_EC2_METADATA_DISABLED")) {
        return Err(no_credentials());
    }

    // A container without root certificates can still use plain HTTP.
    let rootless = builder.clone().with_config(Key::Client(ClientConfigKey::NoSystemCertificates), "true");
    let store = Arc::new(builder.build().or_else(|_| rootless.build()).map_err(Fault::from)?);
    if !anonymous {
        retried(async || Ok(store.credentials().get_credential().await?)).await.map_err(|fault| {
            if from_instance {
                no_credentials().with_detail(format!("the instance's metadata service: {}", fault.error))
            } else {
                Error::refused(format!("cannot get AWS credentials: {}", fault.error))
            }
        })?;
    }
    let region_url = Some(format!("{}/{bucket}", endpoint.trim_end_matches('/')));
    Ok(Clients { objects: store.clone(), listings: store, region_url })
}

fn options(profile: &Profile) -> Result<ClientOptions> {
    let Some(path) = variable("AWS_CA_BUNDLE").or_else(|| profile.get("ca_bundle")) else {
        return Ok(client_options());
    };
    let bundle = std::fs::read(&path).map_err(|cause| Error::io(format!("read {path}"), cause))?;
    let certificates = Certificate::from_pem_bundle(&bundle).map_err(Fault::from)?;
    Ok(certificates.into_iter().fold(client_options(), ClientOptions::with_root_certificate))
}

fn no_credentials() -> Error {
    Error::refused("found no AWS credentials").with_hint(
        "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; for a public bucket, pass --anonymous",
    )
}

/// S3 names a bucket's region to anyone, even in a refusal.
pub async fn region_at(bucket_url: &str) -> Option<String> {
    let client = ReqwestConnector::default().connect(&options(&Profile::read().ok()?).ok()?).ok()?;
    let mut request = HttpRequest::new(HttpRequestBody::empty());
    (*request.method_mut(), *request.uri_mut()) = (reqwest::Method::HEAD, bucket_url.parse().ok()?);
    let reply = client.execute(request).await.ok()?;
    let region = reply.headers().get("x-amz-bucket-region")?.to_str().ok()?;
    // It becomes part of a host name.
    region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-').then(|| region.to_owned())
}
