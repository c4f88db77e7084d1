//! Metal3Data and Metal3DataClaims.

use ferrule_api::{
    names,
    v1beta2::{Metal3Data, Metal3DataClaim},
};

use super::{Rules, Target, immutable, optional_references};
use crate::Fault;

impl Rules for Metal3Data {
    fn faults(&self) -> Vec<Fault> {
        let spec = &self.spec;
        let references = [
            ("template", &spec.template),
            ("claim", &spec.claim),
            ("metaData", &spec.meta_data),
            ("networkData", &spec.network_data),
        ];
        let mut faults = optional_references(&self.metadata, "spec", references);
        match (spec.index, &spec.template) {
            (Some(index @ ..0), _) => {
                faults.push(Fault::invalid("spec.index", index, "must not be negative"));
            }
            // The name is what keeps two machines from one index.
            (Some(index), Some(template)) => {
                let name = self.metadata.name.as_deref().unwrap_or_default();
                let expected = names::data(&template.name, index);
                if name != expected {
                    let detail = format!("must be {expected:?}, after its template and index");
                    faults.push(Fault::invalid("metadata.name", name, &detail));
                }
            }
            _ => {}
        }
        faults
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<Fault> {
        let (spec, old) = (&self.spec, &old.spec);
        let target = |reference| Target::of(&self.metadata, Option::as_ref(reference));
        immutable([
            ("spec.index", spec.index.unwrap_or(0) != old.index.unwrap_or(0)),
            ("spec.template", target(&spec.template) != target(&old.template)),
            ("spec.claim", target(&spec.claim) != target(&old.claim)),
        ])
    }
}

impl Rules for Metal3DataClaim {
    fn faults(&self) -> Vec<Fault> {
        template_of(self).faults("spec.template")
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<Fault> {
        immutable([("spec.template", template_of(self) != template_of(old))])
    }
}

fn template_of(claim: &Metal3DataClaim) -> Target<'_> {
    Target::of(&claim.metadata, claim.spec.template.as_ref())
}
