//go:build capm3

package interop

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	clusterctl "sigs.k8s.io/cluster-api/cmd/clusterctl/client"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/config"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// A line that ends in a backslash or a pipe goes on in the next.
	shellCommand = regexp.MustCompile(`\S(?:.*[\\|]\n)*.*`)
	backupLine   = regexp.MustCompile(`^clusterctl move --to-directory (\S+) --namespace (\S+)$`)
)

// manualSection returns the text of a page in docs/ under a second-level heading.
func (f *fleet) manualSection(page, heading string) string {
	f.Helper()
	manual, err := os.ReadFile(filepath.Join("../../docs", page))
	f.must(err)
	_, rest, found := strings.Cut(string(manual), "\n## "+heading+"\n")
	if !found {
		f.Fatalf("%s has no section %q", page, heading)
	}
	section, _, _ := strings.Cut(rest, "\n## ")
	return section
}

// follow runs every command in a section of the manual, in order.
func (c *capm3Cluster) follow(heading string) {
	c.Helper()
	placeholders := strings.NewReplacer("NAMESPACE", c.namespace, "CLUSTER", c.namespace, "TEMPLATE", "nodes")
	for _, block := range shellBlock.FindAllStringSubmatch(c.manualSection("how-to/migrate.md", heading), -1) {
		for _, line := range shellCommand.FindAllString(placeholders.Replace(block[1]), -1) {
			c.Log("$", line)
			if backup := backupLine.FindStringSubmatch(line); backup != nil {
				c.backUp(backup[1], backup[2])
			} else {
				c.shell(line)
			}
			c.converge()
		}
	}
}

func (c *capm3Cluster) backUp(dir, namespace string) {
	c.Helper()
	// With its configuration in memory, clusterctl reads no file and knows of nothing to fetch.
	settings, err := config.New(c.Context(), "", config.InjectReader(config.NewMemoryReader()))
	c.must(err)
	mover, err := clusterctl.New(c.Context(), "", clusterctl.InjectConfig(settings))
	c.must(err)
	c.must(mover.Move(c.Context(), clusterctl.MoveOptions{
		FromKubeconfig: clusterctl.Kubeconfig{Path: c.kubeconfig()},
		ToDirectory:    filepath.Join(c.workDir, dir),
		Namespace:      namespace,
	}))
}
