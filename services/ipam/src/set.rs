//! Sets of addresses, stored as runs.

use std::{collections::BTreeMap, iter};

use crate::address::{Address, Span};

/// A set of addresses. Each operation takes logarithmic time in the number of runs, amortised.
#[derive(Clone, Debug, Default)]
pub struct AddressSet {
    /// First to last address. Runs neither overlap nor touch, so the address after one is free.
    runs: BTreeMap<Address, Address>,
}

impl AddressSet {
    pub fn insert(&mut self, span: Span) {
        let (mut first, mut last) = (span.first(), span.last());
        let (before, after) = (first.previous().unwrap_or(first), last.next().unwrap_or(last));
        while let Some((&run_first, &run_last)) = self.runs.range(..=after).next_back()
            && run_last >= before
        {
            self.runs.remove(&run_first);
            (first, last) = (first.min(run_first), last.max(run_last));
        }
        self.runs.insert(first, last);
    }

    pub fn contains(&self, address: Address) -> bool {
        self.end_of_run(address).is_some()
    }

    /// The set's runs, lowest first.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.runs.iter().filter_map(|(&first, &last)| Span::new(first, last))
    }

    /// The runs of `span` that are not in the set, lowest first.
    pub fn gaps(&self, span: Span) -> impl Iterator<Item = Span> {
        iter::successors(self.first_gap(span), move |gap| {
            self.first_gap(Span::new(gap.last().next()?, span.last())?)
        })
    }

    /// The lowest run of `span` that is not in the set.
    pub fn first_gap(&self, span: Span) -> Option<Span> {
        let first = self.end_of_run(span.first()).map_or(Some(span.first()), Address::next)?;
        let rest = Span::new(first, span.last())?;
        match self.runs.range(first..=span.last()).next() {
            Some((next_run, _)) => Span::new(first, next_run.previous()?),
            None => Some(rest),
        }
    }

    fn end_of_run(&self, address: Address) -> Option<Address> {
        let (_, &last) = self.runs.range(..=address).next_back()?;
        (address <= last).then_some(last)
    }
}

impl<S: Into<Span>> Extend<S> for AddressSet {
    fn extend<I: IntoIterator<Item = S>>(&mut self, spans: I) {
        for span in spans {
            self.insert(span.into());
        }
    }
}

impl<S: Into<Span>> FromIterator<S> for AddressSet {
    fn from_iter<I: IntoIterator<Item = S>>(spans: I) -> Self {
        let mut set = Self::default();
        set.extend(spans);
        set
    }
}
