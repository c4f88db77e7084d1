//go:build tracing

package interop

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
)

// jaegerTrace is a trace as Jaeger's API gives it to its UI.
type jaegerTrace struct {
	TraceID   string
	Spans     []jaegerSpan
	Processes map[string]struct {
		ServiceName string
		Tags        jaegerTags
	}
}

type jaegerSpan struct {
	SpanID, OperationName, ProcessID string
	References                       []struct{ RefType, TraceID, SpanID string }
	// In microseconds.
	StartTime, Duration int64
	Tags                jaegerTags
	// What Jaeger found amiss, such as a missing parent or a child outside its parent's time.
	Warnings []string
}

type jaegerTags []struct {
	Key   string
	Value any
}

func (tags jaegerTags) text(key string) string {
	for _, tag := range tags {
		if tag.Key == key {
			return fmt.Sprint(tag.Value)
		}
	}
	return ""
}

// askJaeger returns no traces if Jaeger has none, and fails the test on any other error.
func (f *fleet) askJaeger(path string) []jaegerTrace {
	f.Helper()
	response, err := http.Get("http://" + jaegerHost + ":16686/api/" + path)
	f.must(err)
	defer response.Body.Close()
	var body struct {
		Data   []jaegerTrace
		Errors []struct{ Msg string }
	}
	f.must(json.NewDecoder(response.Body).Decode(&body))
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotFound {
		f.Fatalf("Jaeger answered %s to %s: %v", response.Status, path, body.Errors)
	}
	return body.Data
}

// byID and byMachine are the two ways in which an operator finds a trace.
func byID(id string) string { return "traces/" + id }

func byMachine(root, machine string) string {
	return "traces?" + url.Values{
		"service": {"ferrule-reconciler"}, "operation": {root}, "tag": {"ferrule.machine:" + machine},
	}.Encode()
}

// awaitTrace waits until the query finds one trace, and that meets every condition.
func (f *fleet) awaitTrace(query string, conditions ...func(jaegerTrace) error) jaegerTrace {
	f.Helper()
	var found []jaegerTrace
	f.await("Jaeger's answer to "+query, func() error {
		if found = f.askJaeger(query); len(found) != 1 {
			return fmt.Errorf("it has %d traces", len(found))
		}
		var errs []error
		for _, unmet := range conditions {
			errs = append(errs, unmet(found[0]))
		}
		return errors.Join(errs...)
	})
	return found[0]
}

func (t jaegerTrace) service(span jaegerSpan) string { return t.Processes[span.ProcessID].ServiceName }

func (t jaegerTrace) named(service, operation string) []jaegerSpan {
	return slices.DeleteFunc(slices.Clone(t.Spans), func(span jaegerSpan) bool {
		return t.service(span) != service || span.OperationName != operation
	})
}

// hasSpans is a condition that the service has sent a span of each of these names.
func hasSpans(service string, operations ...string) func(jaegerTrace) error {
	return func(t jaegerTrace) error {
		var errs []error
		for _, operation := range operations {
			if len(t.named(service, operation)) == 0 {
				errs = append(errs, fmt.Errorf("%s has no span %q", service, operation))
			}
		}
		return errors.Join(errs...)
	}
}

// parent returns the id of the span's parent, which is empty for a root.
func (span jaegerSpan) parent() string {
	for _, reference := range span.References {
		if reference.RefType == "CHILD_OF" {
			return reference.SpanID
		}
	}
	return ""
}

// isOneTree is a condition that the trace has one root, of this name. The reconciler's other spans
// are its children, and each of another service is under the reconciler's call that it answers.
func isOneTree(rootName string) func(jaegerTrace) error {
	return func(t jaegerTrace) error {
		roots := t.named("ferrule-reconciler", rootName)
		if len(roots) != 1 {
			return fmt.Errorf("%d spans are named %q", len(roots), rootName)
		}
		var errs []error
		for _, span := range t.Spans {
			var parents []jaegerSpan
			switch {
			case span.SpanID == roots[0].SpanID:
				parents = []jaegerSpan{{}}
			case t.service(span) == "ferrule-reconciler":
				parents = roots
			default:
				parents = t.named("ferrule-reconciler", span.OperationName)
			}
			if !slices.ContainsFunc(parents, func(parent jaegerSpan) bool { return parent.SpanID == span.parent() }) {
				errs = append(errs, fmt.Errorf("%s's %q has the parent %q", t.service(span), span.OperationName, span.parent()))
			}
			if len(span.Warnings) > 0 {
				errs = append(errs, fmt.Errorf("Jaeger warns of %s's %q: %q", t.service(span), span.OperationName, span.Warnings))
			}
		}
		return errors.Join(errs...)
	}
}
