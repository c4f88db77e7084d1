//! Finds the `ferrule` program. Cargo builds a package's programs only for that package's own tests.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// The program under test: the one that `FERRULE` names, or else one built from this checkout.
pub static FERRULE: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    env::var_os("FERRULE").map_or_else(build, |path| root.join(path))
});

/// A folder for files that must outlive a failed test.
pub fn scratch() -> PathBuf {
    let folder = profile_folder().with_file_name("tmp");
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// Asks for the same features as `cargo test --workspace`, after which nothing is left to build.
fn build() -> PathBuf {
    let (folder, mut cargo) = (profile_folder(), Command::new(env!("CARGO")));
    cargo.args(["test", "--quiet", "--no-run", "--workspace", "--test", "render"]);
    cargo.args(folder.ends_with("release").then_some("--release"));
    cargo.arg("--target-dir").arg(folder.parent().unwrap());
    // Cargo has set these for this test. Some build scripts run again when they change.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    assert!(cargo.status().unwrap().success(), "cannot build ferrule");
    folder.join("ferrule")
}

/// Such as `target/debug`.
fn profile_folder() -> PathBuf {
    env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
}
