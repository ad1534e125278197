package daemon

import "github.com/duckherd/duckherd/persistence/trino"

// askClusterAboutWrites has the cluster, and not a ledger, say what became of
// the writes that a dead engine or daemon left.
func (d *Daemon) askClusterAboutWrites() error {
	if !d.settings.IsCluster() {
		return nil
	}
	cluster, err := trino.Open(d.settings.Database, d.lasting("ledger"))
	if err == nil {
		d.launcher.UseRemote(cluster)
	}
	return err
}
