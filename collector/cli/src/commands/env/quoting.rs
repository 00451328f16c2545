//! Spelling variables so that a shell, systemd or a JSON reader gets exactly their bytes.

use std::ffi::OsStr;
use std::fmt::Write;

use anyhow::{Context, bail};
use mstx_launcher::Variable;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// Commands for `eval` in any POSIX shell
    Sh,
    /// A file for a unit's EnvironmentFile=
    Systemd,
    /// One object, for Ray's env_vars or a Kubernetes ConfigMap's data
    Json,
}

impl Format {
    /// Formats that cannot unset a variable make it empty, which the collector takes as the same.
    pub fn spell(self, variables: &[Variable], is_for_terminal: bool) -> anyhow::Result<String> {
        let (mut lines, mut unset) = (Vec::new(), Vec::new());
        for &(name, ref value) in variables {
            let text = || {
                let text = value.as_deref().unwrap_or_default().to_str();
                text.with_context(|| format!("{name} would not be UTF-8, which only --format sh can hold"))
            };
            match (self, value) {
                (Self::Sh, Some(value)) => lines.push(format!("export {name}={}", for_shell(value))),
                (Self::Sh, None) => unset.push(name),
                (Self::Systemd, _) => {
                    lines.push(format!("{name}={}", for_systemd(text()?, is_for_terminal).context(name)?));
                }
                (Self::Json, _) => lines.push(format!("  \"{name}\": {}", for_json(text()?))),
            }
        }
        if !unset.is_empty() {
            lines.push(format!("unset {}", unset.join(" ")));
        }
        Ok(match self {
            Self::Sh | Self::Systemd => lines.join("\n") + "\n",
            Self::Json => format!("{{\n{}\n}}\n", lines.join(",\n")),
        })
    }
}

fn is_terminal_command(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
}

/// Single quotes keep everything but themselves. What a terminal would obey or mangle goes through `printf`.
pub fn for_shell(value: &OsStr) -> String {
    let mut word = String::from("'");
    let print = |word: &mut String, bytes: &[u8]| {
        for byte in bytes {
            let _ = write!(word, r#"'"$(printf '\{byte:03o}')"'"#);
        }
    };
    for chunk in value.as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\'' => word.push_str(r"'\''"),
                _ if is_terminal_command(character) => {
                    print(&mut word, character.encode_utf8(&mut [0; 4]).as_bytes());
                }
                _ => word.push(character),
            }
        }
        print(&mut word, chunk.invalid());
    }
    word + "'"
}

/// By systemd.exec(5): inside double quotes, a backslash keeps a following `"`, `\`, `` ` `` or `$`, and all else
/// stands for itself.
fn for_systemd(value: &str, is_for_terminal: bool) -> anyhow::Result<String> {
    let mut word = String::from('"');
    for character in value.chars() {
        let code = u32::from(character);
        if matches!(code, 0xFEFF | 0xFDD0..=0xFDEF) || code & 0xFFFE == 0xFFFE {
            bail!("systemd does not accept U+{code:04X}; leave it out");
        }
        if is_for_terminal && is_terminal_command(character) {
            bail!("systemd has no escape for U+{code:04X}, which a terminal would obey; print to a file");
        }
        if matches!(character, '"' | '\\' | '`' | '$') {
            word.push('\\');
        }
        word.push(character);
    }
    Ok(word + "\"")
}

/// JSON may leave DEL and the C1 controls as they are, but a terminal obeys them.
fn for_json(value: &str) -> String {
    let escape = |character: char| match character {
        _ if character.is_control() => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    };
    serde_json::Value::from(value).to_string().chars().map(escape).collect()
}
