//! A simulated ns_server, as a pure state machine.
