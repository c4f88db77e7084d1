//! What data-renderer last said for each Metal3Data that is not ready yet.
//!
//! Each step towards an address starts another pass, which would ask the same again. This only saves
//! time: the renderer keeps no state, so an equal request has an equal answer.

use std::collections::HashMap;

use ferrule_controller::Key;
use ferrule_proto::renderer::v1::{Documents, Needs};
use parking_lot::Mutex;
use prost::Message;
use sha2::{Digest, Sha256};

#[derive(Default)]
pub struct LastAnswers {
    pub needs: Last<Needs>,
    pub documents: Last<Documents>,
}

/// By Metal3Data: the digest of a request, and its answer.
#[derive(Default)]
pub struct Last<A>(Mutex<HashMap<Key, ([u8; 32], A)>>);

impl LastAnswers {
    pub fn forget(&self, data: &Key) {
        self.needs.0.lock().remove(data);
        self.documents.0.lock().remove(data);
    }
}

impl<A: Clone> Last<A> {
    /// The answer to `request`, for which it will `ask` unless the last one was the same. An error
    /// is not kept.
    pub async fn get<R: Message, E, F: Future<Output = Result<A, E>>>(
        &self,
        data: &Key,
        request: R,
        ask: impl FnOnce(R) -> F,
    ) -> Result<A, E> {
        let digest = Sha256::digest(request.encode_to_vec()).into();
        if let Some((_, answer)) = self.0.lock().get(data).filter(|last| last.0 == digest) {
            return Ok(answer.clone());
        }
        let answer = ask(request).await?;
        self.0.lock().insert(data.clone(), (digest, answer.clone()));
        Ok(answer)
    }
}

#[test]
fn only_the_last_successful_answer_of_the_same_data_is_used_again() {
    use futures::{FutureExt, future::ready};

    let last = Last::default();
    let get = |data, request: &str, answer: Result<u8, ()>| {
        last.get(&Key::new("ns", data), request.to_owned(), |_| ready(answer))
            .now_or_never()
            .unwrap()
    };
    assert_eq!(get("a", "x", Err(())), Err(()));
    assert_eq!(get("a", "x", Ok(1)), Ok(1));
    assert_eq!(get("a", "x", Ok(2)), Ok(1));
    assert_eq!(get("b", "x", Ok(3)), Ok(3));
    assert_eq!(get("a", "y", Ok(4)), Ok(4));
    assert_eq!(get("a", "x", Ok(5)), Ok(5));
}
