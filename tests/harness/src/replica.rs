//! Further reconcilers beside the sandbox's own.

use std::fs::File;
use std::process::{Child, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};

use super::records::Record;
use super::*;

/// A reconciler with the command line of the sandbox's own, and no webhooks.
pub struct Replica {
    child: Child,
    log: Record,
}

impl Replica {
    /// It logs to `<name>.log`, after any earlier one of its name.
    pub fn start(t: &T, name: &str, args: &[impl AsRef<str>]) -> Self {
        let path = t.sandbox.dir().join(format!("{name}.log"));
        let file = File::options().create(true).append(true).open(&path).unwrap();
        let (log, mut command) = (Record::from_now(path), ferrule());
        command
            .args(t.sandbox.process("ferrule-reconciler").args())
            .args(["--health-addr=127.0.0.1:0", "--webhook-port=0"])
            .args(args.iter().map(AsRef::as_ref));
        Self { child: command.stderr(file).spawn().unwrap(), log }
    }

    pub fn has_logged(&self, text: &str) -> bool {
        !self.log.lines_with(text).is_empty()
    }

    /// Waits until it has logged `text`.
    pub fn logs(&self, text: &'static str) -> impl Future<Output = ()> + use<> {
        let log = self.log.clone();
        async move {
            eventually(&format!("the log to say {text:?}"), async || {
                log.lines_with(text).first().map(drop).ok_or_else(|| log.lines_with("").join("\n"))
            })
            .await;
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.child.wait().unwrap()
    }

    pub fn kill(&mut self) {
        // It may have ended already.
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.kill();
    }
}
