//! Whatever the encoder accepts, the decoder gives back; whatever the decoder is given, it survives.

use std::collections::HashMap;

use mstx_format::{
    BlockHeader, BlockLabel, Decoder, Encoder, MAX_MESSAGE_BYTES, MemoryEvent, Message, Nanos, Record,
    RegionKey,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Debug, PartialEq)]
enum Call {
    Named { id: Option<u64>, text: Vec<u8>, domain: u32, stream: u64 },
    End(u32),
    Memory(u32, MemoryEvent),
}

fn domain_name(number: u32) -> Vec<u8> {
    format!("domain {number}").into_bytes()
}

/// Encodes what fits, and returns that with the payload.
fn encode(calls: &[(u64, Call)], words: usize) -> (Vec<(Nanos, Call)>, Vec<u32>) {
    let label = BlockLabel { sequence: 7, ..BlockLabel::default() };
    let (mut encoder, mut payload) = (<Encoder as bytemuck::Zeroable>::zeroed(), vec![u32::MAX; words]);
    encoder.begin(&label);
    let (mut time, mut accepted) = (Nanos(0), Vec::new());
    for (pause, call) in calls {
        time = time.plus(*pause);
        // The quick ways take what they can of about half of the calls.
        let is_quick = pause % 2 == 0;
        let result = match *call {
            Call::Named { id, ref text, domain, stream } => {
                let (name, message) = (domain_name(domain), Message::new(text, domain, stream));
                let quick = is_quick.then(|| encoder.try_named(&mut payload, time, id, &message)).flatten();
                quick.map_or_else(|| encoder.named(&mut payload, time, id, &message, || &name), Ok)
            }
            Call::End(low_id) => {
                let quick = is_quick.then(|| encoder.try_end(&mut payload, time, low_id)).flatten();
                quick.map_or_else(|| encoder.end(&mut payload, time, low_id), Ok)
            }
            Call::Memory(domain, event) => {
                let name = domain_name(domain);
                encoder.memory(&mut payload, time, domain, event, || &name)
            }
        };
        accepted.extend(result.ok().map(|()| (time, call.clone())));
    }
    payload.truncate(encoder.commit().words as usize);
    assert!(BlockHeader { commit: encoder.commit(), label, ..BlockHeader::default() }.matches(&payload));
    (accepted, payload)
}

fn decode(payload: &[u32]) -> Vec<(Nanos, Call)> {
    let (mut decoder, mut calls) = (Decoder::new(Nanos(0)), Vec::new());
    let (mut messages, mut domains) = (HashMap::new(), HashMap::from([(0, domain_name(0))]));
    while let Some(record) = decoder.next(payload).unwrap() {
        let named = |message: &Message<'_>, id| {
            assert_eq!(domains[&message.domain], domain_name(message.domain));
            Call::Named { id, text: message.text.to_vec(), domain: message.domain, stream: message.stream }
        };
        match record {
            Record::Domain { number, name } => drop(domains.insert(number, name.to_vec())),
            Record::Message { index, message } => drop(messages.insert(index, message)),
            Record::Mark { time, message } => calls.push((time, named(&messages[&message], None))),
            Record::Start { time, message, id } => calls.push((time, named(&messages[&message], Some(id)))),
            Record::End { time, low_id } => calls.push((time, Call::End(low_id))),
            Record::Extension { .. } => panic!("none was written"),
            Record::Memory { time, domain, event } => {
                assert_eq!(domains[&domain], domain_name(domain));
                calls.push((time, Call::Memory(domain, event)));
            }
        }
    }
    calls
}

