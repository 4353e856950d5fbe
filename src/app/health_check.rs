//! Checks whether a running server accepts connections, and whether one that is starting has become ready.

use std::time::Duration;

use tokio::{
    net::TcpStream,
    time::{Instant, sleep, timeout},
};
use tracing::debug;
use url::{Host, Url};

use crate::sys::http;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A port that sends no HTTP response is ready once it has accepted a connection on this many consecutive polls.
const MIN_ACCEPTED_POLLS: usize = 5;

/// Fails unless the app at `url` accepts connections. `help` explains how to start it.
pub(crate) async fn ensure_reachable(url: &Url, help: &str) -> miette::Result<()> {
    let origin = url.origin().ascii_serialization();
    miette::ensure!(is_reachable(url).await, help = help, "the app at {origin} is not accepting connections");
    Ok(())
}

/// Whether the host and port of `url` accept a TCP connection.
pub(crate) async fn is_reachable(url: &Url) -> bool {
    let Some(port) = url.port_or_known_default() else { return false };
    let host = match url.host() {
        // Browsers resolve `*.localhost` to loopback without using the system resolver.
        Some(Host::Domain(_)) if http::is_loopback(url) => "localhost".into(),
        Some(Host::Ipv6(address)) => address.to_string(),
        Some(host) => host.to_string(),
        None => return false,
    };
    let Ok(Ok(stream)) = timeout(CONNECT_TIMEOUT, TcpStream::connect((host, port))).await else { return false };
    // If nothing listens on a local ephemeral port, the kernel may pick it as the source and connect it to itself.
    stream.local_addr().ok() != stream.peer_addr().ok()
}

/// Whether the server that is starting at `url` is ready. Returns `false` as soon as it refuses a connection.
///
/// One accepted connection is not enough, because Vite tests its port by listening on it and closing it again. An
/// HTTP response of any status is. A port that is not HTTP, such as a database's, must instead keep accepting
/// connections, for `MIN_ACCEPTED_POLLS` polls or until `deadline`.
pub(crate) async fn is_ready(url: &Url, deadline: Instant) -> bool {
    for poll_count in 1.. {
        if !is_reachable(url).await {
            return false;
        }
        let remaining = deadline.saturating_duration_since(Instant::now());
        if poll_count == MIN_ACCEPTED_POLLS || remaining.is_zero() {
            debug!(url = %http::redact_url(url), poll_count, "the port keeps accepting connections");
            break;
        }
        if matches!(url.scheme(), "http" | "https") {
            // The first request may wait for the app to compile, so it gets all of the remaining time.
            match http::fetch_url(url, remaining).await {
                Ok(response) => {
                    debug!(url = %http::redact_url(url), status = response.status().as_u16(), "the server responded");
                    break;
                }
                Err(error) => debug!(url = %http::redact_url(url), ?error, "the port sent no HTTP response"),
            }
        }
        sleep(POLL_INTERVAL).await;
    }
    true
}

