//! The loopback addresses that belong to one bed.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result, bail};
use tokio::net::TcpListener;

/// What listens on a block's first address. The ports are not the usual ones, because a real etcd or API
/// server on this machine may hold those on every address.
#[derive(Clone, Copy)]
pub enum Port {
    Control = 17_000,
    Etcd = 17_001,
    EtcdPeer = 17_002,
    ApiServer = 17_003,
    Scheduler = 17_004,
    Controlplane = 17_005,
}

/// `127.N.0.0/16`. It belongs to whoever listens on its control port, so the claim ends with the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block(u8);

const FIRST_BLOCK: u32 = 16;
const BLOCKS: u32 = 224;

impl Block {
    /// Takes a free block, and returns the listener that holds it.
    pub async fn claim() -> Result<(Self, TcpListener)> {
        // Not starting at the first keeps a new bed off the block of one whose processes are still dying.
        let offset = std::process::id();
        for attempt in 0..BLOCKS {
            let block = Self((FIRST_BLOCK + (offset + attempt) % BLOCKS) as u8);
            let address = block.socket(Port::Control);
            match TcpListener::bind(address).await {
                Ok(listener) => return Ok((block, listener)),
                Err(error) if error.kind() == ErrorKind::AddrInUse => {}
                Err(error) => return Err(error).with_context(|| format!("cannot listen on {address}")),
            }
        }
        bail!("port {} is taken in all {BLOCKS} blocks of loopback addresses", Port::Control as u16)
    }

    pub fn socket(self, port: Port) -> SocketAddr {
        (Ipv4Addr::new(127, self.0, 0, 1), port as u16).into()
    }

    /// The address of the host with this index, which is below 200.
    pub fn host(self, index: u8) -> Ipv4Addr {
        Ipv4Addr::new(127, self.0, 0, 10 + index)
    }

    /// The address of the pod with this serial number. None is used twice within 64,516 pods.
    pub fn pod(self, serial: u32) -> Ipv4Addr {
        Ipv4Addr::new(127, self.0, (1 + serial / 254 % 254) as u8, (1 + serial % 254) as u8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn two_beds_never_share_a_block() {
        let (first, _held) = Block::claim().await.unwrap();
        let (second, _also_held) = Block::claim().await.unwrap();
        assert_ne!(first, second);
    }

    #[test]
    fn pods_get_distinct_addresses_apart_from_the_hosts() {
        let pods: std::collections::HashSet<_> = (0..64_516).map(|serial| Block(16).pod(serial)).collect();
        assert_eq!(pods.len(), 64_516);
        assert!(pods.iter().all(|address| address.octets()[2] != 0));
    }
}
