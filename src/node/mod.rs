//! The Node-API exports. Nothing else names napi.
//!
//! `bin` is the command line. The rest is the library's native half, whose only callers are the
//! files in npm/. They check the arguments and send each call as one plain object. A `scope` owns
//! all that one JavaScript thread started, and ends it when the thread goes.

mod asker;
mod bin;
mod call;
mod exec;
mod feed;
mod haste;
mod link;
mod locator;
mod outcome;
mod promise;
mod recording;
mod request;
mod scope;
mod serve;
mod terminal;
