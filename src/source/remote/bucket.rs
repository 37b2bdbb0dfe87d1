//! A bucket of S3 or Google Cloud Storage, through `object_store`.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{
    ClientOptions, GetOptions, HeaderValue, ListResult, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig,
};

use super::fault::{Cause, Fault};
use super::ranged::{Fetching, Ranged};
use super::transfer::{Body, Transport, retried};
use super::{CONNECT_TIMEOUT, READ_TIMEOUT, USER_AGENT, amazon, google, runtime};
use crate::model::{Error, Result};
use crate::source::address::Cloud;
use crate::source::object::HEAD_BYTES;
use crate::source::{Object, changed};

pub struct Bucket {
    cloud: Cloud,
    name: String,
    anonymous: bool,
    clients: Mutex<Clients>,
}

#[derive(Clone)]
pub struct Clients {
    pub objects: Arc<dyn ObjectStore>,
    pub listings: Arc<dyn PaginatedListStore>,
    /// For S3, the bucket's URL, at which a reply's header tells the region.
    pub region_url: Option<String>,
}

/// Plain HTTP happens only at an endpoint that the user has written that way.
pub fn client_options() -> ClientOptions {
    ClientOptions::new()
        .with_user_agent(HeaderValue::from_static(USER_AGENT))
        .with_allow_http(true)
        .with_timeout_disabled()
        .with_connect_timeout(CONNECT_TIMEOUT)
        .with_read_timeout(READ_TIMEOUT)
}

/// `transfer` does the retrying: the library's clock would not start again with each byte.
pub fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

impl Bucket {
    /// Arguments in the same bucket share its connections and credentials.
    pub fn open(cloud: Cloud, name: &str, anonymous: bool) -> Result<Arc<Self>> {
        static IN_USE: Mutex<Vec<Weak<Bucket>>> = Mutex::new(Vec::new());
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|bucket| bucket.strong_count() > 0);
        let is_same =
            |open: &Arc<Self>| (open.cloud, &*open.name, open.anonymous) == (cloud, name, anonymous);
        if let Some(bucket) = in_use.iter().filter_map(Weak::upgrade).find(is_same) {
            return Ok(bucket);
        }
        let clients = match cloud {
            Cloud::Amazon => runtime()?.block_on(amazon::connect(name, None, anonymous))?,
            Cloud::Google => runtime()?.block_on(google::connect(name, anonymous))?,
        };
        let bucket = Arc::new(Self { cloud, name: name.into(), anonymous, clients: Mutex::new(clients) });
        in_use.push(Arc::downgrade(&bucket));
        Ok(bucket)
    }

    pub fn url(&self, key: &str) -> String {
        format!("{}://{}/{key}", self.cloud.scheme(), self.name)
    }

    /// `None` if there is no such key.
    pub fn object(self: &Arc<Self>, key: &str) -> Result<Option<Arc<dyn Object>>, Fault> {
        let Some(path) = Path::parse(key).ok().filter(|path| path.as_ref() == key) else {
            return Err(Error::refused("keys with an empty, \".\" or \"..\" part can't be read").into());
        };
        // Unlike HEAD, a GET that fails says why. It also brings the first bytes.
        let found = self.ask(async |clients| {
            let options = GetOptions { range: Some((0..HEAD_BYTES).into()), ..GetOptions::default() };
            match clients.objects.get_opts(&path, options).await.map_err(Fault::from) {
                Ok(reply) => Ok((reply.meta.clone(), reply.bytes().await?)),
                Err(fault) if matches!(fault.cause, Cause::Empty | Cause::Lasting) => {
                    let empty = clients.objects.head(&path).await.ok().filter(|meta| meta.size == 0);
                    Ok((empty.ok_or(fault)?, bytes::Bytes::new()))
                }
                Err(fault) => Err(fault),
            }
        });
        match found {
            Ok((meta, head)) => Ok(Some(Arc::new(self.listed(meta).with_head(&head)))),
            Err(fault) if fault.cause == Cause::Missing => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    pub(super) fn listed(self: &Arc<Self>, meta: ObjectMeta) -> Ranged {
        let ObjectMeta { location, size, e_tag, .. } = meta;
        let name = self.url(location.as_ref());
        let version = Version { bucket: self.clone(), path: location, size, e_tag };
        Ranged::new(name, size, Arc::new(version), Fetching::ParallelBlocks)
    }

    /// The names of the folders right under `prefix`.
    pub fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        self.list(prefix, Some("/"), |page| {
            names.extend(page.common_prefixes.iter().filter_map(Path::filename).map(String::from));
            Ok(())
        })?;
        Ok(names)
    }

    pub(super) fn list(
        &self,
        prefix: &str,
        delimiter: Option<&'static str>,
        mut take_page: impl FnMut(ListResult) -> Result<()>,
    ) -> Result<()> {
        let mut options = PaginatedListOptions { delimiter: delimiter.map(Into::into), ..Default::default() };
        loop {
            let page = self.ask(async |clients| {
                Ok(clients.listings.list_paginated(Some(prefix), options.clone()).await?)
            })?;
            take_page(page.result)?;
            options.page_token = page.page_token.filter(|token| !token.is_empty());
            if options.page_token.is_none() {
                return Ok(());
            }
        }
    }

    /// Sends a request, and follows the bucket to its region if that is wrong.
    fn ask<T>(&self, request: impl AsyncFn(Clients) -> Result<T, Fault>) -> Result<T, Fault> {
        let answer = runtime()?.block_on(async {
            let answer = retried(|| request(self.clients())).await;
            if answer.as_ref().is_err_and(|fault| fault.cause == Cause::WrongRegion)
                && let Some(url) = self.clients().region_url
                && let Some(region) = amazon::region_at(&url).await
            {
                let clients = amazon::connect(&self.name, Some(region), self.anonymous).await?;
                *self.clients.lock().unwrap_or_else(PoisonError::into_inner) = clients;
                return retried(|| request(self.clients())).await;
            }
            answer
        });
        answer.map_err(|Fault { cause, error }| match (cause, self.anonymous) {
            (Cause::Denied, true) => {
                Fault { cause, error: error.with_hint("it isn't public: leave out --anonymous") }
            }
            (Cause::Denied, false) => {
                let hint =
                    "check the name and your rights: without the right to list, a missing key is denied too";
                Fault { cause, error: error.with_hint(hint) }
            }
            _ => Fault { cause, error },
        })
    }

    fn clients(&self) -> Clients {
        self.clients.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// An object as it was when it was found.
struct Version {
    bucket: Arc<Bucket>,
    path: Path,
    size: u64,
    e_tag: Option<String>,
}

impl Transport for Version {
    fn get(&self, range: Range<u64>) -> BoxFuture<'_, Result<Body, Fault>> {
        Box::pin(async move {
            let options =
                GetOptions { range: Some(range.into()), if_match: self.e_tag.clone(), ..Default::default() };
            let reply = self.bucket.clients().objects.get_opts(&self.path, options).await?;
            // Not every store heeds If-Match, or quotes the tags in its listings.
            let tags = self.e_tag.as_deref().zip(reply.meta.e_tag.as_deref());
            let same_tag = tags.is_none_or(|(old, new)| old.trim_matches('"') == new.trim_matches('"'));
            if !same_tag || reply.meta.size != self.size {
                return Err(changed().into());
            }
            Ok(reply.into_stream().map_err(Fault::from).boxed())
        })
    }
}
