//! Names of ranges in which a process waits for others.

const DOMAIN: &str = "communication";
const OPERATIONS: [&str; 7] =
    ["allreduce", "allgather", "reducescatter", "alltoall", "broadcast", "bcast", "barrier"];
const LIBRARIES: [&str; 7] = ["mpi_", "hccl", "hcom", "nccl", "gloo:", "c10d:", "collective"];

/// Whether the domain or the name says that this is a collective.
pub(crate) fn is_collective(domain: &str, name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let joined = name.replace(['_', '-', ' '], "");
    domain == DOMAIN
        || LIBRARIES.iter().any(|library| name.starts_with(library))
        || OPERATIONS.iter().any(|operation| joined.contains(operation))
}
