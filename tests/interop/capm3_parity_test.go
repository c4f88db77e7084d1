//go:build capm3

package interop

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestRealCAPM3AndFerruleMakeTheSameObjects(t *testing.T) {
	theirs := newCAPM3Cluster(t, "parity").fleet
	ours := &fleet{t, home, theirs.namespace}
	both := func(step func(f *fleet)) { step(theirs); step(ours) }
	// One at a time and each on a given host, since otherwise chance deals out hosts, indexes and addresses.
	count := 0
	add := func(name string, rack int) {
		count++
		both(func(f *fleet) { f.apply(capm3Data+"machine.yaml", values{"Name": name, "Rack": rack}) })
		both(func(f *fleet) { f.awaitMachines(count) })
	}
	seen := map[*knownDifference]bool{}
	compare := func(stage string) {
		ours.await("the objects to agree "+stage, func() error { return unexplained(theirs.fields(), ours.fields(), seen) })
	}

	both(func(f *fleet) {
		f.addSite(4)
		f.apply(capm3Data+"plain-cluster.yaml", nil)
	})
	add("control-plane", 0)
	add("worker", 1)
	add("custom", 2)
	compare("with three machines")

	for _, name := range []string{"worker", "custom"} {
		count--
		both(func(f *fleet) { f.must(f.client.Delete(f.Context(), f.named(machines, name).Unstructured)) })
	}
	both(func(f *fleet) { f.awaitMachines(count) })
	add("successor", 3)
	compare("with two released, and their index and addresses taken again")

	manual := ours.manualSection("reference/capm3-differences.md", "What differs")
	for _, known := range knownDifferences {
		if !strings.Contains(manual, known.manual) {
			t.Errorf("the manual does not say %q", known.manual)
		}
		if !seen[known] {
			t.Errorf("nothing differs as in %s", known.line)
		}
	}
	ours.check()
}

// unexplained reports each field that differs in no known way, and notes the known ways in seen.
func unexplained(theirs, ours fields, seen map[*knownDifference]bool) error {
	paths := maps.Clone(theirs)
	maps.Copy(paths, ours)
	var errs []error
	var matched []*knownDifference
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if theirs[path] == ours[path] {
			continue
		}
		line := fmt.Sprintf("%s: %s -> %s", path, theirs.show(path), ours.show(path))
		if i := slices.IndexFunc(knownDifferences, func(known *knownDifference) bool { return known.line.MatchString(line) }); i >= 0 {
			matched = append(matched, knownDifferences[i])
		} else {
			errs = append(errs, errors.New(line))
		}
	}
	if len(errs) > 0 {
		return fmt.Errorf("CAPM3's -> Ferrule's:\n%w", errors.Join(errs...))
	}
	for _, known := range matched {
		seen[known] = true
	}
	return nil
}

// fields holds each leaf of some objects as JSON, under "Kind name path".
type fields map[string]string

func (all fields) show(path string) string {
	if value, ok := all[path]; ok {
		return value
	}
	return "none"
}

// fields returns all that a provider writes or causes, less what no two API servers agree on.
func (f *fleet) fields() fields {
	f.Helper()
	objects := f.list(nodes, client.MatchingLabels{"ferrule.io/sim-namespace": f.namespace})
	for _, kind := range []kind{
		hosts, machines, m3Clusters, m3Machines, m3DataTemplates, m3DataClaims, m3Data, secrets,
		pools, ipClaims, ipAddresses, capiClaims, capiAddresses,
	} {
		objects = append(objects, f.list(kind)...)
	}
	all := fields{}
	for _, o := range objects {
		if o.GetKind() == secrets.Kind {
			if o.GetName() == f.namespace+"-kubeconfig" {
				continue
			}
			f.decode(o)
		}
		for key, value := range o.Object {
			all.add(o.GetKind()+" "+o.GetName()+" "+key, value)
		}
	}
	return all
}

// decode puts a Secret's text in place of its base64, and what the text means under "parsed".
func (f *fleet) decode(secret object) {
	data, _ := secret.field("data").(map[string]any)
	parsed := map[string]any{}
	for key, encoded := range data {
		text, err := base64.StdEncoding.DecodeString(encoded.(string))
		f.must(err)
		var document any
		f.must(yaml.Unmarshal(text, &document))
		data[key], parsed[key] = string(text), document
	}
	secret.Object["parsed"] = parsed
}

func (all fields) add(path string, value any) {
	name := path[strings.LastIndexAny(path, ". ")+1:]
	switch value := value.(type) {
	case map[string]any:
		if len(value) == 0 && strings.Contains(path, " parsed") {
			all[path] = "{}"
		}
		for key, each := range value {
			if !slices.Contains([]string{"managedFields", "resourceVersion", "generation", "observedGeneration"}, key) {
				all.add(path+"."+key, each)
			}
		}
	case []any:
		if len(value) == 0 && strings.Contains(path, " parsed") {
			all[path] = "[]"
		}
		for i, each := range value {
			// In these lists the order means nothing.
			var key any = i
			switch name {
			case "finalizers":
				key = each
			case "conditions":
				key = each.(map[string]any)["type"]
			case "ownerReferences":
				key = each.(map[string]any)["kind"]
			}
			all.add(fmt.Sprintf("%s[%v]", path, key), each)
		}
	default:
		text, _ := json.Marshal(value)
		all[path] = string(text)
		if _, err := time.Parse(time.RFC3339, fmt.Sprint(value)); err == nil {
			all[path] = "a time"
		} else if slices.Contains([]string{"uid", "io/uuid", "ID"}, name) {
			all[path] = "a UID"
		}
	}
}
