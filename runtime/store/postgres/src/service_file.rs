//! libpq's connection service files, in which a `[name]` heads lines of `parameter=value`.

use crate::settings::{Settings, is_parameter};
use std::path::{Path, PathBuf};

type Parameters = Vec<(String, String)>;

/// From the user's file, or else the system's.
pub(crate) fn read(service: &str, settings: &Settings) -> Result<Parameters, String> {
    let own = settings.variable("PGSERVICEFILE").map(PathBuf::from);
    let own = own.or_else(|| settings.at_home(".pg_service.conf"));
    let shared = settings.variable("PGSYSCONFDIR").map(|it| Path::new(it).join("pg_service.conf"));
    for file in own.into_iter().chain(shared.filter(|file| file.exists())) {
        let unreadable = |cause| format!("cannot read the services `{}`: {cause}", file.display());
        let bytes = std::fs::read(&file).map_err(|error| unreadable(error.to_string()))?;
        let text = whip_core::document::text(&bytes).map_err(unreadable)?;
        if let Some(parameters) = section(text, service).map_err(unreadable)? {
            return Ok(parameters);
        }
    }
    Err(format!(
        "the service `{service}` is in none of PGSERVICEFILE, ~/.pg_service.conf and PGSYSCONFDIR"
    ))
}

fn section(text: &str, service: &str) -> Result<Option<Parameters>, String> {
    let heading = format!("[{service}]");
    let mut lines = text.lines().map(str::trim).zip(1..);
    if !lines.any(|(line, _)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let parameter = |(line, number): (&str, u32)| {
        let pair =
            line.split_once('=').filter(|(name, _)| is_parameter(name) && *name != "service");
        let (name, value) = pair.ok_or(format!("line {number} is not `PARAMETER=VALUE`"))?;
        Ok((name.into(), value.into()))
    };
    let lines = lines.take_while(|(line, _)| !line.starts_with('['));
    let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    lines.map(parameter).collect::<Result<_, _>>().map(Some)
}

#[test]
fn a_service_is_its_own_section_however_the_lines_end() {
    let text = "[a]\r\nhost=x\r\n[ab]\r\n # note\r\n\r\n options=-c a=b \r\n[c]\r\nport = 1\r\n";
    assert_eq!(section(text, "ab"), Ok(Some(vec![("options".into(), "-c a=b".into())])));
    assert_eq!(section(text, "b"), Ok(None));
    assert_eq!(section(text, "c"), Err("line 8 is not `PARAMETER=VALUE`".into()));
}
