//! The WebAssembly half of the npm package.
//!
//! Every record that crosses to or from JavaScript is a serde type in a [`tsify::Ts`], which gives
//! it a TypeScript declaration. `boundary.rs` converts them all in the same way.
//!
//! A refusal is thrown as a string, so JS knows that anything else thrown is a crash.

mod boundary;
mod check;
mod logs;
mod operation;
mod panics;
mod rules;
mod runtask;
