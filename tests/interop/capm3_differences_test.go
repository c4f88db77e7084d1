//go:build capm3

package interop

import "regexp"

// knownDifference is a way in which Ferrule's objects may differ from CAPM3's.
type knownDifference struct {
	// Matches all of "Kind name path: CAPM3's value -> Ferrule's".
	line *regexp.Regexp
	// Where docs/reference/capm3-differences.md says so, under "What differs".
	manual string
}

func known(manual, line string) *knownDifference {
	return &knownDifference{regexp.MustCompile("^(?:" + line + ")$"), manual}
}

var knownDifferences = []*knownDifference{
	// What reaches a server.
	known("A machine without a data template still gives its host",
		`(BareMetalHost host-2 spec\.metaData\.\w+|Metal3Machine custom status\.metaData\.namespace): none -> .*`),
	known("A released host loses its references to rendered Secrets",
		`BareMetalHost host-1 spec\.(metaData|networkData)\.\w+: .* -> none`),
	known("`dnsServersFromPool` renders the servers",
		`Secret \S+ parsed\.metaData\.dns: none -> "192\.0\.2\.53"`),
	// What the text means is compared under "parsed".
	known("Rendered Secrets quote every string",
		`Secret \S+-(metadata|networkdata) data\.\w+: ".+" -> ".+"`),

	// Owners.
	known("A host's ownerRef to its machine is replaced",
		`BareMetalHost \S+ metadata\.ownerReferences\[Metal3Machine\]\.\w+: .* -> none`),
	known("A data template is not owned by a Cluster",
		`Metal3DataTemplate \S+ metadata\.ownerReferences\[Cluster\]\.\w+: .* -> none`),
	known("a Metal3Data is controlled by its claim",
		`Metal3Data \S+ metadata\.ownerReferences\[(Metal3DataTemplate\]\.\w+: .* -> none|Metal3DataClaim\]\.controller: none -> true)`),
	known("Cluster API's IPAddress is controlled by its claim",
		`IPAddress services-\S+ metadata\.ownerReferences\[(IPAddressClaim|IPPool)\]\.(controller|blockOwnerDeletion): none -> \w+`),

	// Labels and annotations.
	known("A claimed host has `block-move`",
		`BareMetalHost \S+ metadata\.annotations\.clusterctl\.cluster\.x-k8s\.io/block-move: none -> ""`),
	known("An IPAddressClaim without an owner is labelled",
		`IPAddressClaim own metadata\.labels\.clusterctl\.cluster\.x-k8s\.io/move: none -> ""`),
	known("Host labels are also copied to the Machine",
		`Machine \S+ metadata\.labels\.example\.com/rack: none -> "rack-\d"`),
	known("A rendered Secret's cluster label",
		`Secret \S+ metadata\.labels\.cluster\.x-k8s\.io/cluster-name: "" -> "parity"`),
	known("gain `ferrule.io/` labels and annotations",
		`\w+ \S+ metadata\.(labels|annotations)\.ferrule\.io/[\w-]+: none -> .*`),

	// Defaults.
	known("`allocationStrategy` defaults to `sequential`",
		`IPPool \S+ spec\.allocationStrategy: none -> "sequential"`),
	known("`dataTemplate.namespace` is not filled in",
		`Metal3Machine \S+ spec\.dataTemplate\.namespace: "parity" -> none`),
	known("`fromBootMAC: false`",
		`Metal3DataTemplate \S+ spec\.metaData\.fromHostInterfaces\[0\]\.fromBootMAC: false -> none`),

	// Status.
	known("`status.addresses` starts with the allocated addresses",
		`(Metal3)?Machine (control-plane|worker|successor) status\.addresses\[\d\]\.\w+: .* -> ".+"`),
	known("most kinds gain conditions",
		`\w+ \S+ status\.(deprecated\.v1beta1\.)?conditions\[\w+\]\.\w+: none -> .*`),
	known("A template's warnings",
		`Metal3Machine \S+ status\.conditions\[Metal3DataReady\]\.message: "" -> "Metal3DataTemplate nodes: .*`),
	known("A pool's status counts",
		`IPPool \S+ status\.(total|used|free): none -> "\d+"`),
}
