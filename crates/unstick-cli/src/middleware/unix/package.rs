//! Finds an installed provider and checks it against the lock file, as Terraform would have.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};
use unstick_hcl::{Locked, parse_lock_file};
use walkdir::WalkDir;

/// The providers that the configuration in `dir` is locked to.
pub fn locked(dir: &Path) -> anyhow::Result<Vec<Locked>> {
    match fs::read_to_string(dir.join(".terraform.lock.hcl")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        text => Ok(parse_lock_file(
            &text.context("cannot read the lock file")?,
        )?),
    }
}

/// The provider's program, once its package is known to be the one that was locked.
pub fn verified_program(data_dir: &Path, locked: &Locked) -> anyhow::Result<PathBuf> {
    let Locked {
        source, version, ..
    } = locked;
    let package = data_dir
        .join("providers")
        .join(source)
        .join(version)
        .join(platform());
    let package = package
        .canonicalize()
        .with_context(|| format!("{source} {version} is not installed"))?;
    let names = list(&package).with_context(|| format!("cannot read {source} {version}"))?;
    let hash = hash(&package, &names).with_context(|| format!("cannot read {source} {version}"))?;
    ensure!(
        locked.hashes.contains(&hash),
        "{source} {version} matches no checksum in the lock file"
    );
    let program = names
        .iter()
        .find(|name| !name.contains('/') && locked.is_executable(name));
    Ok(package.join(program.with_context(|| format!("{source} {version} has no program"))?))
}

/// This machine, as Go names it.
fn platform() -> String {
    let os = match std::env::consts::OS {
        "macos" => "darwin",
        os => os,
    };
    let arch = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        arch => arch,
    };
    format!("{os}_{arch}")
}

/// The package's files, sorted by their paths inside it.
fn list(package: &Path) -> anyhow::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in WalkDir::new(package) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            names.push(entry.path().strip_prefix(package)?.display().to_string());
        }
    }
    names.sort();
    Ok(names)
}

/// The `h1:` checksum: the hash of a `sha256sum` listing of the sorted files.
fn hash(package: &Path, names: &[String]) -> io::Result<String> {
    let mut listing = Sha256::new();
    for name in names {
        let mut file = BufReader::with_capacity(1 << 18, File::open(package.join(name))?);
        let mut contents = Sha256::new();
        io::copy(&mut file, &mut contents)?;
        listing.update(format!("{:x}  {name}\n", contents.finalize()));
    }
    Ok(format!("h1:{}", BASE64_STANDARD.encode(listing.finalize())))
}
