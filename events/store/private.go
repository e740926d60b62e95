package store

// PrivatePaths returns the files that hold the store, its key, or credentials for it. Some may be empty or missing.
func (o Options) PrivatePaths() []string {
	paths := []string{o.KeyFile, o.External.Credentials, o.External.SystemCredentials, o.External.Key}
	if o.Data == "" {
		return paths
	}
	data := &folder{path: o.Data, keyPath: o.KeyPath()}
	return append(append(paths, data.file(movingFile), data.file(keyFile)), data.private()...)
}
