//! What `collect` says and writes once its program has ended.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use mstx_launcher::Finished;
use mstx_reader::Job;
use mstx_views::notes::why_empty;

use super::Args;
use crate::commands::export::export_session;
use crate::commands::report;
use crate::layout::print_notes;
use crate::msprof::Files;
use crate::say;

/// Ends as the program did, unless that is success and a file that was asked for could not be written.
pub fn conclude(finished: &Finished, args: &Args) -> ExitCode {
    let whole_path = finished.session.folder();
    let name = Path::new(whole_path.file_name().unwrap_or_default());
    let folder = match args.output.as_os_str().as_encoded_bytes() {
        b"." => name.to_owned(),
        // The next command would take it for an option.
        [b'-', ..] => Path::new(".").join(&args.output).join(name),
        _ => args.output.join(name),
    };
    let has_traces = finished.session.has_traces();
    if let Err(error) = describe(has_traces, &folder, args) {
        say(format_args!("{error:#}"));
    }
    if !args.quiet {
        say(format_args!("recorded into {}", folder.display()));
        let view = if has_traces { Some("") } else { args.launcher.host_sys.first().map(|_| " --view host") };
        if let (Some(view), Ok(word)) = (view, shlex::try_quote(&folder.to_string_lossy())) {
            say(format_args!("next: mstx report {word}{view}"));
        }
    }
    // An export of nothing would only repeat the cause.
    let results = [
        (has_traces && args.msprof.files.is_some()).then(|| write_msprof_files(&folder, args)),
        (has_traces && args.open).then(|| show_page(&folder)),
    ];
    let errors: Vec<_> = results.into_iter().flatten().filter_map(Result::err).collect();
    errors.iter().for_each(|error| say(format_args!("{error:#}")));
    match finished.end_alike() {
        0 if !errors.is_empty() => ExitCode::from(2),
        status => ExitCode::from(status),
    }
}

/// Prints the summary, or why there is nothing to summarise.
fn describe(has_traces: bool, folder: &Path, args: &Args) -> anyhow::Result<()> {
    if has_traces && !args.quiet {
        report::brief(folder)?;
    } else if !has_traces && args.msprof.records_events() {
        print_notes(&[why_empty(&Job::open(&[folder.to_owned()])?)]);
    }
    Ok(())
}

/// Writes the `PROF_` folders of all sessions in `sessions` where msprof's scripts look for them.
pub fn write_msprof_files(sessions: &Path, args: &Args) -> anyhow::Result<()> {
    export_session(sessions, "msprof", &args.output, args.msprof.files == Some(Files::Db))?;
    if !args.quiet {
        say(format_args!("wrote {}", args.output.join("PROF_*").display()));
    }
    Ok(())
}

/// The page is beside the session, so that it does not count against a size limit.
fn show_page(session: &Path) -> anyhow::Result<()> {
    let page = std::path::absolute(session.with_extension("html"))?;
    export_session(session, "html", &page, false)?;
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    // Not waited for, since it may last as long as the browser does.
    let mut opener = Command::new("xdg-open");
    opener.arg(&page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    if (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) && opener.spawn().is_ok() {
        say(format_args!("opening {}", page.display()));
    } else {
        say(format_args!("open {} in a browser", page.display()));
    }
    Ok(())
}
