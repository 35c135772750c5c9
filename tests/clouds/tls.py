"""One self-signed certificate for every cloud whose clients insist on TLS."""

import atexit
import shutil
import ssl
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Identity:
    context: ssl.SSLContext
    certificate: Path
    key: Path


@cache
def self_signed() -> Identity:
    directory = Path(tempfile.mkdtemp(prefix="simulated-tls-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    key, certificate = directory / "key.pem", directory / "certificate.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    command += ["-subj", "/CN=simulated", "-addext", "subjectAltName=IP:127.0.0.1"]
    command += ["-keyout", str(key), "-out", str(certificate)]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return Identity(context, certificate, key)
