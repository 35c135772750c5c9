//! The file of updates that are not verified.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::Context;
use unstick_apply::unverified::Notes;

pub fn load(path: &Path) -> anyhow::Result<Notes> {
    let read = || match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Notes::default()),
        json => anyhow::Ok(serde_json::from_str(json?.trim_start_matches('\u{feff}'))?),
    };
    read().with_context(|| {
        format!(
            "cannot read {}, which lists the updates that earlier applies left unverified",
            path.display()
        )
    })
}

pub fn save(path: &Path, notes: &Notes) -> anyhow::Result<()> {
    let write = || {
        if notes.is_empty() {
            return fs::remove_file(path);
        }
        let directory = path.with_file_name("");
        fs::create_dir_all(&directory)?;
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(&serde_json::to_vec_pretty(notes)?)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
