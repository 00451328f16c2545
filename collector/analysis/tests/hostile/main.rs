//! The quick, seeded version of the fuzz target in `.fuzz/`.

mod audit;
mod forgery;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const SESSIONS: usize = 1500;

#[test]
fn no_forged_session_breaks_the_reader() {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut readable = 0;
    for session in 0..SESSIONS {
        let mut bytes = vec![0; 100 + session];
        random.fill_bytes(&mut bytes);
        let folder = tempfile::tempdir().unwrap();
        forgery::forge(&bytes, folder.path());
        readable += usize::from(audit::audit(folder.path()) > 0);
    }
    assert!(readable > SESSIONS / 2, "only {readable} sessions got past the checksums");
}
