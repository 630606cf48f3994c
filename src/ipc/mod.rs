//! Connections between terminal-mcp's processes: finding sockets, and framing messages.

mod connection;
pub mod frame;
mod location;

pub use connection::{Connection, Message, garbled, gone};
pub use location::{
    HOST_PREFIX, SERVER_PREFIX, SHARED_PREFIX, Socket, SocketLocation, is_of, is_suspended, pid_of,
};
