//! A loopback TCP proxy that plays a slow or broken network.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread;
use std::time::{Duration, Instant};

const READ_BYTES: usize = 64 << 10;
/// Reads in flight per direction: up to 16 MB, so that a delay doesn't cap the bandwidth.
const READS_IN_FLIGHT: usize = 256;

/// Forwards to a loopback port until dropped. Faults apply to open and future connections.
pub struct Proxy {
    port: u16,
    network: Network,
}

#[derive(Clone, Default)]
struct Network(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    one_way_delay: Duration,
    black_hole: bool,
    refusing: bool,
    closed: bool,
    cut_at_bytes: Option<u64>,
    bytes_sent: u64,
    connections: usize,
    sockets: Vec<TcpStream>,
}

impl State {
    fn cut(&mut self) {
        for socket in self.sockets.drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl Proxy {
    pub fn to(target_port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), network: Network::default() };
        let network = proxy.network.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if network.state().closed {
                    break;
                }
                // Dropping the client's socket tells it that the target is down.
                let _ = network.connect(client, target_port);
            }
        });
        proxy
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Adds this much to each round trip.
    pub fn delay(&self, round_trip: Duration) {
        self.network.state().one_way_delay = round_trip / 2;
    }

    /// Closes the open connections. New ones work.
    pub fn cut(&self) {
        self.network.state().cut();
    }

    /// Cuts once, when clients have sent this many more bytes.
    pub fn cut_after(&self, bytes: u64) {
        let mut state = self.network.state();
        state.cut_at_bytes = Some(state.bytes_sent + bytes);
    }

    /// Keeps connections open, and passes nothing on until `heal`.
    pub fn black_hole(&self) {
        self.network.state().black_hole = true;
    }

    /// Closes new connections at once, until `heal`.
    pub fn refuse(&self) {
        self.network.state().refusing = true;
    }

    pub fn heal(&self) {
        let mut state = self.network.state();
        (state.black_hole, state.refusing) = (false, false);
    }

    /// Bytes that clients have sent.
    pub fn bytes_sent(&self) -> u64 {
        self.network.state().bytes_sent
    }

    /// Connections forwarded so far.
    pub fn connections(&self) -> usize {
        self.network.state().connections
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.heal();
        self.network.state().closed = true;
        self.cut();
        // Wakes the listener.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

impl Network {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn connect(&self, client: TcpStream, target_port: u16) -> std::io::Result<()> {
        let mut state = self.state();
        if state.refusing {
            return Ok(());
        }
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, target_port))?;
        state.connections += 1;
        for (from, to, from_client) in [(&client, &server, true), (&server, &client, false)] {
            to.set_nodelay(true)?;
            state.sockets.push(from.try_clone()?);
            self.forward(from.try_clone()?, to.try_clone()?, from_client);
        }
        Ok(())
    }

    /// One thread stamps what arrives, and another delivers it when it is due.
    fn forward(&self, mut from: TcpStream, mut to: TcpStream, from_client: bool) {
        let (sender, receiver) = mpsc::sync_channel(READS_IN_FLIGHT);
        let network = self.clone();
        thread::spawn(move || {
            let mut buffer = vec![0; READ_BYTES];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                let due = network.admit(if from_client { length } else { 0 });
                if sender.send((due, buffer[..length].to_vec())).is_err() {
                    break;
                }
            }
        });
        let network = self.clone();
        thread::spawn(move || {
            for (due, bytes) in receiver {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                network.wait_out_black_hole();
                if to.write_all(&bytes).is_err() {
                    break;
                }
            }
            network.wait_out_black_hole();
            let _ = to.shutdown(Shutdown::Write);
        });
    }

    /// Counts a client's bytes, and says when they are due.
    fn admit(&self, client_bytes: usize) -> Instant {
        let mut state = self.state();
        state.bytes_sent += client_bytes as u64;
        let sent = state.bytes_sent;
        if state.cut_at_bytes.take_if(|at| sent >= *at).is_some() {
            state.cut();
        }
        Instant::now() + state.one_way_delay
    }

    fn wait_out_black_hole(&self) {
        while self.state().black_hole {
            thread::sleep(Duration::from_millis(10));
        }
    }
}
