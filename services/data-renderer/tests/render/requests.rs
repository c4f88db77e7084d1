use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use ferrule_data_renderer::{render, requirements};
use ferrule_proto::renderer::v1::{
    LeasedItem, RenderRequest, RequirementsRequest, data_renderer_client::DataRendererClient,
    render_result::Outcome,
};

use crate::fixture::{Edit, edited, facts, item, leases};

fn batch(items: impl IntoIterator<Item = Edit>) -> RenderRequest {
    let leased = |edit| LeasedItem { item: Some(edited(edit)), leases: leases() };
    RenderRequest { items: items.into_iter().map(leased).collect() }
}

#[test]
fn a_missing_part_fails_the_request_and_is_named() {
    let cases: [(Edit, &str); 6] = [
        (|i| i.template = None, "template"),
        (|i| i.facts = None, "facts"),
        (|i| facts(i).namespace.clear(), "facts.namespace"),
        (|i| facts(i).machine = None, "facts.machine.name"),
        (|i| facts(i).metal3_machine = None, "facts.metal3_machine.name"),
        (|i| facts(i).host = Some(<_>::default()), "facts.host.name"),
    ];
    for (edit, field) in cases {
        let request = RequirementsRequest { items: vec![item(), edited(edit)] };
        assert_eq!(requirements(&request).unwrap_err().field, format!("items[1].{field}"));
        assert_eq!(render(&batch([edit])).unwrap_err().field, format!("items[0].item.{field}"));
    }
}

#[test]
fn a_lease_must_name_a_pool_and_slot_of_its_own() {
    for pool in [None, leases().remove(0).pool] {
        let mut request = batch([(|_| ()) as Edit]);
        request.items[0].leases[1].pool = pool;
        assert_eq!(render(&request).unwrap_err().field, "items[0].leases[1].pool");
    }
}

#[test]
fn a_refused_item_fails_alone_and_lease_order_changes_no_byte() {
    let edits: [Edit; 3] = [|_| (), |i| facts(i).nics.clear(), |_| ()];
    let mut request = batch(edits);
    request.items[2].leases.reverse();
    let results = render(&request).unwrap().results;
    assert!(matches!(results[0].outcome, Some(Outcome::Documents(_))));
    assert!(matches!(results[1].outcome, Some(Outcome::Refusal(_))));
    assert_eq!(results[0], results[2]);
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[tokio::test]
async fn the_program_serves_both_calls() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrule-data-renderer"));
    command.args(["--plaintext", "--listen", "127.0.0.1:0"]).env_clear().stderr(Stdio::piped());
    let mut server = Server(command.spawn().unwrap());
    let mut log = BufReader::new(server.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let port = log.find_map(|line| {
        let (_, rest) = line.split_once("127.0.0.1:")?;
        Some(rest.chars().take_while(char::is_ascii_digit).collect::<String>())
    });
    let url = format!("http://127.0.0.1:{}", port.unwrap());
    let mut client = DataRendererClient::connect(url).await.unwrap();

    let request = batch([(|_| ()) as Edit]);
    assert_eq!(
        client.render(request.clone()).await.unwrap().into_inner(),
        render(&request).unwrap()
    );
    let malformed = RequirementsRequest { items: vec![<_>::default()] };
    let status = client.requirements(malformed).await.unwrap_err();
    assert_eq!(status.code(), tonic::Code::InvalidArgument);
    assert_eq!(status.message(), "items[0].template: is required");
    let items = vec![<_>::default(); 50_001];
    let status = client.requirements(RequirementsRequest { items }).await.unwrap_err();
    assert_eq!(status.message(), "items: has 50001 items, and the limit is 50000");
    let items = vec![<_>::default(); 50_001];
    let status = client.render(RenderRequest { items }).await.unwrap_err();
    assert_eq!(status.message(), "items: has 50001 items, and the limit is 50000");
}
