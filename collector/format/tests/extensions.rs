//! Tracks, arguments, counters and a launcher's records read back, and unknown records are skipped.

use mstx_format::{
    Argument, BlockLabel, Decoder, Encoder, Extension, Key, MAX_ARGUMENTS, MAX_VALUE_BYTES, Malformed, Nanos,
    Record, TaskParent, Termination, TrackId, TrackKind, Value,
};

fn encode(words: usize, write: impl FnOnce(&mut Encoder, &mut [u32])) -> Vec<u32> {
    let (mut encoder, mut payload) = (bytemuck::zeroed_box::<Encoder>(), vec![u32::MAX; words]);
    encoder.begin(&BlockLabel::default());
    write(&mut encoder, &mut payload);
    payload.truncate(encoder.commit().words as usize);
    assert_eq!(payload.iter().fold(0u32, |sum, &word| sum.wrapping_add(word)), encoder.commit().sum);
    payload
}

fn decode(payload: &[u32]) -> Result<Vec<Record<'_>>, Malformed> {
    let mut decoder = Decoder::default();
    std::iter::from_fn(|| decoder.next(payload).transpose()).collect()
}

fn arguments_of<'a>(record: &Record<'_>, payload: &'a [u32]) -> (Vec<Argument<'a>>, bool) {
    let Record::Extension { extension: Extension::Arguments(found), .. } = record else {
        panic!("{record:?}")
    };
    (found.list(payload).map(Result::unwrap).collect(), found.is_cut)
}

#[test]
fn each_kind_reads_back_with_its_time() {
    let (track, key) = (TrackId(1 << 40), Key { text: b"loss", domain: 0 });
    let termination = Termination::Signal(9);
    let task = |parent| TrackKind::Task { parent };
    let kinds = [
        task(TaskParent::None),
        task(TaskParent::Current),
        task(TaskParent::Range(7)),
        TrackKind::Stream { device: 3, stream: u64::MAX - 1 },
    ];
    let payload = encode(200, |encoder, payload| {
        kinds.into_iter().for_each(|kind| encoder.begin_track(payload, Nanos(1), track, kind).unwrap());
        [track, TrackId::THREAD, TrackId(9), track, track]
            .into_iter()
            .for_each(|id| encoder.set_track(payload, id).unwrap());
        encoder.counter(payload, Nanos(1 << 30), key, Value::Float(0.5), || b"").unwrap();
        encoder.end_track(payload, Nanos(1 << 50), track).unwrap();
        encoder.process_end(payload, Nanos(1 << 51), 12, termination).unwrap();
        encoder.host_sample(payload, Nanos(1 << 52), b"seven b").unwrap();
    });
    let expected = kinds.map(|kind| (1, Extension::TrackBegin { track, kind })).into_iter().chain([
        (1, Extension::Track(track)),
        (1 << 30, Extension::Counter { key, value: Value::Float(0.5) }),
        (1 << 50, Extension::TrackEnd { track }),
        (1 << 51, Extension::ProcessEnd { pid: 12, termination }),
        (1 << 52, Extension::HostSample(b"seven b")),
    ]);
    let expected: Vec<_> =
        expected.map(|(time, extension)| Record::Extension { time: Nanos(time), extension }).collect();
    assert_eq!(decode(&payload), Ok(expected));
}

#[test]
fn arguments_keep_their_types_and_define_each_name_once() {
    let values = [
        Value::Signed(-1),
        Value::Unsigned(u64::MAX),
        Value::Float(1e300),
        Value::Boolean(true),
        Value::Text(b"abcde"),
    ];
    let names: [&[u8]; 5] = [b"", b"u", b"f", b"b", b"t"];
    let given: Vec<_> = names.into_iter().zip(values).map(|(name, value)| Argument { name, value }).collect();
    let write = |times| {
        encode(500, |encoder, payload| {
            (0..times).for_each(|_| encoder.arguments(payload, &given, false, 0).unwrap())
        })
    };
    let payload = write(2);
    assert_eq!(payload.len() - write(1).len(), 1 + 5 * 3);
    assert!(4 * write(1).len() <= Encoder::argument_bytes(&given));
    let found: Vec<_> =
        decode(&payload).unwrap().iter().map(|record| arguments_of(record, &payload)).collect();
    assert_eq!(found, [(given.clone(), false), (given.clone(), false)]);
}

#[test]
fn arguments_past_a_limit_are_cut_and_flagged() {
    let text = "步".repeat(MAX_VALUE_BYTES);
    let [short, long] = [&text[..MAX_VALUE_BYTES / 3 * 3], &text]
        .map(|text| Argument { name: b"text", value: Value::Text(text.as_bytes()) });
    for (given, kept) in [(vec![long], 1), (vec![short; MAX_ARGUMENTS + 1], MAX_ARGUMENTS)] {
        let words = Encoder::room_for(Encoder::argument_bytes(&given)) / 4;
        let payload = encode(words, |encoder, payload| encoder.arguments(payload, &given, false, 0).unwrap());
        assert_eq!(arguments_of(&decode(&payload).unwrap()[0], &payload), (vec![short; kept], true));
    }
}

#[test]
fn arguments_are_not_written_without_room_for_their_event() {
    let given = [Argument { name: b"n", value: Value::Signed(1) }];
    let payload =
        encode(10, |encoder, payload| assert!(encoder.arguments(payload, &given, false, 16).is_err()));
    assert_eq!(decode(&payload), Ok(vec![]));
}

#[test]
fn unknown_records_are_skipped_and_their_times_count() {
    let head = |opcode: u32, wide: u32| wide << 14 | opcode << 2;
    let end = 1 << 14 | 3;
    let untimed = [head(1023, 5), 0, 0];
    let (timed, long) = ([head(2032 + 2, 10), 0, 0], [head(2032 + 15, 100), 5, 0, 0]);
    let payload = [&untimed[..], &timed, &long, &[end]].concat();
    assert_eq!(decode(&payload), Ok(vec![Record::End { time: Nanos(111), low_id: 0 }]));
    assert_eq!(decode(&long[..3]), Err(Malformed));
}
