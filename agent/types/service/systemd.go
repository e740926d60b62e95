package service

import (
	"context"
	"fmt"

	"bunraku/agent/system"
)

type systemd struct{ unit string }

func (s systemd) systemctl(verb string) []string { return []string{"systemctl", verb, "--", s.unit} }

func (s systemd) step(verb string) func(context.Context) error {
	return system.Step(s.systemctl(verb)...)
}

func (s systemd) command(ctx context.Context, a action) ([]string, error) {
	switch a {
	case status:
		return s.systemctl("is-active"), nil
	case start:
		return s.systemctl("start"), system.InOrder(ctx, s.reloadIfStale, s.step("unmask"))
	case restart:
		return s.systemctl("restart"), s.reloadIfStale(ctx)
	}
	return s.systemctl("stop"), nil
}

// reloadIfStale makes systemd read a unit file that has changed.
func (s systemd) reloadIfStale(ctx context.Context) error {
	_, answer, err := succeeds(ctx, "systemctl", "show", "--property=NeedDaemonReload", "--", s.unit)
	if answer == "NeedDaemonReload=yes" {
		_, err = system.Run(ctx, "systemctl", "daemon-reload")
	}
	return err
}

func (s systemd) explain(ctx context.Context, failure error) error {
	if ok, journal, _ := succeeds(ctx, "journalctl", "--lines=50", "--since=-5min", "--no-pager", "--unit="+s.unit); ok {
		return fmt.Errorf("%w\nthe end of its journal:\n%s", failure, journal)
	}
	return failure
}

func (s systemd) startup(ctx context.Context) (startup, error) {
	ok, answer, err := succeeds(ctx, s.systemctl("is-enabled")...)
	switch {
	case answer == "masked":
		return masked, nil
	case answer == "static" || answer == "indirect":
		return fixed, nil
	case ok:
		return enabled, nil
	case err == nil && answer == "" && system.Find(invokeRC) != "":
		// An older systemd does not answer for init scripts.
		return debianStartup(ctx, s.unit)
	}
	return disabled, err
}

func (s systemd) setStartup(ctx context.Context, should startup) error {
	switch should {
	case enabled:
		return system.InOrder(ctx, s.step("unmask"), s.step("enable"))
	case masked:
		if exists, _, _ := succeeds(ctx, s.systemctl("cat")...); exists {
			return system.InOrder(ctx, s.step("disable"), s.step("mask"))
		}
		return s.step("mask")(ctx)
	}
	return s.step("disable")(ctx)
}
