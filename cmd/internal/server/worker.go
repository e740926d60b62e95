package server

import (
	"context"
	"errors"
	"sync"

	"bunraku/compiler"
	"bunraku/compiler/worker"
	"bunraku/events/store"
	"bunraku/projections/live"
)

// WorkerConfig is all that an extra worker is told. Code and settings come from the log.
type WorkerConfig struct {
	Store    store.Options
	Name     string
	Compiler compiler.Options
	// PrivateFiles is as in Config.
	PrivateFiles []string
	// Workers is as in Config.
	Workers int
}

// Work compiles catalogs for other processes' store until the context ends.
func Work(ctx context.Context, config WorkerConfig) (err error) {
	stored, err := store.Attach(ctx, config.Store)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stored.Close()) }()
	view, err := live.Open(ctx, stored)
	if err != nil {
		return err
	}
	defer view.Close()
	config.Compiler.Ruby.Policy = addLoggedPaths(NewPolicy(stored, config.Store, config.PrivateFiles), view)
	warnIfUnconfined(config.Store.Logger)
	compiles := compiler.New(config.Compiler)
	defer func() { err = errors.Join(err, compiles.Close()) }()

	var running sync.WaitGroup
	defer running.Wait()
	working, stop := context.WithCancel(ctx)
	defer stop()
	log := config.Store.Logger
	compiling := &worker.Worker{Engine: worker.NewEngine(stored, compiles), View: view, Name: config.Name, Slots: config.Workers, Logger: log}
	running.Go(func() { compiling.Run(working) })
	log.Info().Uint64("event", view.State().Sequence).Msg("ready")
	select {
	case <-stored.Done():
		return stored.Err()
	case <-view.Done():
		if ctx.Err() == nil {
			return view.Err()
		}
	case <-ctx.Done():
	}
	return nil
}
