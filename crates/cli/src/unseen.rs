//! Why a kind could not be read.

use ferrule_explain::Unseen;

pub fn unseen(error: &kube::Error) -> Unseen {
    match error {
        // By code: an unknown group is answered in plain text, with no reason.
        kube::Error::Api(status) if status.code == 404 => Unseen::NotServed,
        kube::Error::Api(status) if status.code == 403 => Unseen::Forbidden,
        kube::Error::Api(status) => Unseen::Failed(status.message.trim().to_owned()),
        error => Unseen::Failed(ferrule_service::root_cause(error)),
    }
}
