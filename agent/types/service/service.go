// Package service is the service type, under systemd or with init scripts.
package service

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"bunraku/agent/resource"
	"bunraku/agent/system"
)

type activity string

const (
	running activity = "running"
	stopped activity = "stopped"
)

// startup says whether a service starts at boot.
type startup string

const (
	enabled  startup = "true"
	disabled startup = "false"
	masked   startup = "mask"
	// fixed is the state of a unit that can be neither enabled nor disabled.
	fixed startup = "static"
)

type action string

const (
	start   action = "start"
	stop    action = "stop"
	restart action = "restart"
	status  action = "status"
)

// manager is one way of controlling services.
type manager interface {
	// command returns what performs an action, or nil if there is nothing for it.
	command(ctx context.Context, a action) ([]string, error)
	// explain adds what is known of the cause to a failure.
	explain(ctx context.Context, failure error) error
}

// booter is a manager that also decides what starts at boot.
type booter interface {
	startup(ctx context.Context) (startup, error)
	setStartup(ctx context.Context, should startup) error
}

type service struct {
	name, provider string
	manager        manager
	// ensure and enable are empty when they are not managed.
	ensure activity
	enable startup
	// overrides are the resource's own command lines.
	overrides map[action]string
	pattern   string
}

// Type returns the builder. The default provider is "" on a host where it is not ours.
func Type(provider string) resource.Builder {
	return func(p *resource.Parameters) resource.Resource {
		s := &service{
			name: p.Namevar("name"), provider: p.Provider(provider, "systemd", "debian", "redhat", "init", "base"),
			ensure: resource.Choice(p, "ensure", "", running, stopped, "true", "false"), overrides: map[action]string{},
		}
		p.RefuseOption("name", s.name)
		if alias, found := map[activity]activity{"true": running, "false": stopped}[s.ensure]; found {
			s.ensure = alias
		}
		for _, a := range []action{start, stop, restart, status} {
			s.overrides[a] = p.Text(string(a), "")
		}
		binary := p.Text("binary", "")
		s.pattern = p.Text("pattern", p.Text("binary", s.name))
		scripts := initScript{name: s.name, folders: p.List("path"), hasStatus: p.Bool("hasstatus", true), hasRestart: p.Bool("hasrestart", false)}
		switch s.provider {
		case "systemd":
			s.manager = systemd{s.name}
		case "debian":
			s.manager = debian{scripts}
		case "redhat":
			s.manager = redhat{scripts}
		case "init":
			s.manager = scripts
		default:
			s.manager = bare{binary}
		}
		s.readEnable(p)
		// Only the providers of other systems act on these.
		p.Inert("control", "flags", "manifest", "timeout")
		return s
	}
}

func (s *service) readEnable(p *resource.Parameters) {
	allowed := []startup{enabled, disabled}
	if s.provider == "systemd" {
		allowed = append(allowed, masked)
	}
	if s.enable = resource.Choice(p, "enable", "", allowed...); s.enable != "" {
		if _, boots := s.manager.(booter); !boots {
			p.Unsupported("enable with the provider %s", s.provider)
		}
	}
}

// Names implements resource.Named.
func (s *service) Names() []string { return []string{s.name} }

// Provider implements resource.Provided.
func (s *service) Provider() string { return s.provider }

// Plan implements resource.Resource.
func (s *service) Plan(ctx context.Context, _ *resource.Scope) (resource.Plan, error) {
	if s.ensure != "" {
		is, err := s.activity(ctx)
		if err != nil {
			return resource.Plan{}, err
		}
		if is != s.ensure {
			event := map[activity]string{running: "service_started", stopped: "service_stopped"}[s.ensure]
			return resource.Only(resource.Change{
				Property: "ensure", Is: string(is), Should: string(s.ensure), Event: event, CancelsRefresh: s.ensure == running, Apply: s.converge,
			}), nil
		}
	}
	return s.planStartup(ctx)
}

func (s *service) planStartup(ctx context.Context) (resource.Plan, error) {
	if s.enable == "" {
		return resource.Plan{}, nil
	}
	boot := s.manager.(booter)
	is, err := boot.startup(ctx)
	if err != nil || is == s.enable || s.enable == disabled && is == masked || s.enable != masked && is == fixed {
		return resource.Plan{}, err
	}
	event := "service_disabled"
	if s.enable == enabled {
		event = "service_enabled"
	}
	return resource.Only(resource.Change{
		Property: "enable", Is: string(is), Should: string(s.enable), Event: event,
		Apply: func(ctx context.Context) error { return boot.setStartup(ctx, s.enable) },
	}), nil
}

// converge starts or stops the service, and sets its startup as part of the same change.
func (s *service) converge(ctx context.Context) error {
	a := stop
	if s.ensure == running {
		a = start
	}
	if err := s.perform(ctx, a); err != nil {
		return err
	}
	plan, err := s.planStartup(ctx)
	if len(plan.Changes) > 0 {
		return plan.Changes[0].Apply(ctx)
	}
	return err
}

// Refresh restarts the service, if it is running.
func (s *service) Refresh(ctx context.Context, _ *resource.Scope) error {
	if is, err := s.activity(ctx); is != running {
		return err
	}
	return s.perform(ctx, restart)
}

func (s *service) command(ctx context.Context, a action) ([]string, error) {
	if line := s.overrides[a]; line != "" {
		if unit, ok := s.manager.(systemd); ok && (a == start || a == restart) {
			if err := unit.reloadIfStale(ctx); err != nil {
				return nil, err
			}
		}
		return system.Shell(line), nil
	}
	return s.manager.command(ctx, a)
}

func (s *service) activity(ctx context.Context) (activity, error) {
	argv, err := s.command(ctx, status)
	if err != nil {
		return "", err
	}
	var up bool
	if argv == nil {
		var pid string
		pid, err = findProcess(ctx, s.pattern)
		up = pid != ""
	} else {
		var result system.Result
		result, err = system.Command{Argv: argv, KeepLocale: true}.Run(ctx)
		up = err == nil && result.Code == 0
	}
	if up {
		return running, nil
	}
	return stopped, err
}

func (s *service) perform(ctx context.Context, a action) error {
	argv, err := s.command(ctx, a)
	switch {
	case err != nil:
	case argv != nil:
		if _, err = (system.Command{Argv: argv, KeepLocale: true}).Check(ctx); err != nil {
			err = s.manager.explain(ctx, err)
		}
	case a == restart:
		if err := s.perform(ctx, stop); err != nil {
			return err
		}
		return s.perform(ctx, start)
	case a == stop:
		var pid string
		if pid, err = findProcess(ctx, s.pattern); pid != "" {
			_, err = system.Run(ctx, "kill", pid)
		}
	default:
		err = errors.New("it has neither a start command nor a binary")
	}
	if err != nil {
		return fmt.Errorf("could not %s %s: %w", a, s.name, err)
	}
	return nil
}

// succeeds runs a command for its exit code.
func succeeds(ctx context.Context, argv ...string) (bool, string, error) {
	result, err := system.Command{Argv: argv, OnlyStdout: true}.Run(ctx)
	return err == nil && result.Code == 0, strings.TrimSpace(result.Output), err
}
