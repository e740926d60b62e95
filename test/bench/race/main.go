// Race drives Bunraku and Puppet Server with PuppetDB through the same API, with
// the same requests, and prints a table of what each took. test/bench/run starts it.
//
//	race [flags] [STEP...]
//
// It runs in the lab, as the command of lab/peer. Without the peer it measures Bunraku alone.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"time"
)

// race is the servers, Bunraku last, and the sizes.
type race struct {
	servers []*server
	ours    *process

	environments, fleetProgram string
	nodes, timed, queryNodes   int
	budget                     time.Duration
	// disagreed is set once the servers have given different answers.
	disagreed bool
}

type step struct {
	name string
	run  func(*race)
}

// The first steps need servers that hold the same nodes, so the order is fixed.
var steps = []step{
	{"rows", (*race).compareRows}, {"check-ins", (*race).checkIns}, {"queries", (*race).queries}, {"cloud", (*race).cloud},
	{"files", (*race).files}, {"plug-ins", (*race).plugins}, {"enrollment", (*race).enrollment},
	{"reports", (*race).reports}, {"deploys", (*race).deploys},
}

func main() {
	log.SetFlags(0)
	r := &race{ours: &process{}}
	flags := flag.NewFlagSet("race", flag.ExitOnError)
	flags.StringVar(&r.ours.binary, "bunraku", "", "the program")
	flags.StringVar(&r.ours.data, "data", "", "a new folder for its data")
	flags.StringVar(&r.environments, "environments", "", "the environmentpath, with production and cloud in it")
	flags.StringVar(&r.fleetProgram, "fleet", "", "the program that prints nodes")
	flags.IntVar(&r.nodes, "nodes", 120, "how many nodes check in")
	flags.IntVar(&r.timed, "timed", 32, "how many of those are timed")
	flags.IntVar(&r.queryNodes, "query-nodes", 500, "how many nodes the timed queries see")
	flags.DurationVar(&r.budget, "each", 2*time.Second, "how long a short request is repeated, to warm up and then to be timed")
	timer := flags.String("rounds", "", "the lab's race program, to time check-ins with in place of the steps")
	check(flags.Parse(os.Args[1:]))
	for _, name := range flags.Args() {
		if !slices.ContainsFunc(steps, func(s step) bool { return s.name == name }) {
			log.Fatalf("%q is not a step", name)
		}
	}
	if r.timed < clients || r.timed > r.nodes {
		log.Fatalf("-timed must be from %d to -nodes", clients)
	}

	r.start()
	if *timer != "" {
		steps = []step{{"rounds", func(r *race) { r.rounds(*timer) }}}
	}
	for _, step := range steps {
		if flags.NArg() == 0 || slices.Contains(flags.Args(), step.name) {
			began := time.Now()
			step.run(r)
			log.Printf("(%s took %.0f s)", step.name, time.Since(began).Seconds())
		}
	}
	r.ours.stop()
	if r.disagreed {
		log.Fatal("the servers' answers differ")
	}
}

func (r *race) start() {
	heading := "| | Bunraku |"
	if os.Getenv("PEER_CERT") != "" {
		r.servers, heading = append(r.servers, peer()), "| | Puppet Server and PuppetDB | Bunraku | |"
	}
	r.writeSmallSite()
	r.ours.environments = r.environments
	r.servers = append(r.servers, r.ours.first())
	fmt.Println(heading)
	r.row("ready after the first start", duration, func(s *server) float64 { return s.startup.Seconds() })
}

// check ends the race at any failure: a figure from a failed request would be worthless.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}
