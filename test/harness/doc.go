// Package harness drives the real binaries and real Ansible for black-box tests.
//
// Each test makes a [Sandbox]. Everything that it starts stays inside, and the test fails if a
// process of the sandbox outlives it. No TestMain is needed.
//
// A playbook, run stock and warm, and compared:
//
//	book := harness.Playbook{Env: harness.Env(t, "new"), Tasks: `
//	- name: hello
//	  command: echo hello
//	`}
//	stock := harness.NewSandbox(t).Play(book)
//	book.Way = harness.Interpreter
//	warm := harness.NewSandbox(t).Play(book)
//	assert.Empty(t, harness.Diff(stock, warm))
//	assert.Equal(t, "hello", warm.Task("hello").Result["stdout"])
//
// A direct call of the client, which costs milliseconds once the payload has been made:
//
//	s := harness.NewSandbox(t)
//	ping := harness.Env(t, "old").Payload(t, harness.Module{Name: "ansible.builtin.ping"})
//	out := s.Call(harness.Call{Payload: ping, Args: harness.Args{"data": "hi"}})
//	assert.Equal(t, "hi", out.JSON(t)["ping"])
//	assert.Equal(t, 1, s.List()[0].Calls)
//
// Warm runs and calls have TURBO_STRICT=1 unless the test sets that variable itself.
package harness

// T is the part of testing.TB that the harness uses, so that programs can supply their own.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("harness: %v", err)
	}
}
