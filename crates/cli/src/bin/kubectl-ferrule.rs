//! `kubectl ferrule`: the name that kubectl looks for, which becomes the `ferrule` beside it.

use std::{
    env, fs,
    os::unix::process::CommandExt,
    process::{Command, ExitCode},
};

fn main() -> ExitCode {
    match env::current_exe().and_then(fs::canonicalize) {
        Ok(own) => {
            let ferrule = own.with_file_name("ferrule");
            // The first argument is the name that usage messages show.
            let error =
                Command::new(&ferrule).arg0("kubectl ferrule").args(env::args_os().skip(1)).exec();
            eprintln!("error: cannot run {}: {error}", ferrule.display());
        }
        Err(error) => eprintln!("error: cannot find the path of this program: {error}"),
    }
    ExitCode::FAILURE
}
