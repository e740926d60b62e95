package cli

import (
	"github.com/spf13/cobra"

	"bunraku/cmd/internal/rollout"
)

func rolloutCommand() *cobra.Command {
	pause := &cobra.Command{Use: "pause", Short: "Move no more subscribers for now", Args: cobra.NoArgs}
	callOnRun(pause, rollout.Pause, noRequest, nil)

	resume := &cobra.Command{Use: "resume", Short: "Go on with a rollout that has stopped", Args: cobra.NoArgs}
	all := resume.Flags().Bool("all", false, "move every waiting subscriber at once")
	callOnRun(resume, rollout.Resume, func([]string) rollout.ResumeRequest { return rollout.ResumeRequest{All: *all} }, nil)

	return commandGroup("rollout", "Steer the waves in which a change reaches subscribers", pause, resume)
}
