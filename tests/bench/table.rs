//! What was measured, beside its target.

use std::fmt;

pub struct Table {
    judges_costs: bool,
    rows: Vec<Row>,
}

struct Row {
    measure: String,
    target: &'static str,
    measured: String,
    is_met: bool,
}

impl Table {
    pub fn judging_all() -> Self {
        Self { judges_costs: true, rows: Vec::new() }
    }

    /// For a run whose times and memory mean nothing.
    pub fn judging_counts() -> Self {
        Self { judges_costs: false, rows: Vec::new() }
    }

    /// Adds a row that holds on any machine, and in any build.
    pub fn count(&mut self, measure: &str, target: &'static str, measured: String, is_met: bool) {
        if self.judges_costs {
            eprintln!("{measure}: {measured}");
        }
        self.rows.push(Row { measure: measure.into(), target, measured, is_met });
    }

    /// Adds a row of time, CPU or memory.
    pub fn cost(&mut self, measure: &str, target: &'static str, measured: String, is_met: bool) {
        if self.judges_costs {
            self.count(measure, target, measured, is_met);
        }
    }

    /// Says what is behind a row, as the run goes.
    pub fn remark(&self, text: impl fmt::Display) {
        if self.judges_costs {
            eprintln!("  {text}");
        }
    }

    pub fn judges_costs(&self) -> bool {
        self.judges_costs
    }

    pub fn has_missed(&self) -> bool {
        self.rows.iter().any(|row| !row.is_met)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Measure | Target | Measured |\n|---|---|---|")?;
        self.rows.iter().try_for_each(|Row { measure, target, measured, is_met }| {
            let verdict = if *is_met { "" } else { "**missed:** " };
            writeln!(f, "| {measure} | {target} | {verdict}{measured} |")
        })
    }
}
