//go:build tracing

package interop

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

const (
	selectCall   = "ferrule.selector.v1.HostSelector/Select"
	requiresCall = "ferrule.renderer.v1.DataRenderer/Requirements"
	renderCall   = "ferrule.renderer.v1.DataRenderer/Render"
	allocateCall = "ferrule.ipam.v1.Ipam/Allocate"
	releaseCall  = "ferrule.ipam.v1.Ipam/Release"
)

func TestRealTracingShowsEachMachineUnderOneRoot(t *testing.T) {
	f := newFleet(t, "tracing", 3)
	f.startJaeger()
	collector := f.startCollector(collectorHost)
	markUnhealthy := func(value string) {
		for _, host := range f.list(hosts) {
			if host.field("spec.consumerRef") == nil {
				f.patch(hosts, host.GetName(), `{"metadata":{"annotations":{"capi.metal3.io/unhealthy":`+value+`}}}`)
			}
		}
	}

	// Two workers wait for a host together, so that one call serves both.
	running := f.provision(0, false)
	markUnhealthy(`""`)
	f.scale(2)
	f.await("three Metal3Machines", func() error { return differ("Metal3Machines", 3, len(f.list(m3Machines))) })
	for _, machine := range f.list(m3Machines) {
		if _, isRunning := running[machine.GetName()]; !isRunning {
			stuck := f.awaitTrace(byID(f.explainedTrace(machine.GetName())), hasSpans("ferrule-reconciler", "blocked"))
			fault := stuck.named("ferrule-reconciler", "blocked")[0].Tags
			if fault.text("error") != "true" || !strings.HasPrefix(fault.text("otel.status_description"), "no host is available") {
				t.Errorf("Jaeger does not show why %s is stuck: %v", machine.GetName(), fault)
			}
		}
	}
	markUnhealthy("null")
	running = f.awaitRunning(2, firstImage)

	tracesOfCall := map[string][]string{}
	for name := range running {
		trace := f.awaitTrace(byID(f.explainedTrace(name)),
			isOneTree("provision machine"),
			hasSpans("ferrule-reconciler", "wait for address", "wait for provisioning",
				"patch BareMetalHost", "create IPAddress", "create Secret", "patch Node"),
			hasSpans("ferrule-host-selector", selectCall),
			hasSpans("ferrule-data-renderer", requiresCall, renderCall),
			hasSpans("ferrule-ipam", allocateCall),
		)
		t.Logf("%s has %d spans", name, len(trace.Spans))
		f.must(differ("the trace that a search finds", trace.TraceID, f.awaitTrace(byMachine("provision machine", name)).TraceID))
		for _, process := range trace.Processes {
			f.must(differ(process.ServiceName+"'s pod", podName, process.Tags.text("k8s.pod.name")))
		}
		for _, call := range trace.named("ferrule-host-selector", selectCall) {
			tracesOfCall[call.SpanID] = append(tracesOfCall[call.SpanID], trace.TraceID)
		}
	}
	largestBatch := 0
	for _, traces := range tracesOfCall {
		largestBatch = max(largestBatch, len(traces))
	}
	f.must(differ("the most traces that share a call", 2, largestBatch))

	f.scale(0)
	f.awaitRunning(0, firstImage)
	for name := range running.workers() {
		f.awaitTrace(byMachine("delete machine", name),
			isOneTree("delete machine"),
			hasSpans("ferrule-reconciler", "wait for deprovisioning", "patch BareMetalHost"),
			hasSpans("ferrule-ipam", releaseCall),
		)
	}
	f.must(differ("the Collector's complaints", nil, collector.complaints()))
	f.check()
}

// explainedTrace returns the id that `ferrule explain` gives for a machine's provisioning.
func (f *fleet) explainedTrace(machine string) string {
	f.Helper()
	var explanation struct{ Traces struct{ Provisioning string } }
	text := f.output(os.Getenv("FERRULE"), "explain", machine, "--kubeconfig", f.kubeconfig(), "-n", f.namespace, "-o", "json")
	f.must(json.Unmarshal(text, &explanation))
	return explanation.Traces.Provisioning
}
