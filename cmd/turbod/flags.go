package main

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"turbod/ops"
	"turbod/protocol/rundir"
	"turbod/protocol/settings"
)

// opsFlags are the flags that the ops commands share.
type opsFlags struct {
	user   string
	pid    int
	asJSON bool
}

func (f *opsFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&f.user, "user", "", "as root, use the daemons of this `user` (a name or uid)")
	_ = cmd.RegisterFlagCompletionFunc("user", cobra.NoFileCompletions)
}

func (f *opsFlags) addPID(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.pid, "pid", 0, "only the daemon with this `pid`, when an old one drains beside a new one")
	_ = cmd.RegisterFlagCompletionFunc("pid", cobra.NoFileCompletions)
}

func (f *opsFlags) scope() (ops.Scope, error) {
	setting, err := runtimeSetting()
	if err != nil {
		return ops.Scope{}, err
	}
	return ops.NewScope(f.user, setting)
}

// daemons is ops.Scope.Select under these flags.
func (f *opsFlags) daemons(names ...string) ([]ops.Daemon, error) {
	scope, err := f.scope()
	if err != nil {
		return nil, err
	}
	return scope.Select(names, f.pid)
}

// completeRunning offers the collections that have a daemon and are not named yet.
func (f *opsFlags) completeRunning(_ *cobra.Command, named []string, _ string) ([]string, cobra.ShellCompDirective) {
	daemons, _ := f.daemons()
	var names []string
	for _, d := range daemons {
		if !slices.Contains(named, d.Collection) {
			names = append(names, d.Collection)
		}
	}
	return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
}

// firstOnly limits a completion to the first argument.
func firstOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// oneCollection accepts a single collection name.
func oneCollection(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one collection, such as kubernetes.core")
	}
	return rundir.CheckCollection(args[0])
}

// A duration is a flag that reads a time limit as the settings do.
type duration time.Duration

func (d *duration) Set(text string) error {
	value, err := settings.ParseTimeout(text)
	*d = duration(value)
	return err
}

func (d *duration) String() string { return time.Duration(*d).String() }
func (d *duration) Type() string   { return "duration" }
