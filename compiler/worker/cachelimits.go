package worker

import (
	"bunraku/compiler"
	"bunraku/compiler/classify"
	"bunraku/events"
	"bunraku/events/recent"
	"bunraku/events/snapshot"
	"bunraku/events/value"
)

// The limits of the caches, in bytes.
const (
	environmentCacheBytes = 2 << 30
	classifierCacheBytes  = 32 << 20
	factsCacheBytes       = 32 << 20
	externalCacheBytes    = 16 << 20
	readSetCacheBytes     = 64 << 20
	differenceCacheBytes  = 512 << 20
	touchCacheBytes       = 4 << 20
	selectionCacheBytes   = 256 << 20
	rowDigestCacheBytes   = 1 << 20
	messageCacheBytes     = 1 << 20

	// maxNameBytes is how much an environment may retain for the names that compiles
	// looked up, which facts can make up without end. Past it, the environment is loaded again.
	maxNameBytes = 64 << 20
	// minEnvironmentBytes stands for an environment's Ruby processes and unpacked copy.
	minEnvironmentBytes = 32 << 20
)

func sizeOfEnvironment(key environmentKey, environment *compiler.Environment) int {
	code := environment.Modules().Code
	if code.NameBytes() > maxNameBytes {
		return environmentCacheBytes + 1
	}
	return max(len(key.settings)+code.MemorySize(), minEnvironmentBytes)
}

func sizeOfFacts(_ events.Hash, facts *value.Hash) int { return value.MemorySize(facts) }

func sizeOfDifference(_ [2]events.Hash, difference *snapshot.Difference) int {
	return difference.MemorySize()
}

// sizedClassifier has the size of its groups, since its rules point to compiled patterns that others share.
type sizedClassifier struct {
	*classify.Classifier
	size int
}

func newSizedClassifier(groups []events.Group) (sizedClassifier, error) {
	classifier, err := classify.New(groups)
	return sizedClassifier{classifier, min(2*recent.SizeOf(groups), classifierCacheBytes/2)}, err
}

func sizeOfClassifier(_ *events.Group, classifier sizedClassifier) int { return classifier.size }
