package projections

import (
	"slices"

	"bunraku/events"
)

// maxSupersededDigests is how many earlier contents of a watched directory are recognised.
const maxSupersededDigests = 256

// ListDeployments returns the deployments of the current release, and then those of the held ones.
func (c *Code) ListDeployments() (deployments []*Deployment) {
	releases := []*Release{&c.Current}
	for _, held := range c.Held.All() {
		releases = append(releases, held)
	}
	for _, release := range releases {
		for _, deployment := range release.Environments.All() {
			deployments = append(deployments, deployment)
		}
	}
	return deployments
}

// FindLatestWatcher returns the deployment with the newest content of a watched directory, or nil if none watches it.
func (c *Code) FindLatestWatcher(directory string) (latest *Deployment) {
	for _, deployment := range c.ListDeployments() {
		if slices.Contains(deployment.Watched, directory) && (latest == nil || deployment.Stamp.Sequence > latest.Stamp.Sequence) {
			latest = deployment
		}
	}
	return latest
}

// addSupersededData records the digests of replaced data, and drops those of directories that are no longer watched.
func (c *Code) addSupersededData(superseded map[string]events.Hash) {
	for directory, digest := range superseded {
		digests := slices.Concat(c.SupersededData.Get(directory), []events.Hash{digest})
		c.SupersededData = c.SupersededData.With(directory, digests[max(0, len(digests)-maxSupersededDigests):])
	}
	for directory := range c.SupersededData.All() {
		if c.FindLatestWatcher(directory) == nil {
			c.SupersededData = c.SupersededData.Without(directory)
		}
	}
}
