//! A provider's schema, kept from the first run for the later ones. It can run to tens of
//! megabytes, which take the provider seconds to produce, so it waits in a file that has no name.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::{Buf, Bytes};
use hyper::body::Frame;
use unstick_core::Rules;
use unstick_plugin::{Schema, SchemaReader};

use super::grpc::{Code, PREFIX};

const CHUNK: usize = 1 << 18;

/// Takes in the pieces of a schema's response.
pub struct Recorder {
    reader: SchemaReader,
    prefix: Vec<u8>,
    length: u64,
    file: Option<File>,
}

impl Recorder {
    pub fn new(directory: &Path, rules: &Rules) -> Self {
        Self {
            reader: SchemaReader::new(rules),
            prefix: Vec::new(),
            length: 0,
            file: tempfile::tempfile_in(directory).ok(),
        }
    }

    /// Whether the message is whole with `data`.
    pub fn push(&mut self, data: &[u8]) -> bool {
        self.file.take_if(|file| file.write_all(data).is_err());
        let (start, rest) = data.split_at(data.len().min(PREFIX - self.prefix.len()));
        self.prefix.extend_from_slice(start);
        self.reader.push(rest);
        self.length += rest.len() as u64;
        // Read together with a flag of zero, the prefix is the length.
        self.prefix.as_slice().try_get_uint(PREFIX) == Ok(self.length)
    }

    /// What is kept of the schema, and all of it if the provider need not be asked again.
    pub fn finish(self) -> Option<(Schema, Option<Replay>)> {
        let schema = self.reader.finish()?;
        let file = self.file.filter(|_| schema.is_reusable());
        let replay = file.map(|file| Replay {
            file: Arc::new(file),
            at: Some(0),
        });
        Some((schema, replay))
    }
}

/// The body of the response again.
#[derive(Clone)]
pub struct Replay {
    file: Arc<File>,
    at: Option<u64>,
}

impl hyper::body::Body for Replay {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        Poll::Ready(self.at.take().map(|at| {
            let mut chunk = vec![0; CHUNK];
            Ok(match self.file.read_at(&mut chunk, at) {
                Ok(0) => Frame::trailers(Code::Ok.headers()),
                Ok(length) => {
                    chunk.truncate(length);
                    self.at = Some(at + length as u64);
                    Frame::data(chunk.into())
                }
                Err(_) => Frame::trailers(Code::Unavailable.headers()),
            })
        }))
    }
}
