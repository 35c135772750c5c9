//! As much of gRPC as it takes to forward any call, and to send one that has a single message.

use std::future::ready;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue, Request, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Empty, Full};
use hyper::body::{Frame, Incoming};

pub type Body = UnsyncBoxBody<Bytes, hyper::Error>;

/// A flag for compression, and the length.
pub const PREFIX: usize = 5;
const STATUS: &str = "grpc-status";
const GRPC: HeaderValue = HeaderValue::from_static("application/grpc");

#[derive(Clone, Copy)]
pub enum Code {
    Ok = 0,
    Cancelled = 1,
    /// What Terraform reports as "Plugin did not respond".
    Unavailable = 14,
}

impl Code {
    pub fn headers(self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.insert(STATUS, (self as u16).into());
        headers
    }

    /// A response with no message.
    pub fn response(self) -> Response<Body> {
        let mut response = response(Empty::new().map_err(|never| match never {}).boxed_unsync());
        response.headers_mut().extend(self.headers());
        response
    }
}

/// A response whose `body` ends with its status.
pub fn response(body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, GRPC);
    response
}

pub fn body(bytes: Bytes) -> Body {
    Full::new(bytes)
        .map_err(|never| match never {})
        .boxed_unsync()
}

fn frame(message: &[u8]) -> Bytes {
    let mut framed = Vec::with_capacity(PREFIX + message.len());
    framed.put_u8(0);
    framed.put_u32(u32::try_from(message.len()).unwrap_or(u32::MAX));
    framed.put_slice(message);
    framed.into()
}

/// The message in `framed`, if there is exactly one and it is not compressed.
pub fn unframe(mut framed: Bytes) -> Option<Bytes> {
    let (compressed, length) = (framed.try_get_u8().ok()?, framed.try_get_u32().ok()?);
    (compressed == 0 && usize::try_from(length) == Ok(framed.len())).then_some(framed)
}

/// Takes the first message of a stream from `pending`, once all of it is there.
pub fn next_message(pending: &mut BytesMut) -> Option<Bytes> {
    let length = PREFIX + usize::try_from(pending.get(1..)?.try_get_u32().ok()?).ok()?;
    (pending.len() >= length).then(|| pending.split_to(length).freeze().slice(PREFIX..))
}

pub fn request(path: &str, message: &[u8]) -> http::Result<Request<Body>> {
    Request::post(format!("http://provider{path}"))
        .header(CONTENT_TYPE, GRPC)
        .header(TE, "trailers")
        .body(body(frame(message)))
}

/// A whole response, which can be looked into and still be passed on as it came.
#[derive(Clone)]
pub struct Unary {
    headers: HeaderMap,
    data: Bytes,
    trailers: Option<HeaderMap>,
}

impl Unary {
    pub async fn collect(response: Response<Incoming>) -> hyper::Result<Self> {
        let (head, body) = response.into_parts();
        let body = body.collect().await?;
        let trailers = body.trailers().cloned();
        Ok(Self {
            headers: head.headers,
            trailers,
            data: body.to_bytes(),
        })
    }

    pub fn of(message: &[u8]) -> Self {
        Self {
            headers: HeaderMap::from_iter([(CONTENT_TYPE, GRPC)]),
            data: frame(message),
            trailers: Some(Code::Ok.headers()),
        }
    }

    /// The message, unless gRPC itself reports a failure.
    pub fn message(&self) -> Option<Bytes> {
        let status = self.trailers.as_ref()?.get(STATUS)?;
        unframe(self.data.clone()).filter(|_| status == "0")
    }

    pub fn into_response(self) -> Response<Body> {
        let body = match self.trailers {
            Some(trailers) => body(self.data)
                .with_trailers(ready(Some(Ok(trailers))))
                .boxed_unsync(),
            None => body(self.data),
        };
        let mut response = Response::new(body);
        *response.headers_mut() = self.headers;
        response
    }
}

/// A response's body on its way through, frame by frame. `watch` sees each piece of data.
pub struct WatchedBody<F> {
    pub body: Option<Incoming>,
    pub watch: F,
}

impl<F: FnMut(&Bytes) + Unpin> hyper::body::Body for WatchedBody<F> {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Some(body) = &mut self.body else {
            return Poll::Ready(None);
        };
        let frame = std::task::ready!(Pin::new(body).poll_frame(context)).map(|frame| {
            // The provider died: say what Terraform's own client would have concluded.
            frame.unwrap_or_else(|_| {
                self.body = None;
                Frame::trailers(Code::Unavailable.headers())
            })
        });
        if let Some(data) = frame.as_ref().and_then(Frame::data_ref) {
            (self.watch)(data);
        }
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_none_or(Incoming::is_end_stream)
    }
}