/// Polls until the server at `url` is ready. Returns `false` if it still refuses connections at `deadline`.
pub(crate) async fn wait_until_ready(url: &Url, deadline: Instant) -> bool {
    while !is_ready(url, deadline).await {
        if Instant::now() >= deadline {
            return false;
        }
        sleep(POLL_INTERVAL).await;
    }
    true
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv4Addr, SocketAddr};

    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::{TcpListener, TcpSocket},
    };

    use super::*;

    /// Long enough that no test reaches it.
    const STARTUP_TIMEOUT: Duration = Duration::from_secs(30);
    const HTTP_RESPONSE: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\ncontent-length: 0\r\n\r\n";

    /// A loopback port that no other test can take. It refuses connections unless it has a listener.
    struct ReservedPort(TcpSocket);

    fn bind_socket(address: SocketAddr) -> TcpSocket {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseport(true).unwrap();
        socket.bind(address).unwrap();
        socket
    }

    impl ReservedPort {
        fn new() -> Self {
            Self(bind_socket((Ipv4Addr::LOCALHOST, 0).into()))
        }

        fn start_listener(&self) -> TcpListener {
            bind_socket(self.0.local_addr().unwrap()).listen(64).unwrap()
        }

        fn build_url(&self, origin: &str) -> Url {
            format!("{origin}:{}/", self.0.local_addr().unwrap().port()).parse().unwrap()
        }
    }

    /// Accepts connections until one sends data, and returns that one.
    async fn accept_request(listener: &TcpListener) -> TcpStream {
        loop {
            let (mut stream, _) = listener.accept().await.unwrap();
            if let Ok(1..) = stream.read(&mut [0; 4096]).await {
                return stream;
            }
        }
    }

    /// Checks a port that sends `response` to each request. Returns whether it is ready, and the request count.
    async fn check_port(origin: &str, response: &[u8]) -> (bool, usize) {
        let port = ReservedPort::new();
        let (listener, url, mut request_count) = (port.start_listener(), port.build_url(origin), 0);
        let serve = async {
            loop {
                accept_request(&listener).await.write_all(response).await.unwrap();
                request_count += 1;
            }
        };
        let is_ready = tokio::select! {
            is_ready = is_ready(&url, Instant::now() + STARTUP_TIMEOUT) => is_ready,
            () = serve => unreachable!(),
        };
        (is_ready, request_count)
    }

    #[tokio::test]
    async fn first_http_response_of_any_status_is_ready() {
        assert_eq!(check_port("http://127.0.0.1", HTTP_RESPONSE).await, (true, 1));
    }

    #[tokio::test]
    async fn localhost_subdomain_resolves_to_loopback() {
        assert_eq!(check_port("http://app.localhost", HTTP_RESPONSE).await, (true, 1));
    }

    #[tokio::test]
    async fn redirect_is_not_followed() {
        let redirect = b"HTTP/1.1 302 Found\r\nlocation: /login\r\ncontent-length: 0\r\n\r\n";
        assert_eq!(check_port("http://127.0.0.1", redirect).await, (true, 1));
    }

    #[tokio::test]
    async fn port_that_is_not_http_is_ready_after_consecutive_polls() {
        for response in [b"-ERR unknown command\r\n".as_slice(), b""] {
            assert_eq!(check_port("http://127.0.0.1", response).await, (true, MIN_ACCEPTED_POLLS - 1));
        }
    }

    #[tokio::test]
    async fn url_of_another_scheme_receives_no_request() {
        assert_eq!(check_port("tcp://127.0.0.1", b"").await, (true, 0));
    }

    #[tokio::test]
    async fn port_that_never_responds_is_ready_at_the_deadline() {
        let port = ReservedPort::new();
        let (_listener, deadline) = (port.start_listener(), Instant::now() + 2 * POLL_INTERVAL);
        assert!(wait_until_ready(&port.build_url("http://127.0.0.1"), deadline).await);
        assert!(Instant::now() >= deadline);
    }

    #[tokio::test]
    async fn closed_port_fails_at_the_deadline() {
        let (port, deadline) = (ReservedPort::new(), Instant::now() + 2 * POLL_INTERVAL);
        assert!(!wait_until_ready(&port.build_url("http://127.0.0.1"), deadline).await);
        assert!(Instant::now() >= deadline);
    }

    #[tokio::test]
    async fn port_that_closes_after_one_connection_is_not_ready() {
        let port = ReservedPort::new();
        let (listener, url) = (port.start_listener(), port.build_url("http://127.0.0.1"));
        let probe_port = async move { drop(listener.accept().await) };
        let (is_ready, ()) = tokio::join!(is_ready(&url, Instant::now() + STARTUP_TIMEOUT), probe_port);
        assert!(!is_ready);
    }

    #[tokio::test]
    async fn wait_outlasts_a_port_probe_and_ends_when_the_server_responds() {
        let port = ReservedPort::new();
        let (probe_listener, url) = (port.start_listener(), port.build_url("http://127.0.0.1"));
        let mut wait = std::pin::pin!(wait_until_ready(&url, Instant::now() + STARTUP_TIMEOUT));
        let start_server = async {
            let request = accept_request(&probe_listener).await;
            drop((probe_listener, request));
            accept_request(&port.start_listener()).await
        };
        let mut request = tokio::select! {
            is_ready = &mut wait => panic!("the wait returned {is_ready} before the server responded"),
            request = start_server => request,
        };
        request.write_all(HTTP_RESPONSE).await.unwrap();
        assert!(wait.await);
    }
}
