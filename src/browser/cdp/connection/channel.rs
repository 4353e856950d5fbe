//! Carries protocol messages over a pair of pipes or a WebSocket.

use std::io;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{SinkExt, Stream, StreamExt, TryStreamExt, future, sink, stream};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::TcpStream,
};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream,
    tungstenite::{self, Message, protocol::WebSocketConfig},
};

use crate::browser::driver::PageError;

/// Larger than any message that Chromium sends.
const MAX_MESSAGE_BYTES: usize = 512 << 20;

/// A bidirectional channel of complete messages. `incoming` ends when the browser disconnects.
pub(crate) struct MessageChannel {
    pub incoming: stream::BoxStream<'static, Vec<u8>>,
    pub outgoing: std::pin::Pin<Box<dyn futures::Sink<String, Error = io::Error> + Send>>,
}

impl MessageChannel {
    /// Each message is terminated by a NUL byte.
    pub(crate) fn from_pipes(
        reader: impl AsyncRead + Send + Unpin + 'static,
        writer: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        let outgoing = sink::unfold(writer, |mut writer, mut message: String| async move {
            message.push('\0');
            writer.write_all(message.as_bytes()).await.map(|()| writer)
        });
        Self { incoming: read_messages(reader).boxed(), outgoing: Box::pin(outgoing) }
    }

    pub(crate) async fn connect_websocket(url: &str) -> Result<Self, tungstenite::Error> {
        let max_bytes = Some(MAX_MESSAGE_BYTES);
        let config = WebSocketConfig::default().max_message_size(max_bytes).max_frame_size(max_bytes);
        // With Nagle's algorithm on, each call would take 40 ms.
        let (socket, _): (WebSocketStream<MaybeTlsStream<TcpStream>>, _) =
            tokio_tungstenite::connect_async_with_config(url, Some(config), true).await?;
        let (writer, reader) = socket.split();
        let text_messages = reader.try_filter(|message| future::ready(message.is_text()));
        let incoming =
            text_messages.scan((), |(), message| future::ready(message.ok().map(|text| text.into_data().into())));
        let outgoing = writer.sink_map_err(io::Error::other).with(|text: String| future::ok(Message::text(text)));
        Ok(Self { incoming: incoming.boxed(), outgoing: Box::pin(outgoing) })
    }
}

fn read_messages(reader: impl AsyncRead + Unpin) -> impl Stream<Item = Vec<u8>> {
    stream::unfold(BufReader::with_capacity(1 << 16, reader), |mut reader| async move {
        let mut message = Vec::new();
        (&mut reader).take(MAX_MESSAGE_BYTES as u64).read_until(0, &mut message).await.ok()?;
        (message.pop() == Some(0)).then_some((message, reader))
    })
}

/// Replaces each escaped lone surrogate in `json` with U+FFFD. JavaScript strings may contain
/// lone surrogates, but Rust strings may not.
pub(crate) fn replace_lone_surrogates(json: &mut [u8]) {
    let mut offset = 0;
    while let Some(distance) = json.get(offset..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        offset += distance;
        offset += match (parse_escaped_code_unit(json, offset), parse_escaped_code_unit(json, offset + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                json[offset..offset + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
}

fn parse_escaped_code_unit(json: &[u8], offset: usize) -> Option<u16> {
    let digits = json.get(offset..offset + 6)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

/// Decodes binary data, which messages encode as Base64.
pub(crate) fn decode_base64(base64: &str) -> Result<Vec<u8>, PageError> {
    BASE64_STANDARD
        .decode(base64)
        .map_err(|error| PageError::Other(format!("the browser sent invalid Base64: {error}")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::model::build_proptest_config(1))]

        #[test]
        fn any_utf16_text_is_parsed(units in prop::collection::vec(prop_oneof![0xD7FE..0xE002u16, Just(0x5C), Just(0x75)], 0..12)) {
            let escape = |unit: &u16| match unit {
                0x5C => r"\\".to_owned(),
                0x75 => "u".to_owned(),
                _ => format!("\\u{unit:04x}"),
            };
            let mut json = format!("\"{}\"", units.iter().map(escape).collect::<String>()).into_bytes();
            replace_lone_surrogates(&mut json);
            prop_assert_eq!(serde_json::from_slice::<String>(&json)?, String::from_utf16_lossy(&units));
        }

        #[test]
        fn any_bytes_are_framed_and_truncated_message_is_dropped(text in r"[\x00\\ud80c]{0,60}") {
            let mut messages: Vec<_> = futures::executor::block_on(read_messages(text.as_bytes()).collect());
            let mut expected: Vec<_> = text.split('\0').map(str::as_bytes).collect();
            expected.pop();
            prop_assert_eq!(&messages, &expected);
            messages.iter_mut().for_each(|message| replace_lone_surrogates(message));
        }
    }
}
