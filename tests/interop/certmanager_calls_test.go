//go:build certmanager

package interop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// calls returns, by name, calls that each need one of Ferrule's certificates.
func (c *cmCluster) calls() map[string]func() error {
	return map[string]func() error{"conversion": c.convert, "validation": c.validate, "lease": c.lease}
}

// convert needs the mutating webhook for the default, and the conversion webhook for its opposite.
func (c *cmCluster) convert() error {
	cluster := c.named(kind{Group: infra.Group, Version: "v1beta1", Kind: m3Clusters.Kind}, "probe")
	cluster.Object["spec"] = map[string]any{}
	if err := c.client.Create(c.Context(), cluster.Unstructured, client.DryRunAll); err != nil {
		return err
	}
	return cluster.expect("spec.noCloudProvider", "true")
}

func (c *cmCluster) validate() error {
	claim := c.named(ipClaims, "probe")
	claim.Object["spec"] = map[string]any{"pool": map[string]any{}}
	return cmRefusedBy("ipclaim.ipam.metal3.io", c.client.Create(c.Context(), claim.Unstructured, client.DryRunAll))
}

func (c *cmCluster) claim() (object, error) {
	claim := c.named(ipClaims, "")
	claim.SetGenerateName("lease-")
	claim.Object["spec"] = map[string]any{"pool": map[string]any{"name": "storage"}}
	return claim, c.client.Create(c.Context(), claim.Unstructured)
}

// lease takes an address, for which the reconciler calls the IPAM service, and gives it back.
func (c *cmCluster) lease() error {
	claim, err := c.claim()
	if err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(c.Context(), 200*time.Millisecond, time.Minute, false, func(ctx context.Context) (bool, error) {
		err := c.client.Get(ctx, client.ObjectKeyFromObject(claim), claim.Unstructured)
		return claim.holds("Ready") == nil, err
	})
	return errors.Join(err, claim.holds("Ready"), c.client.Delete(c.Context(), claim.Unstructured))
}

// awaitAnswers waits for the first answer to each call, and makes six hosts and their pools.
func (c *cmCluster) awaitAnswers() {
	c.Helper()
	c.await("the webhooks to answer", func() error { return errors.Join(c.convert(), c.validate()) })
	c.apply("site.yaml", values{"Hosts": 6})
	c.must(c.lease())
}

// keepCalling repeats each call until stop. The test fails if one fails meanwhile, or anyone else's does.
func (c *cmCluster) keepCalling() (stop func()) {
	before := c.failures()
	ctx, cancel := context.WithCancel(c.Context())
	var callers sync.WaitGroup
	c.Cleanup(callers.Wait)
	for name, call := range c.calls() {
		callers.Go(func() {
			for count := 1; ; count++ {
				if err := call(); err != nil && c.Context().Err() == nil {
					c.Errorf("%s %d failed at %s: %v", name, count, time.Now().Format(time.StampMilli), err)
				}
				select {
				case <-ctx.Done():
					c.Logf("made %d calls: %s", count, name)
					return
				case <-time.After(50 * time.Millisecond):
				}
			}
		})
	}
	return func() {
		c.Helper()
		cancel()
		callers.Wait()
		c.must(differ("failed calls", before, c.failures()))
	}
}

// What failures are counted by.
const (
	cmAdmission  = "admission, by the API server's metrics"
	cmConversion = "conversion, by the API server's metrics"
	cmGRPC       = "gRPC, by the reconciler's metrics"
	cmAttempts   = "gRPC attempts, by the reconciler's log"
)

// failures counts every client's failed calls, also those that were retried or that failurePolicy ignores.
func (c *cmCluster) failures() map[string]int {
	c.Helper()
	server := c.kubectl("get", "--raw", "/metrics")
	reconciler, err := c.fetch(cmReconciler, "/metrics")
	c.must(err)
	log, err := os.ReadFile(c.logOf(cmReconciler))
	c.must(err)
	const calls = "ferrule_grpc_client_duration_seconds_count"
	return map[string]int{
		cmAdmission: c.sum(server, `apiserver_admission_webhook_rejection_count\{error_type="calling_webhook_error"`) +
			c.sum(server, `apiserver_admission_webhook_fail_open_count`),
		cmConversion: c.sum(server, `apiserver_conversion_webhook_request_total.*result="failure"`),
		cmGRPC:       c.sum(reconciler, calls) - c.sum(reconciler, calls+`.*code="OK"`),
		cmAttempts:   strings.Count(string(log), "a call got no answer"),
	}
}

// sum adds up the samples whose line starts with a pattern.
func (c *cmCluster) sum(metrics []byte, pattern string) int {
	total := 0.0
	for _, sample := range regexp.MustCompile(fmt.Sprintf(`(?m)^%s.* (\S+)$`, pattern)).FindAllSubmatch(metrics, -1) {
		value, err := strconv.ParseFloat(string(sample[len(sample)-1]), 64)
		c.must(err)
		total += value
	}
	return int(total)
}
