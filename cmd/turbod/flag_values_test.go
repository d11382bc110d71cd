package main

import (
	"os"
	"strconv"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func eachFlag(cmd *cobra.Command, visit func(name string, flag *pflag.Flag)) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { visit(cmd.CommandPath()+" --"+flag.Name, flag) })
	for _, sub := range cmd.Commands() {
		eachFlag(sub, visit)
	}
}

func TestEveryFlagReadsValuesAsPeopleTypeThem(t *testing.T) {
	var seen []string
	eachFlag(rootCommand(), func(name string, flag *pflag.Flag) {
		seen = append(seen, name)
		switch flag.Value.Type() {
		case "string", "stringArray", "stringSlice":
			return
		case "bool":
			for text, want := range map[string]bool{"yes": true, "no": false, "On": true, "OFF": false, "1": true, "0": false, " true ": true, "False": false} {
				require.NoError(t, flag.Value.Set(text), name)
				assert.Equal(t, strconv.FormatBool(want), flag.Value.String(), "%s=%s", name, text)
			}
		case "duration":
			for text, want := range map[string]string{"90": "1m30s", "2 M": "2m0s", "off": "0s", "no": "0s"} {
				require.NoError(t, flag.Value.Set(text), name)
				assert.Equal(t, want, flag.Value.String(), "%s=%s", name, text)
			}
		}
		err := flag.Value.Set("maybe")
		require.Error(t, err, name)
		assert.Regexp(t, "^use ", err.Error(), name)
	})
	assert.Subset(t, seen, []string{"turbod run --ssh", "turbod cache --json", "turbod stop --timeout", "turbod logs --lines"})
}

func TestAValueThatWouldBeMisreadIsRefused(t *testing.T) {
	defer func(args []string) { os.Args = args }(os.Args)
	for want, args := range map[string][]string{
		"write --ssh=true":                  {"--ssh", "true", "ansible-playbook"},
		"write --summary=no":                {"--summary", "no", "ansible-playbook"},
		"--report is not valid: use a path": {"--report=yes", "ansible-playbook"},
	} {
		os.Args = append([]string{"turbod", "run"}, args...)
		run := runCommand()
		require.NoError(t, run.ParseFlags(args))
		assert.ErrorContains(t, run.ValidateArgs(run.Flags().Args()), want)
	}
}
