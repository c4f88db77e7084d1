//! One server: what it has booted, and its disks.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use serde_json::{Value, json};
use tokio::{net::TcpStream, process::Child};

use super::sshd::{self, Sshd};

/// What becomes of a connection to a server's SSH port.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Network {
    /// It gets through.
    Open,
    /// A firewall drops it.
    Silent,
}

/// A server with two disks, whose names are swapped at each boot.
pub struct Server {
    /// Its number, which is also the last byte of its address.
    pub number: u8,
    /// Its name in Robot.
    pub name: String,
    /// What is between it and the driver.
    pub network: Network,
    /// Whether it tries the network before its disks.
    pub boots_from_network: bool,
    /// For a server with a power button, whether it is off. The other kind has none.
    pub is_off: Option<bool>,
    /// Whether a technician is at it, so that Robot declines any reset.
    pub has_technician: bool,
    /// Whether it runs the rescue system.
    pub is_in_rescue: bool,
    /// How often it has booted.
    pub boots: usize,
    /// Since when its rescue system is armed, and for which public key.
    pub armed: Option<(Instant, String)>,
    pub(super) rescue_host_key: Option<String>,
    dir: PathBuf,
    sshd: Arc<Sshd>,
    sessions: Vec<Child>,
    dropped: Vec<TcpStream>,
}

impl Server {
    pub(super) fn new(number: u8, within: &Path, sshd: Arc<Sshd>) -> io::Result<Self> {
        let mut server = Self {
            number,
            name: String::new(),
            network: Network::Open,
            boots_from_network: true,
            is_off: number.is_multiple_of(2).then_some(false),
            has_technician: false,
            is_in_rescue: false,
            boots: 0,
            armed: None,
            rescue_host_key: None,
            dir: within.join(number.to_string()),
            sshd,
            sessions: Vec::new(),
            dropped: Vec::new(),
        };
        for folder in [server.dir.clone(), server.dir.join("disks"), server.disk(0), server.disk(1)]
        {
            server.sshd.folder(&folder)?;
        }
        (0..2).try_for_each(|at| server.sshd.write(&server.disk(at).join("old"), "data"))?;
        let own = json!({"family": "inet", "local": format!("127.0.0.{number}")});
        let nic = json!({"ifname": "eth0", "link_type": "ether", "address": format!("00:00:5e:00:53:{number:02x}"), "addr_info": [own]});
        server
            .put("ip.json", &json!([{"ifname": "lo", "link_type": "loopback"}, nic]).to_string())?;
        server.boot().map(|()| server)
    }

    /// The WWN of its first or second disk.
    pub fn wwn(&self, at: usize) -> String {
        format!("eui.{:08x}{at:08x}", self.number)
    }

    /// The folder that stands for that disk. It begins with a file `old`.
    pub fn disk(&self, at: usize) -> PathBuf {
        self.dir.join("disks").join(self.wwn(at))
    }

    /// A file of the stubs'. `commands` has the SSH commands so far, and `installs` a line for each run of
    /// installimage. That waits while there is a `hold`, and fails if there is a `fail`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    fn put(&self, name: &str, content: &str) -> io::Result<()> {
        self.sshd.write(&self.file(name), content)
    }

    fn home(&self) -> String {
        format!("home-{}", self.boots)
    }

    /// Boots the rescue system if that is armed, and otherwise the disks. Either has a new host key.
    pub fn boot(&mut self) -> io::Result<()> {
        self.sessions.clear();
        self.dropped.clear();
        drop(fs::remove_dir_all(self.file(&self.home())));
        self.boots += 1;
        self.sshd.folder(&self.file(&self.home()))?;
        self.put("home", &self.home())?;

        let authorized = self.armed.take_if(|_| self.boots_from_network).map(|(_, key)| key);
        self.is_in_rescue = authorized.is_some();
        self.put("authorized_keys", &authorized.unwrap_or_default())?;
        let fingerprint = self.change_host_key()?;
        self.rescue_host_key =
            Some(fingerprint).filter(|_| self.is_in_rescue).or(self.rescue_host_key.take());

        let disks =
            (0..2).map(|at| (format!("/dev/nvme{}n1", (at + self.boots) % 2), self.wwn(at)));
        let disks: Vec<_> = disks.collect();
        self.put(
            "names",
            &disks.iter().flat_map(|(name, wwn)| [name, " ", wwn, "\n"]).collect::<String>(),
        )?;
        let listed = disks.iter().map(|(name, wwn)| {
            json!({"name": name, "type": "disk", "size": 512_110_190_592_u64, "vendor": null, "model": "EXAMPLE NVME 512", "serial": &wwn[4..], "wwn": wwn, "hctl": null, "rota": false})
        });
        let all: Vec<Value> = [json!({"name": "/dev/loop0", "type": "loop", "size": 1 << 30})]
            .into_iter()
            .chain(listed)
            .collect();
        self.put("lsblk.json", &json!({"blockdevices": all}).to_string())
    }

    /// As if another machine had taken its address. Returns the new fingerprint.
    pub fn change_host_key(&self) -> io::Result<String> {
        let key = sshd::new_key()?;
        self.put("host_key", &key.private).map(|()| key.fingerprint)
    }

    /// Carries out a `reboot`.
    pub(super) fn catch_up(&mut self) -> io::Result<()> {
        if self.file(&self.home()).join("rebooting").exists() { self.boot() } else { Ok(()) }
    }

    pub(super) fn accept(&mut self, stream: TcpStream) -> io::Result<()> {
        self.catch_up()?;
        if self.network == Network::Silent || self.is_off == Some(true) {
            self.dropped.push(stream);
        } else {
            self.sessions.retain_mut(|it| matches!(it.try_wait(), Ok(None)));
            self.sessions.push(self.sshd.serve(stream.into_std()?, &self.dir)?);
        }
        Ok(())
    }
}
