//! The connections to one address, each with its `Traffic`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::BytesMut;
use deadpool_postgres::{Connect, Manager, ManagerConfig, Object, ObjectId, PoolError};
use futures_util::future::BoxFuture;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Empty};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres::tls::TlsConnect;
use tokio_postgres::{Client, Config};

use super::dial::Dialer;
use super::error::lost;
use super::traffic::{Tapped, Traffic, locked};
use crate::model::{Error, Result};

/// More than any server allows. The pool reserves a slot of memory for each.
const MAX_CONNECTIONS: usize = 4096;
/// A cancel request is a courtesy, and must not hold up the exit.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(2);

tokio::task_local! {
    /// For the connection that a checkout may have to make: deadpool passes its connector nothing.
    static NEW_TRAFFIC: Arc<Traffic>;
}

pub(super) struct Pool {
    pub dialer: Arc<Dialer>,
    clients: deadpool_postgres::Pool,
    traffic: Mutex<HashMap<ObjectId, Arc<Traffic>>>,
}

impl Pool {
    pub fn new(dialer: Dialer, password: Option<&[u8]>) -> Result<Self> {
        let settings = &dialer.settings;
        let mut config = Config::new();
        config
            .user(&settings.user)
            .channel_binding(settings.channel_binding)
            // Not the user's settings: these make the driver leave the whole opening to `Opening`.
            .ssl_mode(SslMode::Require)
            .ssl_negotiation(SslNegotiation::Direct);
        if let Some(password) = password {
            config.password(password);
        }
        let dialer = Arc::new(dialer);
        let manager = Manager::from_connect(config, Connector(dialer.clone()), ManagerConfig::default());
        let clients = deadpool_postgres::Pool::builder(manager)
            .max_size(MAX_CONNECTIONS)
            .build()
            .map_err(|cause| Error::refused(format!("cannot set up the connection pool: {cause}")))?;
        Ok(Self { dialer, clients, traffic: Mutex::default() })
    }

    /// An idle connection, or else a new one. `new` records how far a failed login came.
    pub async fn check_out(&self, new: &Arc<Traffic>, max_idle: Duration) -> Result<(Object, Arc<Traffic>)> {
        let limit = self.dialer.settings.connect_timeout;
        loop {
            let client = match timeout(limit, NEW_TRAFFIC.scope(new.clone(), self.clients.get())).await {
                Ok(Ok(client)) => client,
                Ok(Err(PoolError::Backend(cause))) => return Err(cause.into()),
                Ok(Err(cause)) => return Err(lost(cause.to_string())),
                Err(_) => {
                    return Err(lost(format!("no answer within {}", humantime::format_duration(limit)))
                        .with_hint("connect_timeout, or PGCONNECT_TIMEOUT, sets how long to wait"));
                }
            };
            let traffic =
                locked(&self.traffic).entry(Object::id(&client)).or_insert_with(|| new.clone()).clone();
            let is_fit = {
                let state = traffic.state();
                state.is_reusable() && state.heard.elapsed() < max_idle
            };
            if is_fit || Arc::ptr_eq(&traffic, new) {
                return Ok((client, traffic));
            }
            self.close(client);
        }
    }

    /// Closes the socket without a word, so the server rolls back whatever is open.
    pub fn close(&self, client: Object) {
        locked(&self.traffic).remove(&Object::id(&client));
        drop(Object::take(client));
    }

    /// Every open connection, idle or not.
    pub fn connections(&self) -> Vec<Arc<Traffic>> {
        let mut all = locked(&self.traffic);
        all.retain(|_, traffic| Arc::strong_count(traffic) > 1);
        all.values().cloned().collect()
    }

    /// Asks the server to stop the statement that a connection runs.
    pub async fn cancel(&self, (pid, secret): (i32, i32)) {
        let mut request = BytesMut::new();
        postgres_protocol::message::frontend::cancel_request(pid, secret, &mut request);
        let exchange = async {
            let (mut stream, _) = self.dialer.dial(&Traffic::new()).await.ok()?;
            stream.write_all(&request).await.ok()?;
            stream.flush().await.ok()?;
            // The server closes once it has acted. PgBouncer drops a request whose sender leaves first.
            stream.read_u8().await.ok()
        };
        let _ = timeout(CANCEL_TIMEOUT, exchange).await;
    }
}

struct Connector(Arc<Dialer>);

impl Connect for Connector {
    fn connect(
        &self,
        config: &Config,
    ) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), tokio_postgres::Error>> {
        let config = config.clone();
        Box::pin(async move {
            let traffic = NEW_TRAFFIC.try_with(Arc::clone).unwrap_or_else(|_| Traffic::new());
            let opening = Opening { dialer: self.0.clone(), traffic: traffic.clone() };
            let (client, connection) = config.connect_raw(tokio::io::empty(), opening).await?;
            let ended = traffic.clone();
            let task = tokio::spawn(async move {
                if let Err(cause) = connection.await {
                    ended.state().sever(cause.into());
                }
            });
            traffic.state().task = Some(task.abort_handle());
            Ok((client, task))
        })
    }
}

/// Stands where the driver expects a TLS handshake, and hands it a connection of our own making.
struct Opening {
    dialer: Arc<Dialer>,
    traffic: Arc<Traffic>,
}

impl TlsConnect<Empty> for Opening {
    type Stream = Tapped;
    type Error = Error;
    type Future = BoxFuture<'static, Result<Tapped>>;

    fn connect(self, _: Empty) -> Self::Future {
        Box::pin(async move { self.dialer.start_up(self.traffic).await })
    }
}
