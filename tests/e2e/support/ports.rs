//! Loopback ports for servers that cannot bind port 0, and an HTTP client to check them.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    net::{Ipv4Addr, Ipv6Addr, TcpListener, TcpStream},
    ops::Range,
};

use super::wait::{WAIT_TIMEOUT, wait_until};

/// Below the ephemeral ranges of Linux and macOS, so the kernel never assigns one of these ports to another socket.
const RESERVABLE_PORTS: Range<u16> = 21_000..22_000;

/// Returns a loopback port that has no listener, and that no other test can reserve until this process exits.
pub fn reserve_port() -> u16 {
    let lock_directory = std::env::temp_dir().join(format!("retake-test-ports-{}", nix::unistd::getuid()));
    fs::create_dir_all(&lock_directory).unwrap();
    // The offset avoids reusing the previous test's port while its processes may still be exiting.
    let offset = std::process::id() as usize % RESERVABLE_PORTS.len();
    for port in RESERVABLE_PORTS.cycle().skip(offset).take(RESERVABLE_PORTS.len()) {
        let lock_file = File::create(lock_directory.join(port.to_string())).unwrap();
        if lock_file.try_lock().is_ok() && is_port_free(port) {
            std::mem::forget(lock_file);
            return port;
        }
    }
    panic!("no port in {RESERVABLE_PORTS:?} is free");
}

/// Checks both loopback addresses, because `localhost` can resolve to either. The machine may have no IPv6.
fn is_port_free(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
        && !TcpListener::bind((Ipv6Addr::LOCALHOST, port)).is_err_and(|error| error.kind() == ErrorKind::AddrInUse)
}

/// Sends a `GET` request to a loopback port without normalizing `path`, and returns the raw response.
pub fn send_get_request(port: u16, path: &str, headers: &str) -> io::Result<String> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_read_timeout(Some(WAIT_TIMEOUT))?;
    stream.write_all(format!("GET {path} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n").as_bytes())?;
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    Ok(response)
}

/// Waits for an HTTP response on `port`. An accepted connection is not enough: Vite listens on its port and closes it
/// once, to check that it is free.
#[track_caller]
pub fn wait_for_server(port: u16) {
    wait_until(&format!("an HTTP response on port {port}"), || {
        send_get_request(port, "/", "Host: localhost").is_ok_and(|response| response.starts_with("HTTP/"))
    });
}
