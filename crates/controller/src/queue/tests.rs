use super::*;

/// When each pass began, in milliseconds, and whether it was due.
type Passes = Arc<Mutex<Vec<(u128, bool)>>>;

fn recording(next: impl Fn(&Pass) -> Requeue + Send + Sync + 'static) -> (Arc<Queue>, Passes) {
    let (passes, start) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
    let (record, next) = (passes.clone(), Arc::new(next));
    let queue = Queue::new("test", Mode::Single, Arc::default(), move |pass| {
        record.lock().push((start.elapsed().as_millis(), pass.due));
        let next = next.clone();
        async move { next(&pass) }.boxed()
    });
    (queue, passes)
}

fn key() -> Key {
    Key::new("ns", "a")
}

#[tokio::test(start_paused = true)]
async fn wakes_before_a_pass_share_it_and_an_idle_key_costs_nothing() {
    let (queue, passes) = recording(|_| Requeue::Idle);
    (0..5).for_each(|_| queue.wake(key()));
    sleep(Duration::from_hours(1)).await;
    assert_eq!(*passes.lock(), [(0, false)]);
    assert!(queue.wakers.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_busy_key_cannot_put_off_its_report_for_ever() {
    let delay_status = Requeue::DelayStatus(Duration::from_millis(250));
    let (queue, passes) =
        recording(move |pass| if pass.due { Requeue::Idle } else { delay_status.clone() });
    for _ in 0..3 {
        queue.wake(key());
        sleep(Duration::from_millis(100)).await;
    }
    assert_eq!(*passes.lock(), [(0, false), (100, false), (200, false), (250, true)]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_writes_in_every_pass_is_still_due_now_and_then() {
    let (due, start) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
    let record = due.clone();
    let queue = Queue::new("test", Mode::Batch, Arc::default(), move |pass| {
        record.lock().extend(pass.due.then(|| start.elapsed().as_secs()));
        sleep(Duration::from_secs(4)).map(|()| Requeue::Again).boxed()
    });
    queue.wake(key());
    sleep(Duration::from_secs(100)).await;
    assert_eq!(*due.lock(), [36, 72]);
}

#[tokio::test(start_paused = true)]
async fn a_status_update_waits_for_queued_writes_but_a_change_and_a_retry_do_not() {
    let postponed = Requeue::Postponed(0);
    for (next, expected) in [
        (postponed, vec![(0, false), (2050, false), (3540, true)]),
        (Requeue::Retry, vec![(0, false), (100, true), (2050, false), (2150, true)]),
    ] {
        let (queue, passes) =
            recording(move |pass| if pass.due { Requeue::Idle } else { next.clone() });
        let burst: Vec<_> =
            (0..100).map(|_| queue.status_delay.add(Scope::new("ns", None))).collect();
        for pause in [2050, 990] {
            queue.wake(key());
            sleep(Duration::from_millis(pause)).await;
        }
        drop(burst);
        sleep(Duration::from_secs(1)).await;
        assert_eq!(*passes.lock(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_report_that_is_due_still_stands_back_after_a_write() {
    let postponed = Requeue::Postponed(0);
    let script = Mutex::new([postponed.clone(), Requeue::Again, postponed].into_iter());
    let (queue, passes) = recording(move |_| script.lock().next().unwrap_or(Requeue::Idle));
    let _burst: Vec<_> = (0..100).map(|_| queue.status_delay.add(Scope::new("ns", None))).collect();
    for _ in 0..2 {
        queue.wake(key());
        sleep(Duration::from_secs(1)).await;
    }
    assert_eq!(*passes.lock(), [(0, false), (1000, false), (1000, false)]);
}

#[tokio::test(start_paused = true)]
async fn passes_that_hang_hold_up_others_only_for_a_moment_unless_they_read_or_write() {
    for (writes, reads, expected) in [(0, false, 10 * SLOTS), (1, false, SLOTS), (0, true, SLOTS)] {
        let started = Arc::new(Mutex::new(0));
        let count = started.clone();
        let queue = Queue::new("test", Mode::Single, Arc::default(), move |pass| {
            *count.lock() += 1;
            pass.writes.try_acquire_many(writes).unwrap().forget();
            std::mem::forget(reads.then(|| pass.begin_request()));
            std::future::pending().boxed()
        });
        let _others_burst: Vec<_> =
            (0..100).map(|_| queue.status_delay.add(Scope::new("ns", None))).collect();
        (0..10 * SLOTS).for_each(|name| queue.wake(Key::new("ns", &name.to_string())));
        sleep(Duration::from_secs(2)).await;
        assert_eq!(*started.lock(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pass_that_panics_is_retried_with_a_capped_backoff() {
    let (queue, passes) = recording(|_| std::panic::resume_unwind(Box::new(())));
    queue.wake(key());
    sleep(Duration::from_secs(30)).await;
    let pauses: Vec<_> = passes.lock().windows(2).map(|two| two[1].0 - two[0].0).collect();
    assert_eq!(pauses, [100, 200, 400, 800, 1600, 3200, 6400, 8000, 8000]);
}

/// A queue whose passes postpone the wait that `wait` gives, as the executor does. Also returns
/// when each was reported, in milliseconds.
fn reporting(
    wait: impl Fn() -> u64 + Send + Sync + 'static,
) -> (Arc<Queue>, Arc<Mutex<Vec<u128>>>) {
    let (reports, start) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
    let record = reports.clone();
    let (queue, _) = recording(move |pass| {
        if pass.due || pass.overdue == Some(wait()) {
            record.lock().push(start.elapsed().as_millis());
            return Requeue::Idle;
        }
        Requeue::Postponed(wait())
    });
    (queue, reports)
}

#[tokio::test(start_paused = true)]
async fn a_burst_postpones_only_its_own_clusters_reports() {
    for (namespace, cluster, expected) in [
        ("ns", Some("bursting"), 10_000),
        ("ns", None, 10_000),
        ("ns", Some("other"), 300),
        ("other", Some("bursting"), 300),
        ("other", None, 300),
    ] {
        let (queue, reports) = reporting(|| 0);
        queue.find_scopes_with(move |_| Some(Scope::new(namespace, cluster)));
        let bursting = Scope::new("ns", Some("bursting"));
        let _burst: Vec<_> = (0..100).map(|_| queue.status_delay.add(bursting)).collect();
        queue.wake(key());
        sleep(Duration::from_mins(1)).await;
        assert_eq!(*reports.lock(), [expected], "{namespace} {cluster:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn in_a_burst_a_wait_is_reported_ten_seconds_after_it_last_changed() {
    let start = Instant::now();
    let (queue, reports) = reporting(move || start.elapsed().as_secs().min(18) / 6);
    let _burst: Vec<_> = (0..100).map(|_| queue.status_delay.add(Scope::new("ns", None))).collect();
    for _ in 0..9 {
        queue.wake(key());
        sleep(Duration::from_secs(3)).await;
    }
    sleep(Duration::from_mins(1)).await;
    assert_eq!(*reports.lock(), [28_000]);
}

#[tokio::test(start_paused = true)]
async fn a_postponed_report_counts_in_the_depth() {
    let postpone = |pass: Arc<Pass>| {
        async move { if pass.due { Requeue::Idle } else { Requeue::Postponed(0) } }.boxed()
    };
    let queue = Queue::new("depth", Mode::Single, Arc::default(), postpone);
    queue.wake(key());
    for expected in [1, 0] {
        sleep(Duration::from_millis(200)).await;
        assert_eq!(queue.depth.get(), expected);
    }
}

/// Each pass of the burst writes for a second, so the last of them starts after a minute.
#[tokio::test(start_paused = true)]
async fn another_cluster_and_a_report_overtake_a_burst_and_a_glance_costs_no_place() {
    let (begun, start) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
    let record = begun.clone();
    let queue = Queue::new("test", Mode::Glancing, Arc::default(), move |pass| {
        let name = &*pass.key.name;
        if name == "stuck" && pass.overdue.is_none() {
            return ready(Requeue::Postponed(0)).boxed();
        } else if name != "stuck" && pass.is_glance {
            pass.is_held_back.store(true, Ordering::Relaxed);
            return ready(Requeue::Retry).boxed();
        } else if !name.starts_with("burst") {
            record.lock().push(format!("{} {}", pass.key, start.elapsed().as_secs()));
        }
        pass.writes.try_acquire().unwrap().forget();
        sleep(Duration::from_secs(1)).map(|()| Requeue::Idle).boxed()
    });
    let _burst: Vec<_> = (0..100).map(|_| queue.status_delay.add(Scope::new("ns", None))).collect();
    for number in 0..60 * SLOTS {
        let name = if number == 30 * SLOTS { "middle".into() } else { format!("burst-{number}") };
        queue.wake(Key::new("ns", &name));
    }
    sleep(Duration::from_millis(2500)).await;
    queue.wake(Key::new("other", "new"));
    queue.wake(Key::new("ns", "stuck"));
    sleep(Duration::from_mins(2)).await;
    assert_eq!(*begun.lock(), ["other/new 3", "ns/stuck 12", "ns/middle 30"]);
}

/// The slots are taken for 12 s, so "slow" and "next" each get a glance first.
#[tokio::test(start_paused = true)]
async fn a_slow_glance_blocks_nobody_and_the_pass_after_one_is_still_due() {
    let (begun, start) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
    let record = begun.clone();
    let queue = Queue::new("test", Mode::Glancing, Arc::default(), move |pass| {
        let seconds = match (&*pass.key.name, pass.is_glance) {
            ("next", false) if start.elapsed().is_zero() => return ready(Requeue::Retry).boxed(),
            ("slow", true) => 60,
            ("next", true) => 0,
            ("slow" | "next", false) => {
                let seconds = start.elapsed().as_secs();
                record.lock().push(format!("{} {seconds} {}", pass.key.name, pass.due));
                0
            }
            _ => {
                std::mem::forget(pass.begin_request());
                12
            }
        };
        pass.is_held_back.store(pass.is_glance, Ordering::Relaxed);
        sleep(Duration::from_secs(seconds)).map(|()| Requeue::Idle).boxed()
    });
    queue.wake(Key::new("ns", "next"));
    sleep(Duration::from_millis(10)).await;
    (0..SLOTS).for_each(|number| queue.wake(Key::new("ns", &number.to_string())));
    queue.wake(Key::new("ns", "slow"));
    sleep(Duration::from_mins(2)).await;
    assert_eq!(*begun.lock(), ["next 12 true", "slow 70 false"]);
}

#[tokio::test(start_paused = true)]
async fn only_a_controller_that_asks_for_glances_runs_out_of_turn() {
    for (mode, expected) in [(Mode::Glancing, 1), (Mode::Single, 0), (Mode::Batch, 0)] {
        let glances = Arc::new(Mutex::new(0));
        let count = glances.clone();
        let queue = Queue::new("test", mode, Arc::default(), move |pass| {
            *count.lock() += usize::from(pass.is_glance);
            std::mem::forget(pass.begin_request());
            std::future::pending().boxed()
        });
        (0..=SLOTS).for_each(|number| queue.wake(Key::new("ns", &number.to_string())));
        sleep(Duration::from_hours(1)).await;
        assert_eq!(*glances.lock(), expected);
    }
}
