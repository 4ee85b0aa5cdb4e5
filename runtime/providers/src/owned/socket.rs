//! TCP with keep-alive probes, which ureq's own connector cannot send. Without them a router
//! forgets a connection that is silent while the model thinks, and the answer never comes.

use socket2::{SockRef, TcpKeepalive};
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport,
};
use ureq::{Error, Timeout};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// The silence before the first probe, and between two.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct KeepAliveConnector;

#[derive(Debug)]
pub struct Socket {
    stream: Arc<TcpStream>,
    buffers: LazyBuffers,
}

impl<Tunnel: Transport> Connector<Tunnel> for KeepAliveConnector {
    type Out = Either<Tunnel, Socket>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        tunnel: Option<Tunnel>,
    ) -> Result<Option<Self::Out>, Error> {
        if tunnel.is_some() {
            return Ok(tunnel.map(Either::A));
        }
        let share = CONNECT_TIMEOUT / (details.addrs.len() as u32).clamp(1, 4);
        let mut connected = Err(io::Error::from(ErrorKind::AddrNotAvailable));
        for address in &details.addrs {
            connected = connected.or_else(|_| TcpStream::connect_timeout(address, share));
        }
        let stream = Arc::new(connected.map_err(|error| named(error, Timeout::Connect))?);
        keep_alive(&stream)?;
        (details.register_shutdown)(Arc::<TcpStream>::downgrade(&stream))?;
        let config = details.config;
        let buffers = LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size());
        Ok(Some(Either::B(Socket { stream, buffers })))
    }
}

fn keep_alive(stream: &TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let probes =
        TcpKeepalive::new().with_time(KEEP_ALIVE_INTERVAL).with_interval(KEEP_ALIVE_INTERVAL);
    SockRef::from(stream).set_tcp_keepalive(&probes)
}

fn named(error: io::Error, timeout: Timeout) -> Error {
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => Error::Timeout(timeout),
        _ => error.into(),
    }
}

impl Transport for Socket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let timeout = timeout.for_write();
        // Some systems refuse this once the peer has closed, and then the write says so.
        self.stream.set_write_timeout(timeout.not_zero().map(|it| *it)).ok();
        let written = (&*self.stream).write_all(&self.buffers.output()[..amount]);
        written.map_err(|error| named(error, timeout.reason))
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let timeout = timeout.for_read();
        self.stream.set_read_timeout(timeout.not_zero().map(|it| *it)).ok();
        let amount = loop {
            match (&*self.stream).read(self.buffers.input_append_buf()) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => break read.map_err(|error| named(error, timeout.reason))?,
            }
        };
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    /// A connection serves only one request, since a server may close it just as the next is sent.
    fn is_open(&mut self) -> bool {
        false
    }
}
