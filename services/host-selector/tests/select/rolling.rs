//! Rolling updates that surge by one, under required spread.

use ferrule_proto::selector::v1::{Host, select_result::Outcome};
use proptest::{collection::vec, prelude::*, sample::Index};

use crate::{
    fixture::{With, group, outcomes_among, sized, spreading},
    model::config,
};

struct Site {
    hosts: Vec<Host>,
    racks: usize,
    /// The hosts of the group's machines, oldest first.
    members: Vec<String>,
    replicas: u32,
    made: usize,
}

impl Site {
    /// `racks` has the sizes of the hosts in each.
    fn new(racks: &[Vec<u32>], replicas: u32) -> Self {
        let hosts = racks.iter().enumerate().flat_map(|(rack, sizes)| {
            let host = move |(n, &size)| {
                sized(&format!("{rack}-{n}"), size).label("rack", &rack.to_string())
            };
            sizes.iter().enumerate().map(host)
        });
        Self { hosts: hosts.collect(), racks: racks.len(), members: Vec::new(), replicas, made: 0 }
    }

    fn add(&mut self) -> bool {
        self.made += 1;
        for host in &mut self.hosts {
            host.consumer = self.members.contains(&host.name).then(<_>::default);
        }
        let machine = spreading(&format!("m{}", self.made), true);
        let outcome = outcomes_among(&[machine], &self.hosts, &group(&self.members, self.replicas));
        let [Outcome::Placement(placed)] = &outcome[..] else { return false };
        self.members.push(placed.host_name.clone());
        true
    }

    /// Replaces every machine. `victims` choose which of the old ones goes next.
    fn roll(&mut self, victims: &[Index]) {
        for (old, victim) in (1..=self.members.len()).rev().zip(victims) {
            assert!(self.add(), "stuck with {:?}", self.members);
            assert!(self.skew() <= 2, "{:?}", self.members);
            self.members.remove(victim.index(old));
        }
    }

    fn skew(&self) -> usize {
        let load =
            |rack| self.members.iter().filter(|it| it.starts_with(&format!("{rack}-"))).count();
        (0..self.racks).map(load).max().unwrap() - (0..self.racks).map(load).min().unwrap()
    }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn one_spare_host_anywhere_is_enough_whichever_machine_goes(
        racks in vec(vec(1..3_u32, 1..4), 1..5),
        replicas in 1..7_u32,
        victims in vec(any::<Index>(), 12),
    ) {
        let mut site = Site::new(&racks, replicas);
        if (0..replicas).all(|_| site.add()) && site.members.len() < site.hosts.len() {
            prop_assert!(site.skew() <= 1);
            site.roll(&victims[..6]);
            site.roll(&victims[6..]);
        }
    }

    #[test]
    fn with_a_spare_in_every_rack_an_even_group_ends_even(
        racks in vec(vec(1..4_u32, 3), 2..5),
        each in 1..3_u32,
        victims in vec(any::<Index>(), 8),
    ) {
        let replicas = each * u32::try_from(racks.len()).unwrap();
        let mut site = Site::new(&racks, replicas);
        prop_assert!((0..replicas).all(|_| site.add()));
        site.roll(&victims);
        prop_assert_eq!(site.skew(), 0, "{:?}", site.members);
    }
}
