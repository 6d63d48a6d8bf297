//! The user's own `config.toml`: the only source of commands, addresses and credentials.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Home;
use crate::error::{Result, refuse};
use crate::files;
use crate::words::word_enum;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The name that the history records for what a person does.
    pub user: Option<String>,
    pub audit: AuditSettings,
    pub proof: ProofSettings,
    pub sync: SyncSettings,
    pub report: ReportSettings,
    pub mail: MailSettings,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditSettings {
    pub unpinned: Option<usize>,
    pub lease_s: u64,
}

impl Default for AuditSettings {
    fn default() -> Self {
        Self { unpinned: None, lease_s: 45 * 60 }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProofSettings {
    pub timeout_s: u64,
    pub memory_mb: u64,
    pub processes: u64,
    pub disk_mb: u64,
    pub output_mb: u64,
    /// How many times a failing command is run, to tell a flaky one.
    pub repeats: u32,
    /// What `bugs prepare` runs to warm the build.
    pub build: Option<String>,
    /// A command that runs proofs in a container or a virtual machine instead of the sandbox.
    pub runner: Option<String>,
    /// More folders that proofs may read.
    pub read_only: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub overlay: bool,
}

impl Default for ProofSettings {
    fn default() -> Self {
        Self {
            timeout_s: 300,
            memory_mb: 4096,
            processes: 1024,
            disk_mb: 4096,
            output_mb: 16,
            repeats: 3,
            build: None,
            runner: None,
            read_only: Vec::new(),
            env: BTreeMap::new(),
            overlay: true,
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SyncSettings {
    /// Local refs that a fix must reach. By default, the repository's default branch.
    pub branches: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReportSettings {
    pub name: Option<String>,
    pub address: Option<String>,
    /// Where the public dashboard is hosted.
    pub url: Option<String>,
    /// The tested tree as maintainers know it.
    pub tree: Option<String>,
    /// The value of an `Assisted-by:` trailer, for projects that want one.
    pub assisted_by: Option<String>,
}

impl ReportSettings {
    pub fn sender_name(&self) -> &str {
        self.name.as_deref().unwrap_or("bugs")
    }

    /// `local+ID@DOMAIN`.
    pub fn address_for(&self, id: &str) -> Option<String> {
        self.address.as_ref()?.split_once('@').map(|(local, domain)| format!("{local}+{id}@{domain}"))
    }

    pub fn page_of(&self, id: &str) -> Option<String> {
        self.url.as_ref().map(|url| format!("{}/bug/{id}/", url.trim_end_matches('/')))
    }
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MailSettings {
    pub security_contact: Option<String>,
    /// Everyone who has opted in to reports.
    pub recipients: Vec<String>,
    /// Everyone whose `#bugs` commands count.
    pub allowed_senders: Vec<String>,
    pub daily_limit: u32,
    /// public-inbox mirrors, mbox files and Maildirs.
    pub archives: Vec<PathBuf>,
    pub sendmail: Option<String>,
    pub smtp: Option<SmtpSettings>,
}

impl Default for MailSettings {
    fn default() -> Self {
        Self {
            security_contact: None,
            recipients: Vec::new(),
            allowed_senders: Vec::new(),
            daily_limit: 3,
            archives: Vec::new(),
            sendmail: None,
            smtp: None,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SmtpSettings {
    pub host: String,
    pub port: Option<u16>,
    pub tls: Option<Tls>,
    pub user: Option<String>,
    /// The environment variable that holds the password.
    pub password_env: Option<String>,
    /// A PEM file with a private certificate authority.
    pub ca_file: Option<PathBuf>,
}

word_enum! {
    Tls {
        StartTls = "starttls",
        Implicit = "implicit",
        /// Only to a relay on this machine.
        None = "none",
    }
}

impl Settings {
    /// Reads the settings, with those under `[project."LOCATION"]` laid over the rest.
    pub fn load(home: &Home, location: &Path) -> Result<Self> {
        let file = home.settings_file.display().to_string();
        let bytes = files::read_if_present(&home.settings_file)?.unwrap_or_default();
        let mut table = super::parse_table(&bytes, &file)?;
        if let Some(projects) = table.remove("project") {
            let toml::Value::Table(projects) = projects else {
                refuse!("{file}: `project` must hold tables such as [project.\"/path/to/checkout\".proof]");
            };
            for (path, own) in projects {
                let toml::Value::Table(own) = own else {
                    refuse!("{file}: `project.{path}` must be a table such as [project.\"/path/to/checkout\".proof]");
                };
                if Path::new(&path).canonicalize().is_ok_and(|path| path == location) {
                    lay_over(&mut table, own);
                }
            }
        }
        super::from_table(table, &file)
    }
}

fn lay_over(base: &mut toml::Table, upper: toml::Table) {
    for (key, value) in upper {
        match (base.get_mut(&key), value) {
            (Some(toml::Value::Table(base)), toml::Value::Table(upper)) => lay_over(base, upper),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}
