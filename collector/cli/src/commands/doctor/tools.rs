//! Huawei's software, and other msTX tools.

use std::path::PathBuf;

use mstx_launcher::{TOOL_VARIABLE, is_collector};

use super::{Finding, Verdict, text_of, variable};

pub fn cann() -> Finding {
    let named = ["ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"].into_iter().filter_map(variable);
    let roots = [Some("/usr/local".into()), variable("HOME")].into_iter().flatten();
    let usual = roots
        .flat_map(|root: PathBuf| ["cann", "ascend-toolkit/latest"].map(|end| root.join("Ascend").join(end)));
    let detail = match named.chain(usual).find(|folder| folder.is_dir()) {
        Some(folder) => {
            format!("at {}; mstx records the host's side, and device times need msprof", folder.display())
        }
        None => "none found; mstx needs none".into(),
    };
    (Verdict::Fact, detail)
}

pub fn competitor() -> Finding {
    const PRELOADED_TOOLS: [&str; 3] = ["mspti", "leaks", "memscope"];
    let injected = variable(TOOL_VARIABLE).filter(|path| !is_collector(path));
    let injected = injected.map(|path| format!("{TOOL_VARIABLE} names {}", path.display()));
    let preloads =
        [variable("LD_PRELOAD").map(|list| list.display().to_string()), text_of("/etc/ld.so.preload")];
    let is_tool = |path: &&str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        PRELOADED_TOOLS.iter().any(|tool| name.contains(tool)) && !is_collector(name.as_ref())
    };
    let preloaded = preloads.iter().flatten().flat_map(|list| list.split([':', ' ', '\n'])).filter(is_tool);
    let found: Vec<_> =
        injected.into_iter().chain(preloaded.map(|path| format!("{path} is preloaded"))).collect();
    if found.is_empty() {
        (Verdict::Works, "none found".into())
    } else {
        (Verdict::Limited, format!("{}; a program has one tool, and mstx takes its place", found.join(", ")))
    }
}
