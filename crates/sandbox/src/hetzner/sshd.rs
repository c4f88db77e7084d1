//! A real `sshd` for each connection, never as root: a command that had no stub would wipe or reboot this
//! machine. For the same reason its `PATH` has nothing but the stubs and a few harmless tools.

use std::{
    env, fs, io,
    net::TcpStream,
    os::{
        fd::OwnedFd,
        unix::fs::{PermissionsExt, chown, symlink},
    },
    path::{Path, PathBuf},
    process::Stdio,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use russh::keys::{
    PrivateKey,
    ssh_key::{LineEnding, private::Ed25519Keypair},
};
use rustix::process::geteuid;
use tokio::process::{Child, Command};
use uuid::Uuid;

use crate::Error;

const NOBODY: u32 = 65534;
const STUBS: [&str; 12] = [
    "cloud-init",
    "curl",
    "hostname",
    "installimage",
    "ip",
    "lsblk",
    "lscpu",
    "lsmem",
    "mdadm",
    "reboot",
    "vgchange",
    "wipefs",
];
const TOOLS: [&str; 19] = [
    "base64",
    "cat",
    "chmod",
    "cp",
    "flock",
    "grep",
    "md5sum",
    "mkdir",
    "rm",
    "sed",
    "setsid",
    "sh",
    "sha256sum",
    "sha512sum",
    "sleep",
    "tail",
    "timeout",
    "tr",
    "true",
];

pub struct Sshd {
    dir: PathBuf,
    pub user: String,
    /// Set if this process is root's.
    other_user: Option<u32>,
}

pub struct Key {
    pub private: String,
    pub fingerprint: String,
}

pub fn new_key() -> io::Result<Key> {
    let seed: [[u8; 16]; 2] = [(); 2].map(|()| Uuid::new_v4().into_bytes());
    let key = PrivateKey::from(Ed25519Keypair::from_seed(&std::array::from_fn(|at| {
        seed[at / 16][at % 16]
    })));
    let public = key.public_key().to_openssh().map_err(io::Error::other)?;
    let private = key.to_openssh(LineEnding::LF).map_err(io::Error::other)?.to_string();
    Ok(Key { private, fingerprint: fingerprint(&public).unwrap_or_default() })
}

/// Of a line of `authorized_keys`, as Robot spells it.
pub fn fingerprint(public: &str) -> Option<String> {
    let digest = Md5::digest(BASE64_STANDARD.decode(public.split(' ').nth(1)?).ok()?);
    Some(digest.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"))
}

impl Sshd {
    /// Takes `sshd` from the system, or from the tree of unpacked packages in `FERRULE_SSHD`.
    pub fn prepare(dir: &Path) -> Result<Self, Error> {
        let root = PathBuf::from(env::var_os("FERRULE_SSHD").unwrap_or("/".into()));
        let libraries = root.join(format!("usr/lib/{}-linux-gnu", env::consts::ARCH));
        let other_user = geteuid().is_root().then_some(NOBODY);
        // They are copied, as that user may not reach them. No account of the system's that root could use
        // has a shell, so nss_wrapper makes one up.
        let copy = |from: PathBuf| fs::copy(&from, dir.join(from.file_name().unwrap_or_default()));
        let wrapper = other_user.map(|_| copy(libraries.join("libnss_wrapper.so")));
        if copy(root.join("usr/sbin/sshd")).is_err() || wrapper.is_some_and(|it| it.is_err()) {
            return Err(Error::NoSshd);
        }
        drop(copy(libraries.join("libwrap.so.0")));
        let prepare = || {
            let own = std::process::Command::new("id").arg("-un").output()?.stdout;
            let user =
                other_user.map_or(String::from_utf8_lossy(&own).trim().into(), |_| "rescue".into());
            let sshd = Self { dir: dir.into(), user, other_user };
            sshd.folder(dir)?;
            sshd.write(
                &dir.join("passwd"),
                &format!("rescue:x:{NOBODY}:{NOBODY}::{}:/bin/sh\n", dir.display()),
            )?;
            sshd.write(&dir.join("group"), &format!("rescue:x:{NOBODY}:\n"))?;
            sshd.install_commands().map(|()| sshd)
        };
        prepare().map_err(Error::Hetzner)
    }

    fn install_commands(&self) -> io::Result<()> {
        let (bin, stub) = (self.dir.join("bin"), self.dir.join("stub"));
        self.folder(&bin)?;
        self.write(&self.dir.join("enter"), include_str!("enter.sh"))?;
        self.write(&stub, include_str!("stub.sh"))?;
        fs::set_permissions(&stub, fs::Permissions::from_mode(0o700))?;
        STUBS.iter().try_for_each(|name| symlink(&stub, bin.join(name)))?;
        TOOLS.iter().try_for_each(|name| {
            let found = ["/usr/bin", "/bin"]
                .map(|it| Path::new(it).join(name))
                .into_iter()
                .find(|it| it.exists());
            symlink(
                found.ok_or_else(|| io::Error::other(format!("{name} is not installed")))?,
                bin.join(name),
            )
        })
    }

    /// Makes a folder of sshd's user.
    pub fn folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
        chown(path, self.other_user, self.other_user)
    }

    /// Likewise, a file.
    pub fn write(&self, path: &Path, content: &str) -> io::Result<()> {
        fs::write(path, content)?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
        chown(path, self.other_user, self.other_user)
    }

    /// Serves one connection to the server whose files are in `server`. It listens on nothing, so it cannot
    /// outlast its client.
    pub fn serve(&self, stream: TcpStream, server: &Path) -> io::Result<Child> {
        stream.set_nonblocking(false)?;
        stream.set_nodelay(true)?;
        let mut command = Command::new(self.dir.join("sshd"));
        command.env_clear().env("LD_LIBRARY_PATH", &self.dir).current_dir(server);
        let (dir, own) = (self.dir.display(), server.display());
        command.args(["-i", "-f", "/dev/null", "-E", "sshd.log"]).args(
            [
                format!("HostKey=\"{own}/host_key\""),
                format!("AuthorizedKeysFile=\"{own}/authorized_keys\""),
                format!("ForceCommand=/bin/sh '{dir}/enter' '{own}'"),
            ]
            .map(|it| format!("-o{it}")),
        );
        for off in [
            "StrictModes",
            "PasswordAuthentication",
            "KbdInteractiveAuthentication",
            "PermitUserRC",
            "PermitTTY",
        ] {
            command.arg(format!("-o{off}=no"));
        }
        command.arg("-oDisableForwarding=yes");
        if let Some(id) = self.other_user {
            command.uid(id).gid(id).env("LD_PRELOAD", self.dir.join("libnss_wrapper.so"));
            command
                .env("NSS_WRAPPER_PASSWD", self.dir.join("passwd"))
                .env("NSS_WRAPPER_GROUP", self.dir.join("group"));
        }
        command.stdin(OwnedFd::from(stream.try_clone()?)).stdout(OwnedFd::from(stream));
        command.stderr(Stdio::null()).kill_on_drop(true).spawn()
    }
}
