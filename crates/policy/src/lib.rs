//! What an agent may run, and what it may see. No file is read here, and no clock.
//!
//! [`rules`] give a verdict on a shell command. [`secrets`] are found in a stream and masked. [`limits`]
//! choose the job to end. [`Guards`] say which of the last two apply to a session.

mod guards;
pub mod jsonc;
pub mod limits;
pub mod rules;
pub mod secrets;
mod variables;

pub use guards::{Guards, Secrecy};
pub use variables::{Env, is_same_name};