fn call() -> impl Strategy<Value = Call> {
    let id = || prop_oneof![0..6u64, 1020..1030u64, 4090..4100u64, 5115..5125u64, any::<u64>()];
    let domain = || prop_oneof![Just(0), 1..3u32, 256..259u32];
    // Texts that differ in one byte, at any place, are what a careless comparison confuses.
    let near_twin = (0..70usize, 0..70usize, 0..2u8).prop_map(|(length, place, byte)| {
        (0..length).map(|at| if at == place { byte } else { b'a' }).collect()
    });
    let text = prop_oneof![near_twin, prop::collection::vec(any::<u8>(), 0..200)];
    let memory = (0..8u8, any::<u32>(), any::<[u64; 4]>()).prop_map(
        |(kind, device, [heap, handle, address, size])| {
            let region = if kind % 2 == 0 { RegionKey::Address(address) } else { RegionKey::Handle(handle) };
            match kind {
                0 => MemoryEvent::Heap { device, handle, address, size },
                1 => MemoryEvent::HeapEnd { handle },
                2 => MemoryEvent::Reserved { device, size },
                3 => MemoryEvent::Region { device, heap, handle, address, size },
                4 | 5 => MemoryEvent::Free { region },
                _ => MemoryEvent::Permit { region, flags: device },
            }
        },
    );
    prop_oneof![
        4 => (prop::option::of(id()), text, domain(), prop_oneof![Just(0), Just(1 << 40), any::<u64>()])
            .prop_map(|(id, text, domain, stream)| Call::Named { id, text, domain, stream }),
        2 => id().prop_map(|id| Call::End(id as u32)),
        1 => (domain(), memory).prop_map(|(domain, event)| Call::Memory(domain, event)),
    ]
}

fn mark(text: String) -> (u64, Call) {
    (1, Call::Named { id: None, text: text.into_bytes(), domain: 0, stream: 0 })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_calls_read_back_exactly(
        calls in prop::collection::vec((prop_oneof![0..3u64, 0..1u64 << 20, 0..1u64 << 40], call()), 0..300),
        words in 0..8000usize,
    ) {
        let (accepted, payload) = encode(&calls, words);
        prop_assert_eq!(decode(&payload), accepted);
    }

    #[test]
    fn any_words_decode_in_bounded_steps(words in prop::collection::vec(prop_oneof![any::<u32>(), 0..128u32], 0..200)) {
        let mut decoder = Decoder::new(Nanos(u64::MAX - 5));
        let records = std::iter::from_fn(|| decoder.next(&words).ok().flatten()).take(1000).count();
        prop_assert!(records <= words.len());
    }
}

#[test]
fn a_recurring_message_takes_one_word() {
    let calls: Vec<_> = (0..3000).map(|call| mark(format!("layer.{:03}", call % 300))).collect();
    assert_eq!(encode(&calls, 60_000).1.len(), 300 * (2 + 3) + 3000);
}

#[test]
fn ends_from_a_queue_or_a_stack_take_one_word() {
    let ids = (50_000..51_000).chain((90_000..91_000).rev());
    let calls: Vec<_> = ids.map(|id| (u64::from(id % 2), Call::End(id))).collect();
    let (accepted, payload) = encode(&calls, 60_000);
    assert_eq!(payload.len(), calls.len() + 2);
    assert_eq!(decode(&payload), accepted);
}

#[test]
fn indexes_wrap_past_a_full_table() {
    let calls: Vec<_> = (0..12_000).map(|call| mark(format!("{}", call * 7 % 5000))).collect();
    let (accepted, payload) = encode(&calls, 65_000);
    assert_eq!(accepted.len(), calls.len());
    assert_eq!(decode(&payload), accepted);
}

#[test]
fn a_long_message_is_cut_between_characters() {
    let text = "步".repeat(MAX_MESSAGE_BYTES);
    let message = Message::new(text.as_bytes(), 0, 0);
    assert!(message.is_cut);
    assert_eq!(std::str::from_utf8(message.text).unwrap().len(), MAX_MESSAGE_BYTES / 3 * 3);
    assert!(!Message::new(&text.as_bytes()[..MAX_MESSAGE_BYTES], 0, 0).is_cut);
}
