//! The listening sockets of this machine, as Linux lists them. Elsewhere there are none to be seen.

use std::net::IpAddr;

const LISTEN: &str = "0A";

pub fn on_port(port: u16) -> Vec<IpAddr> {
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].map(|path| std::fs::read_to_string(path).unwrap_or_default());
    tables.iter().flat_map(|table| table.lines()).filter_map(|row| listener(row, port)).collect()
}

fn listener(row: &str, port: u16) -> Option<IpAddr> {
    let columns: Vec<_> = row.split_whitespace().take(4).collect();
    let [_, local, _, LISTEN] = columns[..] else { return None };
    let address = local.strip_suffix(&format!(":{port:04X}"))?;
    // An address is printed as 32-bit words, each in the machine's byte order.
    let word = |at| u32::from_str_radix(address.get(at..at + 8)?, 16).ok().map(u32::to_ne_bytes);
    let bytes = (0..address.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    <[u8; 4]>::try_from(&bytes[..])
        .map(IpAddr::from)
        .or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from))
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_is_read_from_its_row() {
        let row = |state| format!("0: {0}:0BB8 {0}:0000 {state} 00000000:00000000", "0".repeat(32));
        assert_eq!(listener(&row("0A"), 3000), "::".parse().ok());
        assert_eq!(listener(&row("0A"), 3001), None);
        assert_eq!(listener(&row("01"), 3000), None);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn our_own_listener_is_found() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        assert!(on_port(address.port()).contains(&address.ip()));
    }
}
