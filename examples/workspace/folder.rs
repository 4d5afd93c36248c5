//! Every file access. It goes through a cap-std `Dir`, which neither `..` nor a link can leave.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use cap_std::fs::{Dir, OpenOptions};
use mcp_caps::{prelude::*, url::Url};

pub const MAX_FILE_BYTES: usize = 1 << 20;

pub struct Folder {
    dir: Dir,
    pub path: PathBuf,
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        Ok(Self { dir, path: std::path::absolute(path)? })
    }

    pub fn uri(&self, file: &Path) -> String {
        Url::from_file_path(self.path.join(file)).map(String::from).unwrap_or_default()
    }

    /// The files among the first `limit` entries, and whether there were more entries.
    /// Links, and hidden entries such as `.git`, are left out.
    pub fn files(&self, limit: usize) -> (Vec<PathBuf>, bool) {
        let (mut files, mut pending, mut seen) = (Vec::new(), vec![PathBuf::new()], 0);
        while let Some(parent) = pending.pop() {
            let entries = self.dir.read_dir(Path::new(".").join(&parent));
            for entry in entries.into_iter().flatten().flatten().take(limit + 1 - seen) {
                seen += 1;
                let name = entry.file_name();
                match entry.file_type() {
                    _ if name.as_encoded_bytes().starts_with(b".") => {}
                    Ok(kind) if kind.is_dir() => pending.push(parent.join(name)),
                    Ok(kind) if kind.is_file() => files.push(parent.join(name)),
                    _ => {}
                }
            }
        }
        files.sort();
        (files, seen > limit)
    }

    /// The file's text, or `None` if there is no such file.
    pub fn read(&self, file: &Path) -> Result<Option<String>> {
        match self.dir.metadata(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            // Opening a pipe would block.
            Ok(metadata) if !metadata.is_file() => bail!("that is not a regular file"),
            other => other.context("cannot reach that file inside the workspace")?,
        };
        let mut bytes = Vec::new();
        self.dir.open(file)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_FILE_BYTES {
            bail!("the file is larger than {MAX_FILE_BYTES} bytes");
        }
        String::from_utf8(bytes).map(Some).context("the file is not UTF-8 text")
    }

    /// Saves all of `text` or none of it, and only if the file is still as `expected`.
    pub fn save(&self, file: &Path, expected: Option<&str>, text: &str) -> Result<()> {
        // Calls run at the same time, and two of them must not both pass the comparison.
        // Another program can still write in the instant between that and the rename.
        static SAVING: Mutex<()> = Mutex::new(());
        let _saving = SAVING.lock().unwrap_or_else(|poisoned| poisoned.into_inner());

        // Replace what a link points to, not the link.
        let file = if expected.is_some() { self.dir.canonicalize(file)? } else { file.into() };
        let draft =
            file.with_file_name(format!(".workspace-{}.tmp", UNIX_EPOCH.elapsed()?.as_nanos()));
        let output = self.dir.open_with(&draft, OpenOptions::new().write(true).create_new(true));
        let mut output = output.context("cannot write in that folder")?;
        let mut commit = || -> Result<()> {
            if expected.is_some() {
                output.set_permissions(self.dir.metadata(&file)?.permissions())?;
            }
            output.write_all(text.as_bytes())?;
            output.sync_all()?;
            if self.read(&file)?.as_deref() != expected {
                bail!("the file changed in the meantime, so nothing was written");
            }
            match expected {
                Some(_) => self.dir.rename(&draft, &self.dir, &file),
                // Unlike a rename, a link fails if the name has just been taken.
                None => self.dir.hard_link(&draft, &self.dir, &file),
            }
            .context("cannot save the file")
        };
        let result = commit();
        let _ = self.dir.remove_file(&draft);
        result
    }
}
