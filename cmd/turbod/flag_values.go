package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"turbod/protocol/settings"
)

// readValuesAsSettings makes the flags of cmd and its subcommands take yes and no as variables do,
// and say what they take in place of Go's own parse errors.
func readValuesAsSettings(cmd *cobra.Command) {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		switch flag.Value.Type() {
		case "bool":
			flag.Value = yesOrNo{flag.Value}
		case "int", "uint", "intSlice":
			if flag.DefValue == "[]" {
				flag.DefValue = "" // help knows an empty list only by its Go type
			}
			flag.Value = wholeNumber{flag.Value}
		}
	})
	for _, sub := range cmd.Commands() {
		readValuesAsSettings(sub)
	}
}

type yesOrNo struct{ pflag.Value }

func (yesOrNo) IsBoolFlag() bool { return true }

func (v yesOrNo) Set(text string) error {
	yes, err := settings.ParseBool(text)
	if err != nil {
		return err
	}
	return v.Value.Set(strconv.FormatBool(yes))
}

type wholeNumber struct{ pflag.Value }

func (v wholeNumber) Set(text string) error {
	if v.Value.Set(strings.TrimSpace(text)) != nil {
		return errors.New("use a whole number, 0 or more")
	}
	return nil
}

// checkStrayValue refuses "--ssh true COMMAND", which would run the program true and succeed.
func checkStrayValue(cmd *cobra.Command, argv []string) error {
	name, isFlag := strings.CutPrefix(os.Args[len(os.Args)-len(argv)-1], "--")
	flag := cmd.Flags().Lookup(name)
	if _, err := settings.ParseBool(argv[0]); err != nil || len(argv) == 1 || !isFlag || flag == nil {
		return nil
	}
	return fmt.Errorf("%q would be the command; write --%s=%[1]s", argv[0], name)
}
