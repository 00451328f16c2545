//! Pools, judged from traces whose times and threads the tests choose.

mod model;
mod rules;
mod script;
