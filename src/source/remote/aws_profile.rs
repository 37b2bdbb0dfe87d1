//! A profile in `~/.aws/config` and `~/.aws/credentials`, which `object_store` doesn't read.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use ini::{Ini, ParseOption};
use jiff::{SignedDuration, Timestamp};
use object_store::aws::{AwsCredential, AwsCredentialProvider};
use object_store::{CredentialProvider, StaticCredentialProvider};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::variable;
use crate::model::{Error, Result};

/// Credentials are renewed this long before they expire.
const RENEWAL_MARGIN: SignedDuration = SignedDuration::from_mins(2);

pub struct Profile {
    name: String,
    settings: HashMap<String, String>,
}

impl Profile {
    /// The profile that `AWS_PROFILE` names, or else the default one, which need not exist.
    pub fn read() -> Result<Self> {
        let chosen = variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let name = chosen.clone().unwrap_or_else(|| "default".into());
        let config = read_file("AWS_CONFIG_FILE", "config")?;
        let credentials = read_file("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
        let sections = [
            config.section(Some("default")).filter(|_| name == "default"),
            config.section(Some(format!("profile {name}"))),
            credentials.section(Some(&name)),
        ];
        if chosen.is_some() && name != "default" && sections.iter().all(Option::is_none) {
            return Err(Error::refused(format!("the AWS profile {name} does not exist"))
                .with_hint("AWS_PROFILE names a section of ~/.aws/config or ~/.aws/credentials"));
        }
        let settings = sections.into_iter().flatten().flat_map(|section| section.iter());
        Ok(Self {
            settings: settings.map(|(key, value)| (key.to_lowercase(), value.to_owned())).collect(),
            name,
        })
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.settings.get(key).filter(|value| !value.is_empty()).cloned()
    }

    pub fn credentials(&self) -> Result<Option<AwsCredentialProvider>> {
        let command = if ["role_arn", "sso_session", "sso_start_url"]
            .iter()
            .any(|key| self.get(key).is_some())
        {
            // Roles and single sign-on, with their prompts and caches, are left to AWS's own program.
            let export =
                ["aws", "configure", "export-credentials", "--format", "process", "--profile", &self.name];
            export.map(String::from).into()
        } else if let Some((key_id, secret_key)) =
            self.get("aws_access_key_id").zip(self.get("aws_secret_access_key"))
        {
            let credential = AwsCredential { key_id, secret_key, token: self.get("aws_session_token") };
            return Ok(Some(Arc::new(StaticCredentialProvider::new(credential))));
        } else if let Some(command) = self.get("credential_process") {
            shlex::split(&command).unwrap_or_default()
        } else {
            return Ok(None);
        };
        Ok(Some(Arc::new(Process { command, held: Mutex::default() })))
    }
}

fn read_file(variable_name: &str, file_name: &str) -> Result<Ini> {
    let in_home = || Some(std::env::home_dir()?.join(".aws").join(file_name));
    let Some(path) = variable(variable_name).map(PathBuf::from).or_else(in_home) else {
        return Ok(Ini::new());
    };
    let verbatim = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
    match Ini::load_from_file_opt(&path, verbatim) {
        Ok(file) => Ok(file),
        // A service's user often has a home that is missing or closed to it.
        Err(ini::Error::Io(cause)) if cause.kind() == io::ErrorKind::NotFound || !path.exists() => {
            Ok(Ini::new())
        }
        Err(ini::Error::Io(cause)) => Err(Error::io(format!("read {}", path.display()), cause)),
        Err(ini::Error::Parse(cause)) => {
            Err(Error::refused(format!("cannot make sense of {} near line {}", path.display(), cause.line)))
        }
    }
}

/// A program that prints credentials, and is run again when they expire.
struct Process {
    command: Vec<String>,
    held: Mutex<Option<Lease>>,
}

struct Lease {
    credential: Arc<AwsCredential>,
    expires: Timestamp,
}

fn run(command: &[String]) -> Result<Lease> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Printed {
        access_key_id: String,
        secret_access_key: String,
        session_token: Option<String>,
        expiration: Option<String>,
    }
    let [program, arguments @ ..] = command else {
        return Err(Error::refused("the profile's credential_process is not a command"));
    };
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output =
        output.map_err(|cause| Error::io(format!("run {program}, which the profile needs"), cause))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::refused(format!("{program} failed: {:.300}", said.trim())));
    }
    // The parser's message could quote a secret.
    let printed: Printed = serde_json::from_slice(&output.stdout)
        .map_err(|_| Error::refused(format!("{program} did not print credentials as JSON")))?;
    let Printed { access_key_id: key_id, secret_access_key: secret_key, session_token: token, expiration } =
        printed;
    let expires = expiration.and_then(|time| time.parse().ok()).unwrap_or(Timestamp::MAX);
    Ok(Lease { credential: Arc::new(AwsCredential { key_id, secret_key, token }), expires })
}

impl Process {
    async fn credential(&self) -> Result<Arc<AwsCredential>> {
        let mut held = self.held.lock().await;
        let lease =
            match held.take_if(|lease| Timestamp::now().duration_until(lease.expires) > RENEWAL_MARGIN) {
                Some(lease) => lease,
                None => {
                    let command = self.command.clone();
                    let running = tokio::task::spawn_blocking(move || run(&command));
                    running.await.map_err(|cause| Error::io("get credentials", cause.into()))??
                }
            };
        Ok(held.insert(lease).credential.clone())
    }
}

impl CredentialProvider for Process {
    type Credential = AwsCredential;

    fn get_credential<'a: 'b, 'b>(&'a self) -> BoxFuture<'b, object_store::Result<Arc<AwsCredential>>> {
        let failed = |error: Error| object_store::Error::Generic { store: "S3", source: error.into() };
        Box::pin(async move { self.credential().await.map_err(failed) })
    }
}

impl std::fmt::Debug for Process {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Process").finish_non_exhaustive()
    }
}
