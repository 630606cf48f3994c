//! Reads the files that hold secrets, so that those are known before anything prints them.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use policy::secrets::{Secret, Use, in_file, in_printed, in_variable, is_dotenv, loaded_by};

use crate::process::SessionSpec;

#[rustfmt::skip]
const IN_HOME: &[&str] = &[
    ".aws/credentials", ".netrc", "_netrc", ".git-credentials", ".config/git/credentials", ".npmrc", ".yarnrc.yml",
    ".pypirc", ".pgpass", ".my.cnf", ".kube/config", ".docker/config.json", ".config/gh/hosts.yml", ".s3cfg",
    ".config/glab-cli/config.yml", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml", ".vault-token",
    ".gradle/gradle.properties", ".terraform.d/credentials.tfrc.json", ".config/rclone/rclone.conf",
    ".config/gcloud/application_default_credentials.json", ".cache/huggingface/token", ".ssh/id_rsa", ".ssh/id_ecdsa",
    ".ssh/id_ed25519", ".bundle/config",
];
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_KEY_FILE_BYTES: u64 = 16 << 10;
/// Listing a larger folder would hold up a command.
const MAX_ENTRIES: usize = 2000;

impl SessionSpec {
    /// The secrets in the home folder's credential files, if those have changed since they were last read.
    pub fn secrets_in_home(&self) -> Vec<Secret> {
        let home = self.inherited.home_dir();
        home.iter()
            .flat_map(|home| IN_HOME.iter().flat_map(|name| self.read(&home.join(name), Use::Loaded)))
            .collect()
    }

    /// Likewise for the dotenv files of the project and of `dir`, and for what `command` will load there.
    pub fn secrets_near(&self, dir: &Path, command: &str) -> Vec<Secret> {
        let mut files = Vec::new();
        for folder in [Some(dir), (dir != self.project).then_some(&*self.project)].into_iter().flatten() {
            if self.changed(folder).is_some() {
                let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_ENTRIES);
                files.extend(
                    entries.map(|it| it.path()).filter(|it| is_dotenv(it)).chain([folder.join(".env")]),
                );
            } else {
                files.extend(self.secrets.files_in(folder));
            }
        }
        let loaded =
            loaded_by(command).into_iter().map(|(path, how)| (self.inherited.expand(&path, dir), how));
        files
            .into_iter()
            .map(|path| (path, Use::Loaded))
            .chain(loaded)
            .flat_map(|(path, how)| self.read(&path, how))
            .collect()
    }

    fn changed(&self, path: &Path) -> Option<fs::Metadata> {
        let (metadata, mut stamp) = (fs::metadata(path).ok()?, DefaultHasher::new());
        (metadata.modified().ok(), metadata.len()).hash(&mut stamp);
        self.secrets.has_changed(path, stamp.finish()).then_some(metadata)
    }

    fn read(&self, path: &Path, how: Use) -> Vec<Secret> {
        let most = if how == Use::Printed { MAX_KEY_FILE_BYTES } else { MAX_FILE_BYTES };
        // A password manager may serve `.env` through a pipe, which would block.
        let is_plain = |it: fs::Metadata| it.is_file() && (1..=most).contains(&it.len());
        let metadata = if how == Use::Loaded { self.changed(path) } else { fs::metadata(path).ok() };
        let Some(Ok(bytes)) = metadata.is_some_and(is_plain).then(|| fs::read(path)) else {
            return Vec::new();
        };
        let (text, named) = (term::utf8::decode_file(&bytes), &self.guards.secret_names);
        match how {
            Use::Printed => in_printed(&path.file_name().unwrap_or_default().to_string_lossy(), &text),
            Use::Assigned(name) if !text.trim().contains('\n') => in_variable(name, &text, named),
            _ => in_file(&text, named),
        }
    }
}
