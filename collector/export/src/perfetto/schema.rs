//! The numbers of the fields and values of `perfetto_trace.proto` that the export uses.

pub mod trace {
    pub const PACKET: u64 = 1;
}

pub mod packet {
    pub const CLOCK_SNAPSHOT: u64 = 6;
    pub const TIMESTAMP: u64 = 8;
    pub const SEQUENCE_ID: u64 = 10;
    pub const TRACK_EVENT: u64 = 11;
    pub const INTERNED_DATA: u64 = 12;
    pub const SEQUENCE_FLAGS: u64 = 13;
    pub const TRACK_DESCRIPTOR: u64 = 60;

    pub const STATE_CLEARED: u64 = 1;
    pub const NEEDS_STATE: u64 = 2;
}

pub mod clock {
    pub const CLOCKS: u64 = 1;
    pub const ID: u64 = 1;
    pub const TIMESTAMP: u64 = 2;

    pub const REALTIME: u64 = 1;
    pub const BOOTTIME: u64 = 6;
}

pub mod interned {
    pub const CATEGORIES: u64 = 1;
    pub const NAMES: u64 = 2;
    pub const ID: u64 = 1;
    pub const TEXT: u64 = 2;
}

pub mod event {
    pub const CATEGORY_ID: u64 = 3;
    pub const ANNOTATION: u64 = 4;
    pub const TYPE: u64 = 9;
    pub const NAME_ID: u64 = 10;
    pub const TRACK: u64 = 11;
    pub const NAME: u64 = 23;
    pub const DOUBLE_VALUE: u64 = 44;

    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const INSTANT: u64 = 3;
    pub const COUNTER: u64 = 4;
}

pub mod annotation {
    pub const BOOL: u64 = 2;
    pub const UNSIGNED: u64 = 3;
    pub const SIGNED: u64 = 4;
    pub const DOUBLE: u64 = 5;
    pub const TEXT: u64 = 6;
    pub const POINTER: u64 = 7;
    pub const NAME: u64 = 10;
}

pub mod track {
    pub const UUID: u64 = 1;
    pub const NAME: u64 = 2;
    pub const PROCESS: u64 = 3;
    pub const THREAD: u64 = 4;
    pub const PARENT: u64 = 5;
    pub const COUNTER: u64 = 8;
}

pub mod process {
    pub const PID: u64 = 1;
    pub const NAME: u64 = 6;
}

pub mod thread {
    pub const PID: u64 = 1;
    pub const TID: u64 = 2;
    pub const NAME: u64 = 5;
}

pub mod counter {
    pub const UNIT: u64 = 3;
    pub const UNIT_NAME: u64 = 6;

    pub const BYTES: u64 = 3;
}
