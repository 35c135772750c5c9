//! The closed sets of words that Rust, Python, JS and the rule files share.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A word that is not in the set it was parsed as.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown {set} {given:?}; expected one of: {}", expected.join(", "))]
pub struct UnknownName {
    set: &'static str,
    given: String,
    expected: &'static [&'static str],
}

macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident as $set:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+
    }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        // The build script shares this file, but runs on the host and has no tsify.
        #[cfg_attr(all(feature = "typescript", target_family = "wasm"), derive(tsify::Tsify))]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// Every value, in declaration order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The word used in every language and file format.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl FromStr for $name {
            type Err = UnknownName;

            fn from_str(given: &str) -> Result<Self, UnknownName> {
                let found = Self::ALL.iter().find(|v| v.as_str().eq_ignore_ascii_case(given.trim()));
                found.copied().ok_or_else(|| UnknownName {
                    set: $set,
                    given: given.to_owned(),
                    expected: &[$($word),+],
                })
            }
        }
    };
}

vocabulary! {
    /// What went wrong.
    Kind as "kind" {
        /// A request rate limit.
        Throttled = "throttled",
        /// A server error, a dropped connection, or one request that timed out.
        Transient = "transient",
        /// The resource's state, another operation or a lock holder refuses the call for now.
        Busy = "busy",
        /// A stale etag, fingerprint or resource version.
        Conflict = "conflict",
        /// Something just created or granted is not visible yet.
        Propagation = "propagation",
        /// Dependents block a delete or detach.
        InUse = "in_use",
        /// The cloud has no stock in that zone or shape.
        Capacity = "capacity",
        /// A token expired, or a provider was configured from outdated data.
        StaleCredentials = "stale_credentials",
        /// A create found the name taken.
        AlreadyExists = "already_exists",
        /// The thing is gone or never existed.
        NotFound = "not_found",
        /// The tool gave up waiting; the operation may still be running.
        WaitTimeout = "wait_timeout",
        /// The resource reached a terminal failed state.
        FailedState = "failed_state",
        /// An allocation limit that time does not lift.
        Quota = "quota",
        /// A missing permission, wrong credentials, a policy or deletion protection.
        Denied = "denied",
        /// A bad configuration or request, or a provider bug.
        Invalid = "invalid",
        /// No rule recognises the error.
        Unknown = "unknown",
    }
}

impl Kind {
    /// Whether the same call can succeed later with no person involved.
    pub const fn healable(self) -> bool {
        matches!(
            self,
            Self::Throttled
                | Self::Transient
                | Self::Busy
                | Self::Conflict
                | Self::Propagation
                | Self::InUse
                | Self::Capacity
                | Self::StaleCredentials
        )
    }
}

vocabulary! {
    /// The call that failed.
    Op as "op" {
        /// Makes a resource.
        Create = "create",
        /// Changes a resource.
        Update = "update",
        /// Removes a resource.
        Delete = "delete",
        /// Changes nothing.
        Read = "read",
        /// Downloads providers and modules, or opens a backend.
        Init = "init",
    }
}

vocabulary! {
    /// Whether a failed call changed anything.
    Effect as "effect" {
        /// The first changing request was turned down, so nothing changed.
        Refused = "refused",
        /// Nothing shows that the change was not made.
        MayHaveHappened = "may_have_happened",
    }
}

vocabulary! {
    /// The right response to an error. It is advice: only an operation decides to resend.
    Action as "action" {
        /// Back off and call again.
        Retry = "retry",
        /// Wait for a state, a lock or stock, then call again.
        Wait = "wait",
        /// Get new credentials or read the resource again, then call again.
        Refresh = "refresh",
        /// Wait for the dependents or remove them, then call again.
        Drain = "drain",
        /// Take over what exists, if it is ours.
        Adopt = "adopt",
        /// Look at the resource before doing anything else.
        Inspect = "inspect",
        /// The goal is already reached.
        Done = "done",
        /// A person must act.
        Stop = "stop",
    }
}

vocabulary! {
    /// What a caller means to do with a resource.
    Intent as "intent" {
        /// Make it.
        Create = "create",
        /// Change it.
        Update = "update",
        /// Remove it.
        Delete = "delete",
        /// Rely on it being ready.
        Use = "use",
    }
}

vocabulary! {
    /// What a state permits for an intent.
    Decision as "decision" {
        /// Go ahead.
        Proceed = "proceed",
        /// The state refuses it now, and will change by itself.
        Wait = "wait",
        /// The state may refuse the delete for good: force it where the API can, else try a few times.
        Force = "force",
        /// There is nothing left to do.
        Done = "done",
        /// A person must act.
        Fail = "fail",
    }
}

vocabulary! {
    /// The broad meaning of a state.
    Phase as "phase" {
        /// Settled and usable.
        Ready = "ready",
        /// Settled but switched off: it will not become ready by itself.
        Stopped = "stopped",
        /// On its way to another state.
        Changing = "changing",
        /// On its way to being gone.
        Deleting = "deleting",
        /// Broken.
        Failed = "failed",
        /// Deleted, though still listed.
        Gone = "gone",
        /// Neither a table nor the name says.
        Unknown = "unknown",
    }
}
