//! SMTP with TLS, or sendmail.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, Tls as Wrapping, TlsParameters};
use lettre::{SmtpTransport, Transport as _};

use super::{Address, Draft};
use crate::config::{SmtpSettings, Tls};
use crate::error::{IoContext, Result, refusal, refuse};
use crate::project::Project;

pub enum Transport {
    Smtp(SmtpTransport),
    /// The program and its first arguments.
    Sendmail(String, Vec<String>),
}

pub enum Failure {
    /// It certainly did not go.
    Rejected(String),
    Unknown(String),
}

impl Transport {
    pub fn of(project: &Project) -> Result<Self> {
        let mail = &project.settings.mail;
        let sendmail = mail.sendmail.as_deref().and_then(shlex::split).unwrap_or_default();
        match (&mail.smtp, sendmail.split_first()) {
            (Some(settings), None) => smtp(settings).map(Self::Smtp),
            (None, Some((program, args))) => Ok(Self::Sendmail(program.clone(), args.to_vec())),
            _ => refuse!("set either [mail.smtp] or `mail.sendmail` in {}", project.home.settings_file.display()),
        }
    }

    /// Fails now, while it is still certain that nothing has been sent.
    pub fn check_connection(&self) -> Result<()> {
        let Self::Smtp(smtp) = self else { return Ok(()) };
        smtp.test_connection()
            .map(drop)
            .map_err(|error| refusal!("cannot use the SMTP server: {error}. Check [mail.smtp]; nothing was sent"))
    }

    pub fn deliver(&self, draft: &Draft) -> std::result::Result<(), Failure> {
        let rejected = |error: &dyn std::fmt::Display| Failure::Rejected(error.to_string());
        match self {
            Self::Smtp(smtp) => {
                let parse =
                    |address: &Address| address.as_str().parse::<lettre::Address>().map_err(|error| rejected(&error));
                let envelope = lettre::address::Envelope::new(
                    Some(parse(&draft.from)?),
                    draft.to().iter().map(parse).collect::<std::result::Result<_, _>>()?,
                );
                // The client ends the last line itself.
                let message = draft.message.strip_suffix('\n').unwrap_or(&draft.message).replace('\n', "\r\n");
                let sent = smtp.send_raw(&envelope.map_err(|error| rejected(&error))?, message.as_bytes());
                sent.map(drop).map_err(|error| {
                    if error.is_permanent() || error.is_transient() || error.is_client() {
                        rejected(&error)
                    } else {
                        Failure::Unknown(error.to_string())
                    }
                })
            }
            Self::Sendmail(program, args) => {
                let mut command = Command::new(program);
                command
                    .args(args)
                    .args(["-i", "-f", draft.from.as_str(), "--"])
                    .args(draft.to().iter().map(Address::as_str));
                let mut child = command
                    .stdin(Stdio::piped())
                    .stdout(Stdio::null())
                    .spawn()
                    .map_err(|error| rejected(&format!("cannot run {program}: {error}")))?;
                // Its exit status says whether it took the mail.
                let _ = child.stdin.take().map(|mut input| input.write_all(draft.message.as_bytes()));
                match child.wait().map(|status| status.code()) {
                    Ok(Some(0)) => Ok(()),
                    Ok(Some(status)) => Err(rejected(&format!("{program} exited with {status}"))),
                    _ => Err(Failure::Unknown(format!("{program} was killed"))),
                }
            }
        }
    }
}

fn smtp(settings: &SmtpSettings) -> Result<SmtpTransport> {
    let unusable = |error: lettre::transport::smtp::Error| refusal!("[mail.smtp]: {error}");
    let mut parameters = TlsParameters::builder(settings.host.clone());
    if let Some(file) = &settings.ca_file {
        parameters = parameters
            .add_root_certificate(Certificate::from_pem(&std::fs::read(file).on("read", file)?).map_err(unusable)?);
    }
    let is_local = settings.host == "localhost"
        || settings.host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
    let (wrapping, usual_port) =
        match settings.tls.unwrap_or(if settings.port == Some(465) { Tls::Implicit } else { Tls::StartTls }) {
            Tls::StartTls => (Wrapping::Required(parameters.build().map_err(unusable)?), 587),
            Tls::Implicit => (Wrapping::Wrapper(parameters.build().map_err(unusable)?), 465),
            Tls::None if is_local => (Wrapping::None, 25),
            Tls::None => refuse!(
                "[mail.smtp]: `tls = \"none\"` is only for a relay on this machine. Use \"starttls\" or \"implicit\""
            ),
        };
    let mut builder = SmtpTransport::builder_dangerous(&settings.host)
        .tls(wrapping)
        .port(settings.port.unwrap_or(usual_port))
        .timeout(Some(Duration::from_secs(60)));
    if let Some(user) = &settings.user {
        let variable = settings.password_env.as_deref().unwrap_or("BUGS_SMTP_PASSWORD");
        let password = std::env::var(variable)
            .map_err(|_| refusal!("set the SMTP password in the environment variable {variable}"))?;
        builder = builder.credentials(Credentials::new(user.clone(), password));
    }
    Ok(builder.build())
}
