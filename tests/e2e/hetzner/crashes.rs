//! The driver is killed once at each step: before and after each request to Robot, at each SSH login, and
//! between each SSH command and its answer.

use std::{
    collections::HashSet,
    fs,
    sync::{Arc, Mutex},
    time::Duration,
};

use ferrule_harness::*;
use rustix::process::{Pid, Signal, kill_process};

use crate::site::*;

tests! {
    a_crash_at_each_step_repeats_no_reset_and_no_install,
}

#[derive(Default)]
struct Killer {
    driver: Option<Pid>,
    /// The steps of the present phase at which it has been killed.
    seen: HashSet<String>,
    kills: usize,
}

impl Killer {
    /// Returns whether the driver lives on.
    fn at(&mut self, step: &str) -> bool {
        if let Some(driver) = self.driver.take_if(|_| self.seen.insert(step.into())) {
            kill_process(driver, Signal::KILL).unwrap();
            self.kills += 1;
        }
        self.driver.is_some()
    }
}

async fn a_crash_at_each_step_repeats_no_reset_and_no_install(t: &T) {
    let (site, killer) =
        (Site::start(t, 1, &["--boot-timeout=3s"]).await, Arc::<Mutex<Killer>>::default());
    let shared = killer.clone();
    site.mock.robot().hook = Box::new(move |step| shared.lock().unwrap().at(step));
    fs::write(site.file("slow"), "").unwrap();
    let supervise = async {
        let mut done = 0;
        loop {
            let commands = site.read("commands");
            {
                let mut killer = killer.lock().unwrap();
                commands[done..].split_terminator('\0').for_each(|it| _ = killer.at(it));
                if killer.driver.is_none() {
                    site.restart();
                    killer.driver = site.driver.borrow().as_ref().map(Pid::from_child);
                }
            }
            done = commands.len();
            tokio::time::sleep(Duration::from_millis(3)).await;
        }
    };
    let next_phase = |resets: usize| {
        assert_eq!(site.resets().len(), resets, "{:?}", site.resets());
        killer.lock().unwrap().seen.clear();
    };
    let life = async {
        site.enroll(FIRST).await;
        next_phase(1);
        site.deploy(json!({})).await;
        t.host_is(FIRST, "provisioned").await;
        eventually("its reboot", async || {
            (!site.mock.robot().servers[0].is_in_rescue).then_some(()).ok_or("rescue")
        })
        .await;
        assert_eq!((site.disks(), site.installs()), (["config", "old"], 1));
        next_phase(1);
        // The first dies before Robot has it, and is lost. The second dies after that.
        for resets in [1, 2] {
            t.annotate(HOST, FIRST, REBOOT, "").await;
            t.wait(HOST, FIRST, |it| it.annotation(REBOOT).is_none()).await;
            assert_eq!(site.resets().len(), resets);
        }
        next_phase(2);
        site.release().await;
        next_phase(3);
    };
    tokio::select! {
        () = life => {}
        never = supervise => never,
    }
    assert_eq!((site.disks(), site.installs()), (["nothing", "nothing"], 1));
    let kills = killer.lock().unwrap().kills;
    eprintln!("killed the driver {kills} times");
    assert!(kills > 50);
}
