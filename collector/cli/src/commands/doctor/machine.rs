//! What the program would run on.

use std::path::Path;

use mstx_store::host;
use mstx_views::wording::{duration, plural};

use super::{Finding, Verdict, text_of, variable};

pub fn system() -> Finding {
    let kernel = text_of("/proc/sys/kernel/osrelease").unwrap_or_default();
    let cores = plural(std::thread::available_parallelism().map_or(1, usize::from) as u64, "usable core");
    let (version, machine) = (env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    (Verdict::Fact, format!("mstx {version}, Linux {kernel}, {machine}, {cores}"))
}

pub fn hypervisor() -> Finding {
    const NAMES: [&str; 6] = ["KVM", "QEMU", "VMware", "VirtualBox", "Xen", "Virtual Machine"];
    let clues = [
        "/sys/hypervisor/type",
        "/sys/class/dmi/id/product_name",
        "/sys/class/dmi/id/sys_vendor",
        "/sys/devices/system/clocksource/clocksource0/available_clocksource",
    ];
    let clues = clues.into_iter().filter_map(text_of).collect::<Vec<_>>().join(" ").to_lowercase();
    let has_flag = || {
        text_of("/proc/cpuinfo").is_some_and(|text| text.split_whitespace().any(|word| word == "hypervisor"))
    };
    let name = NAMES.into_iter().find(|name| clues.contains(&name.to_lowercase()));
    match name.or_else(|| has_flag().then_some("unnamed")) {
        Some(name) => {
            (Verdict::Fact, format!("{name}; ranges include any time for which it stops the guest"))
        }
        None => (Verdict::Fact, "none found".into()),
    }
}

pub fn container() -> Finding {
    let signs = [
        (variable("KUBERNETES_SERVICE_HOST").is_some(), "Kubernetes"),
        (Path::new("/.dockerenv").exists(), "Docker"),
        (Path::new("/run/.containerenv").exists(), "Podman"),
        (Path::new("/.singularity.d").exists(), "Apptainer"),
        (variable("container").is_some() || Path::new("/run/systemd/container").exists(), "unnamed"),
    ];
    match signs.into_iter().find(|&(is_present, _)| is_present) {
        Some((_, name)) => (Verdict::Fact, format!("{name}; record into a volume to keep the session")),
        None => (Verdict::Fact, "none found".into()),
    }
}

pub fn clock() -> Finding {
    let source = text_of("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    let step = |_| {
        let first = host::now();
        std::iter::repeat_with(host::now).find(|&next| next != first).map_or(0, |next| next.since(first))
    };
    let step = duration((0..50).map(step).min().unwrap_or(0));
    let facts = format!("source {}, smallest step seen {step}", source.as_deref().unwrap_or("unknown"));
    if host::has_steady_counter() {
        (Verdict::Works, format!("{facts}; calls read the cycle counter"))
    } else {
        (
            Verdict::Limited,
            format!("{facts}; calls read CLOCK_MONOTONIC, which costs more than the cycle counter"),
        )
    }
}
