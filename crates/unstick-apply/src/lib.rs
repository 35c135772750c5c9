//! The decisions that heal a Terraform or OpenTofu command. The crate does no I/O: each machine
//! gives its driver a step to carry out, and is told what came of it.
//!
//! There are two loops, and three machines.
//!
//! - [`provider::InFlight`] takes one provider call to its end while the engine waits. It sends a
//!   call that changed nothing again. The calls of a command share a [`provider::Scheduler`], and
//!   each one that fails leaves a [`provider::Incident`].
//! - [`sequence::Sequence`] decides which runs of the engine a command takes. After a failed run it
//!   joins the engine's errors with the incidents, has what they left looked into, and plans again.
//! - [`provider::Recovery`] does that looking for one create or update, and waits for its resource.
//!
//! A new plan is applied only if it lies within the [`approval::Approval`]. An update that stays
//! unverified is kept in [`unverified::Notes`] for the next command. [`engine`] has what is read
//! from the engine's command line, configuration and output.

pub mod approval;
pub mod engine;
pub mod provider;
pub mod sequence;
pub mod unverified;
